"""Which new unit each old one became. This is a guess, and a wrong one costs only a proof that fails."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher
from functools import cached_property

from agents.verifier.account.names import Referent, Side
from agents.verifier.account.units import Unit

Place = tuple[str, str]  # a path and a qualified name

_ALIKE = 0.7  # the share of tokens that an edited definition keeps, if it also has a new name
_MOST_COMPARISONS = 2_500


class Matching:
    def __init__(self, old: Side, new: Side, paths: Iterable[str], moves: dict[str, str]) -> None:
        self.old, self.new, self.moves = old, new, dict(moves)
        self.pairs: dict[Unit, Unit] = {}
        self.origins: dict[Unit, Unit] = {}
        paths = list(paths)
        self.old_files = [file for file in map(old.file, paths) if file]
        self.new_files = [file for file in map(new.file, paths) if file]
        for file in self.old_files:
            counterpart = new.file(self.moves.get(file.path, file.path))
            if counterpart and counterpart.meaning is file.meaning:
                self.pair(file.module, counterpart.module)
        self._pair_strays(lambda unit: not unit.owner)
        self._pair_strays(lambda unit: True)
        self._infer_moves()

    def pair(self, old: Unit, new: Unit) -> None:
        self.pairs[old], self.origins[new] = new, old
        if not old.members or not new.members:
            return
        self._pair_by(old.members, new.members, lambda unit: (_name(unit), _heading(unit)), _alone)
        self._pair_by(old.members, new.members, _name, _one_each)
        self._pair_by(old.members, new.members, lambda unit: (_name(unit), _skeleton(unit)), _closest)
        self._pair_by(old.members, new.members, _name, _closest)

    @contextmanager
    def for_now(self) -> Iterator[None]:
        """The pairs that are made inside are undone afterwards."""
        count = len(self.pairs)
        yield
        while len(self.pairs) > count:
            del self.origins[self.pairs.popitem()[1]]

    def _pair_strays(self, wanted: Callable[[Unit], bool]) -> None:
        """Pairs what moved or was renamed. Types go first, so that their members can follow them by name."""
        for key, choose in (
            (lambda unit: (unit.qualified, _heading(unit), _skeleton(unit)), _closest),
            (lambda unit: (unit.qualified, unit.kind), _alike(0.4)),
            (lambda unit: (_name(unit), _skeleton(unit)), _closest),
            (_skeleton, _closest),
            (lambda unit: unit.kind, _alike(_ALIKE)),
        ):
            olds = [
                unit for file in self.old_files for unit in _strays(file.module, self.pairs) if wanted(unit)
            ]
            news = [
                unit for file in self.new_files for unit in _strays(file.module, self.origins) if wanted(unit)
            ]
            self._pair_by(olds, news, key, choose)

    def _pair_by(
        self,
        olds: list[Unit],
        news: list[Unit],
        key: Callable[[Unit], Hashable],
        choose: Callable[[list[Unit], list[Unit]], Iterable[tuple[Unit, Unit]]],
    ) -> None:
        olds = [unit for unit in olds if unit not in self.pairs]
        news = [unit for unit in news if unit not in self.origins]
        groups: dict[Hashable, tuple[list[Unit], list[Unit]]] = defaultdict(lambda: ([], []))
        for side, units in enumerate((olds, news) if olds and news else ()):
            for unit in units:
                groups[unit.file.source.language.family, key(unit)][side].append(unit)
        for old_group, new_group in groups.values():
            for old, new in choose(old_group, new_group) if old_group and new_group else ():
                if old not in self.pairs and new not in self.origins:
                    self.pair(old, new)

    def _infer_moves(self) -> None:
        """Git misses the move of a small file that was also edited, and of one that leaves a stand-in behind."""
        for file in self.old_files:
            left = self.pairs.get(file.module)
            if left and (left.file.path != file.path or left.members or left.contents.statements):
                continue
            homes = {self.pairs[unit].file for unit in file.module.members if unit in self.pairs}
            home = homes.pop() if len(homes) == 1 else None
            if home and home.module not in self.origins and home.path not in self.old.entries:
                if left:
                    del self.origins[left]
                self.moves[file.path] = home.path
                self.pair(file.module, home.module)

    def moved_alone(self, old: Unit, new: Unit) -> bool:
        """It left what held it, and did not merely go along with that."""
        return old.parent is not None and self.pairs.get(old.parent) is not new.parent

    @cached_property
    def _places(self) -> tuple[dict[Place, set[Place]], dict[Place, set[Place]]]:
        forward, backward = defaultdict(set), defaultdict(set)
        for old, new in self.pairs.items():
            for old_name, new_name in name_pairs(old, new) if old.kind != "constructor" else ():
                before = old.file.path, old.qualify(old_name)
                after = new.file.path, new.qualify(new_name)
                forward[before].add(after)
                backward[after].add(before)
        return dict(forward), dict(backward)

    def corresponds(self, old: Referent, new: Referent) -> bool:
        """Whether the new one is what the old one became. Members that are then taken from it do not count."""
        if not old.path or not new.path:
            return (old.path, old.name) == (new.path, new.name)
        forward, backward = self._places
        before, after = (old.path, old.name), (new.path, new.name)
        if before in forward or after in backward:
            return forward.get(before) == {after} and backward.get(after) == {before}
        old_owner, _, old_name = old.name.rpartition(".")
        new_owner, _, new_name = new.name.rpartition(".")
        if old_name != new_name:
            return False
        if old_owner or new_owner:
            return self.corresponds(Referent(old.path, old_owner), Referent(new.path, new_owner))
        if old.path.endswith("/"):
            return old.path == new.path or (old.path[:-1], new.path[:-1]) in self.folder_moves
        return self.moves.get(old.path, old.path) == new.path or (old.path == new.path and not old.name)

    def successor(self, old: Referent) -> Place:
        places = self._places[0].get((old.path, old.name))
        return min(places) if places else (self.moves.get(old.path, old.path), old.name)

    @cached_property
    def folder_moves(self) -> set[tuple[str, str]]:
        return {(posixpath.dirname(old), posixpath.dirname(new)) for old, new in self.moves.items()}


def name_pairs(old: Unit, new: Unit) -> list[tuple[str, str]]:
    """One statement may define several names."""
    if len(old.names) == len(new.names) and set(old.names) != set(new.names):
        return list(zip(old.names, new.names, strict=True))
    return [(name, name) for name in old.names if name in new.names]


def _strays(scope: Unit, taken: dict[Unit, Unit]) -> Iterable[Unit]:
    for unit in scope.members:
        if unit not in taken:
            yield unit
        yield from _strays(unit, taken)


def _name(unit: Unit) -> str:
    if unit.kind == "constructor":
        return "<new>"
    return unit.qualified if unit.parent and unit.parent.definition is None else unit.short_name


def _heading(unit: Unit) -> str:
    """Tells overloads, and a type's `impl` blocks, from one another."""
    if unit.kind == "impl":
        return unit.heading
    parameters = unit.definition.node.field("parameters") if unit.definition and unit.owner else None
    return parameters.text() if parameters else ""


def _words(unit: Unit) -> list[str]:
    tokens = (token for part in (unit, *unit.descendants()) for token in part.tokens)
    return [
        (token.chain or (token.text,))[-1] for token in tokens if token.kind != "close" and not token.aside
    ]


def _skeleton(unit: Unit) -> int:
    """Its syntax without any name."""
    tokens = (token for part in (unit, *unit.descendants()) for token in part.tokens if not token.aside)
    return hash(tuple("" if token.kind in ("name", "member", "defined") else token.text for token in tokens))


def _one_each(olds: list[Unit], news: list[Unit]) -> Iterable[tuple[Unit, Unit]]:
    return [(olds[0], news[0])] if len(olds) == len(news) == 1 else []


def _alone(olds: list[Unit], news: list[Unit]) -> Iterable[tuple[Unit, Unit]]:
    """In order, if there are as many as before."""
    return zip(olds, news, strict=True) if len(olds) == len(news) else []


def _closest(olds: list[Unit], news: list[Unit]) -> Iterable[tuple[Unit, Unit]]:
    if len(olds) * len(news) > _MOST_COMPARISONS or len(olds) == len(news) == 1:
        return zip(olds, news, strict=False)
    counts = {unit: Counter([*_words(unit), unit.file.path, unit.owner]) for unit in (*olds, *news)}
    pairs = [(old, new) for old in olds for new in news]
    return sorted(pairs, key=lambda pair: (counts[pair[0]] - counts[pair[1]]).total())


def _alike(least: float) -> Callable[[list[Unit], list[Unit]], Iterable[tuple[Unit, Unit]]]:
    def choose(olds: list[Unit], news: list[Unit]) -> Iterable[tuple[Unit, Unit]]:
        if len(olds) * len(news) > _MOST_COMPARISONS:
            return []
        shown = {
            unit: [word for part in (unit, *unit.descendants()) for word in re.findall(r"\w+", part.code)]
            for unit in (*olds, *news)
        }
        scored = []
        for old in olds:
            for new in news:
                score = SequenceMatcher(None, shown[old], shown[new]).quick_ratio()
                if score >= least or (old.qualified == new.qualified and len(olds) == len(news) == 1):
                    scored.append((score, old, new))
        return [(old, new) for _, old, new in sorted(scored, key=lambda one: -one[0])]

    return choose
