"""Finds out which of today's tests are yesterday's, after moves and renames."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from core.results import Result, TestId

ALIKE = 0.6
_MOST_COMPARISONS = 250_000

Likeness = Callable[[TestId, TestId], float]

# From the surest sign that two ids name one test to the weakest.
_KEYS: tuple[Callable[[TestId], Hashable], ...] = (
    lambda test: test,
    lambda test: (test.groups, test.name or test.file, test.case),
    lambda test: (test.file, test.name, test.case),
    lambda test: test.function,
    lambda test: (test.name or test.file, test.case),
    lambda test: re.sub(r"[\W_]", "", test.name or test.file).lower(),
)


@dataclass
class Pairing:
    gone: list[Result]
    new: list[Result]
    pairs: list[tuple[Result, Result]] = field(default_factory=list)  # whose id or status changed


def pair(
    before: Iterable[Result], after: Iterable[Result], moves: Mapping[str, str], likeness: Likeness
) -> Pairing:
    """Names may repeat, so both sides are multisets. `likeness` judges tests whose names tell nothing."""
    old, new = Counter(before), Counter(after)
    pairing = Pairing(list((old - new).elements()), list((new - old).elements()))
    if not pairing.gone or not pairing.new:
        return pairing
    for key in _KEYS:
        for same_status in (True, False):
            _pair_by(pairing, key, same_status, moves)
    _pair_alike(pairing, likeness)
    return pairing


def likeness_of_names(old: TestId, new: TestId) -> float:
    was, now = (set(re.findall(r"[A-Z]?[a-z]+|[^\W_a-z]+", test.name)) - {"test"} for test in (old, new))
    siblings = (old.file, old.groups) == (new.file, new.groups) and bool(old.file or old.groups)
    return 2 * len(was & now) / max(len(was) + len(now), 1) + (ALIKE if siblings else 0.1)


def _pair_by(
    pairing: Pairing, key: Callable[[TestId], Hashable], same_status: bool, moves: Mapping[str, str]
) -> None:
    waiting: defaultdict[Hashable, deque[Result]] = defaultdict(deque)
    for result in pairing.new:
        waiting[key(result.test), same_status and result.status].append(result)
    gone = []
    for result in pairing.gone:
        moved = replace(result.test, file=moves.get(result.test.file, result.test.file))
        candidates = waiting.get((key(moved), same_status and result.status))
        if candidates:
            pairing.pairs.append((result, candidates.popleft()))
        else:
            gone.append(result)
    pairing.gone, pairing.new = gone, [result for rest in waiting.values() for result in rest]


def _pair_alike(pairing: Pairing, likeness: Likeness) -> None:
    """A renamed function takes all its cases along."""
    old, new = _by_function(pairing.gone), _by_function(pairing.new)
    candidates = (
        [(was, now) for was in old for now in new] if len(old) * len(new) <= _MOST_COMPARISONS else []
    )
    scored: list[tuple[float, tuple[bool, ...], int, TestId, TestId]] = []
    for was, now in candidates or _within_files(old, new):
        score = likeness(was, now)
        if score >= ALIKE:
            differences = (
                was.file != now.file,
                was.groups != now.groups,
                old[was][0].status != new[now][0].status,
            )
            scored.append((-score, differences, len(scored), was, now))
    for *_, was, now in sorted(scored):
        while old[was] and new[now]:
            pairing.pairs.append((old[was].popleft(), new[now].popleft()))
    pairing.gone = [result for results in old.values() for result in results]
    pairing.new = [result for results in new.values() for result in results]


def _by_function(results: Iterable[Result]) -> dict[TestId, deque[Result]]:
    found: dict[TestId, deque[Result]] = defaultdict(deque)
    for result in results:
        found[result.test.function].append(result)
    return found


def _within_files(old: Iterable[TestId], new: Iterable[TestId]) -> Iterable[tuple[TestId, TestId]]:
    by_file = defaultdict(list)
    for test in new:
        by_file[test.file].append(test)
    return ((was, now) for was in old for now in by_file[was.file])
