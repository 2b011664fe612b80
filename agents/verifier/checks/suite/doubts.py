"""Picks the lost expectations that reading may only have lost track of, and says what runs would have to show."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from agents.languages.registry import is_code
from agents.verifier.checks.suite.kept import Kept
from agents.verifier.checks.suite.names import words_in
from agents.verifier.checks.suite.revision import Revision
from agents.verifier.checks.suite.sites import Site, sites_in_code, sites_in_data
from agents.verifier.expectations.assertions import Expectation
from agents.verifier.expectations.written import WrittenTest, WrittenTests

_DEFINES = re.compile(
    r"^(?:(?:export|default|async|pub(?:\(\w+\))?|public|final|abstract) )*"
    r"(?:def|class|function\*?|func|(?:const )?fn|struct|enum|type|record|const|var|let) (\w+)"
    r"|^(?:module\.)?exports\.(\w+) *=|\bstatic [^=(\n]* (\w+)\(",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Claim:
    """That one value is still compared with a result. A proof is a site and a test that fails when it is altered."""

    sites: tuple[Site, ...]
    least_sites: int
    least_proofs: int
    is_exact: bool  # the old tests asked for the very value, and not for one that contains it


@dataclass(frozen=True, eq=False)
class Doubt:
    """The old tests are cleared together, if the new ones prove every claim."""

    old: tuple[WrittenTest, ...]
    new: tuple[WrittenTest, ...]
    claims: tuple[Claim, ...]


def doubts_about(
    revision: Revision, kept: Mapping[WrittenTest, Kept], running: Collection[WrittenTest]
) -> list[Doubt]:
    """`running` are the new tests that passed."""
    doubting = _Doubting(revision, kept)
    groups = ((old, [test for test in new if test in running]) for old, new in _groups(revision, kept))
    return list(filter(None, (doubting.about(old, new) for old, new in groups if new)))


def _groups(
    revision: Revision, kept: Mapping[WrittenTest, Kept]
) -> Iterator[tuple[list[WrittenTest], list[WrittenTest]]]:
    """A test beside its successor. Where one is gone, any edited or added test may have taken its values."""
    successors = revision.successors
    losers = [test for test, one in kept.items() if one.lost]
    reshuffled = {test.id.file for test in losers if test not in successors}
    yield from (([test], [successors[test]]) for test in losers if test.id.file not in reshuffled)
    old = [
        test
        for test in kept
        if test.id.file in reshuffled
        and (kept[test].lost or test not in successors or successors[test].text != test.text)
    ]
    if old:
        others = {new for was, new in successors.items() if was not in old}
        yield old, [test for test in revision.new_tests if test not in others]


class _Doubting:
    def __init__(self, revision: Revision, kept: Mapping[WrittenTest, Kept]) -> None:
        self._revision, self._kept = revision, kept
        self._old, self._new = _Sites(revision.old), _Sites(revision.new)

    def about(self, old: Sequence[WrittenTest], new: Sequence[WrittenTest]) -> Doubt | None:
        lost = [one for test in old for one in self._kept[test].lost]
        if not all(test.complete and test.span for test in (*old, *new)):
            return None
        if not all(expectation.values and expectation.strength != "present" for expectation, _ in lost):
            return None
        values = {each for expectation, value in lost for each in ([value] if value else expectation.values)}
        claims = []
        for value in sorted(values):
            claim = self._claim(value, old, new)
            if claim is None:
                return None
            claims.append(claim)
        if self._reads_weaker(values, old, new):
            return None
        return Doubt(tuple(test for test in old if self._kept[test].lost), tuple(new), tuple(claims))

    def _claim(self, value: str, old: Sequence[WrittenTest], new: Sequence[WrittenTest]) -> Claim | None:
        """The value must be written as often as before. Less is a loss, and more could be it beside itself."""
        was, sites = self._old.inside(old, value), self._new.inside(new, value)
        if not was or len(sites) != len(was):
            files = self._shared_files(old, new)
            before, shared = (side.around(files, value) for side in (self._old, self._new))
            if len(was) + len(before) != len(sites) + len(shared):
                return None
            had, has = (Counter(site.path for site in side) for side in (before, shared))
            sites += [site for site in shared if not was or has[site.path] > had[site.path]]
        asked = [one for test in old for one in test.expectations if value in one.values]
        # An input that comes back as the result fails a test too, and must not pass for an expected value.
        echoes = {one.inputs for one in asked if value in one.inputs}
        given = {one.inputs for test in old for one in test.expectations if value in one.inputs}
        is_exact = any(one.strength in ("equal", "true") for one in asked)
        claim = Claim(tuple(sites), len(was) - len(given - echoes), len(asked) + len(echoes), is_exact)
        return claim if sites else None

    def _shared_files(self, old: Sequence[WrittenTest], new: Sequence[WrittenTest]) -> list[str]:
        revision = self._revision
        files = {file.path for file in revision.change.test_files if not is_code(file.path)}
        for side, tests in ((revision.old, old), (revision.new, new)):
            files |= {path for test in tests for path in (test.id.file, *side.supports(test.id.file))}
        return sorted(files)

    def _reads_weaker(self, values: set[str], old: Sequence[WrittenTest], new: Sequence[WrittenTest]) -> bool:
        """What runs cannot see: that a comparison could be passed over, or is not about the project's code."""
        was, now = ({one for test in side for one in test.expectations} for side in (old, new))
        named = {name for test in new for name in test.calls | words_in(test.text)}
        if self._of_the_project({name for test in old for name in test.calls} - named):
            return True
        for one in now - was:
            rivals = [[other for other in was if value in other.values] for value in one.values & values]
            if not all(any(self._is_as_strict(one, other) for other in others) for others in rivals):
                return True
            if one.avoidable and not one.values and not any(other.avoidable for other in was):
                return True
        return False

    def _is_as_strict(self, new: Expectation, old: Expectation) -> bool:
        if (new.avoidable and not old.avoidable) or (old.computed and not new.computed):
            return False
        if new.strength == "present" or (new.strength == "loose" and old.strength in ("equal", "true")):
            return False
        return not self._of_the_project(old.calls - new.calls)

    def _of_the_project(self, names: Collection[str]) -> bool:
        return bool(names) and not self._defined.isdisjoint(names)

    @cached_property
    def _defined(self) -> set[str]:
        """Without methods, whose names any library may have too."""
        revision = self._revision
        paths = filter(is_code, revision.change.trees.entries(revision.change.new))
        texts = (revision.new_text(path) or "" for path in paths if path not in revision.new.test_files)
        return {name for text in texts for names in _DEFINES.findall(text) for name in names if name}


class _Sites:
    def __init__(self, side: WrittenTests) -> None:
        self._side = side
        self._by_file: dict[str, dict[str, list[Site]]] = {}

    def inside(self, tests: Iterable[WrittenTest], value: str) -> list[Site]:
        found = {site for test in tests for site in self._of(test.id.file, value) if site.start in test.span}
        return sorted(found)

    def around(self, paths: Iterable[str], value: str) -> list[Site]:
        """In tables, helpers and data."""
        return [
            site
            for path in paths
            if path in self._side.test_files
            for site in self._of(path, value)
            if not any(site.start in test.span for test in self._side.in_file(path))
        ]

    def _of(self, path: str, value: str) -> list[Site]:
        if path not in self._by_file:
            source = self._side.source(path)
            data = "" if is_code(path) else self._side.text(path) or ""
            self._by_file[path] = defaultdict(list)
            for site in sites_in_code(path, source) if source else sites_in_data(path, data):
                self._by_file[path][site.value].append(site)
        return self._by_file[path][value]
