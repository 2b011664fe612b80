"""Finds out which of today's tests are yesterday's, after moves and renames."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field

from agents.verifier.change import TreeChange
from agents.verifier.results import Address, Result

_ALIKE = 0.6
_MOST_COMPARISONS = 250_000


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


# From the surest sign that two ids name one test to the weakest.
_KEYS: tuple[Callable[[Address], Hashable], ...] = (
    lambda test: test,
    lambda test: (test.groups, test.name, test.case),
    lambda test: (test.path, test.name, test.case),
    lambda test: (test.path, test.groups, test.name),
    lambda test: (test.name, test.case),
    lambda test: _plain(test.name),
)


@dataclass
class Pairing:
    gone: list[Result]
    new: list[Result]
    pairs: list[tuple[Result, Result]] = field(default_factory=list)  # whose id or status changed


def pair(before: Iterable[Result], after: Iterable[Result], change: TreeChange) -> Pairing:
    """Names may repeat, so both sides are multisets."""
    old, new = Counter(before), Counter(after)
    pairing = Pairing(list((old - new).elements()), list((new - old).elements()))
    if not pairing.gone or not pairing.new:
        return pairing
    places = {result: Address.of(result.id) for result in pairing.new}
    for result in pairing.gone:
        address = Address.of(result.id)
        places[result] = address._replace(path=change.moves.get(address.path, address.path))
    for key in _KEYS:
        _pair_by(pairing, lambda result: (key(places[result]), result.status))  # noqa: B023
        _pair_by(pairing, lambda result: key(places[result]))  # noqa: B023
    files: defaultdict[str, Pairing] = defaultdict(lambda: Pairing([], [], pairing.pairs))
    for result in pairing.gone:
        files[places[result].path].gone.append(result)
    for result in pairing.new:
        files[places[result].path].new.append(result)
    for part in files.values():
        _pair_alike(part, places, change)
    pairing.gone = [result for part in files.values() for result in part.gone]
    pairing.new = [result for part in files.values() for result in part.new]
    _pair_alike(pairing, places, change)
    return pairing


def _pair_by(pairing: Pairing, key: Callable[[Result], Hashable]) -> None:
    waiting: defaultdict[Hashable, deque[Result]] = defaultdict(deque)
    for result in pairing.new:
        waiting[key(result)].append(result)
    gone = []
    for result in pairing.gone:
        if candidates := waiting.get(key(result)):
            pairing.pairs.append((result, candidates.popleft()))
        else:
            gone.append(result)
    pairing.gone, pairing.new = gone, [result for rest in waiting.values() for result in rest]


def _pair_alike(pairing: Pairing, places: dict[Result, Address], change: TreeChange) -> None:
    """Renamed tests, known by what they do. A renamed function takes all its cases along."""
    old = {places[result][:3]: result for result in pairing.gone}
    new = {places[result][:3]: result for result in pairing.new}
    if not old or not new or len(old) * len(new) > _MOST_COMPARISONS:
        return
    bodies = {result: change.new_tests.of(result.id) for result in new.values()}
    scored: list[tuple[float, tuple[bool, bool], int, Hashable, Hashable]] = []
    for was in old.values():
        body = change.old_tests.of(was.id)
        for now, new_body in bodies.items():
            if body and new_body:
                score = _kept_share(body.words, new_body.words, change)
            else:
                score = 0 if body or new_body else _likeness_of_names(places[was], places[now])
            if score >= _ALIKE:
                tie_break = places[was].groups != places[now].groups, was.status != now.status
                scored.append((-score, tie_break, len(scored), places[was][:3], places[now][:3]))
    left: dict[Hashable, deque[Result]] = defaultdict(deque)
    for side, results in (("old", pairing.gone), ("new", pairing.new)):
        for result in results:
            left[side, places[result][:3]].append(result)
    for *_, source, target in sorted(scored):
        while left["old", source] and left["new", target]:
            pairing.pairs.append((left["old", source].popleft(), left["new", target].popleft()))
    pairing.gone = [result for function in old for result in left["old", function]]
    pairing.new = [result for function in new for result in left["new", function]]


def _kept_share(old: frozenset[str], new: frozenset[str], change: TreeChange) -> float:
    lost = old - new
    if lost and not change.new_names.isdisjoint(new - old):
        lost = frozenset(word for word in lost if word not in change.old_names)
    names = [word for word in old if not word.isdigit()]
    lost_names = sum(not word.isdigit() for word in lost)
    return 1 - max(len(lost) / max(len(old), 1), lost_names / max(len(names), 1))


def _likeness_of_names(old: Address, new: Address) -> float:
    was, now = (set(re.findall(r"[A-Z]?[a-z]+|[^\W_a-z]+", test.name)) - {"test"} for test in (old, new))
    siblings = old[:2] == new[:2] and any(old[:2])
    return 2 * len(was & now) / max(len(was) + len(now), 1) + (_ALIKE if siblings else 0.1)
