"""The tests that a change touches, old beside new."""

import posixpath
import re
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache

from agents.languages.registry import is_code
from agents.verifier.change import TreeChange, text_of
from agents.verifier.checks.suite.carry import carried, renames_seen, with_new_imports
from agents.verifier.checks.suite.generators import new_generators, with_results_listed
from agents.verifier.checks.suite.names import Names, words_in
from agents.verifier.checks.suite.pairing import Pairing, likeness_of_names, pair
from agents.verifier.expectations.doctests import examples_in
from agents.verifier.expectations.written import WrittenTest, WrittenTests
from core.globs import Globs
from core.results import DOCTEST, Result, TestId
from core.trees import Change, Entry, Trees

_PLACEHOLDER = re.compile(r"%[a-z#]|\$\{[^}]*\}|\$[\w.]+")


class Revision:
    def __init__(self, change: TreeChange, denied: Globs | None = None) -> None:
        """Findings quote expected values, so `denied` files are not read."""
        self.change = change
        self._denied = denied
        self._changed = {file.path for file in change.files}
        self._carried: dict[str, str | None] = {}
        self._found: dict[tuple[int, TestId], WrittenTest | None] = {}

    @cached_property
    def names(self) -> Names:
        return Names.of(self.change)

    @cached_property
    def old(self) -> WrittenTests:
        """At their old paths, but with the change's renames."""
        return WrittenTests(self._test_files(self.change.old), self.old_text, self._new_aliases)

    @cached_property
    def new(self) -> WrittenTests:
        return WrittenTests(self._test_files(self.change.new), self.new_text)

    def new_path(self, path: str) -> str:
        return self.change.moves.get(path, path)

    def new_text(self, path: str) -> str | None:
        return self._text(self.change.new, path)

    def old_text(self, path: str) -> str | None:
        """With the change's renames and moves carried over."""
        if path not in self._changed:
            return self._text(self.change.old, path)
        if path not in self._carried:
            old, new = self._text(self.change.old, path), self.new_text(self.new_path(path)) or ""
            text = old and carried(old, new, self.names, self._renames)
            if old and text and new and is_code(path):
                text = with_new_imports(path, old, text, new, self.names, path in self.change.moves)
            if text and path.endswith(".py") and self.change.is_test(path):
                text = with_results_listed(path, text, new, self._generators)
            self._carried[path] = text
        return self._carried[path]

    @cached_property
    def paths(self) -> Collection[str]:
        """The files whose tests may differ: those that changed, and those that use a changed helper."""
        changed = [file.path for file in self.change.files if self._holds_tests(file)]
        helpers = {path: self._changed_helpers(path) for path in changed if path in self.old.test_files}
        helpers = {path: names for path, names in helpers.items() if names}
        if not helpers:
            return dict.fromkeys(changed)
        wanted = set().union(*helpers.values())
        others = (path for path in self.old.test_files if path not in self._changed and is_code(path))
        users = (path for path in others if not wanted.isdisjoint(words_in(self.old_text(path) or "")))
        changed += [path for path in users if not helpers.keys().isdisjoint(self.old.supports(path))]
        return dict.fromkeys(changed)

    @cached_property
    def old_tests(self) -> list[WrittenTest]:
        return [test for path in self.paths for test in self.old.in_file(path)]

    @cached_property
    def new_tests(self) -> list[WrittenTest]:
        return [test for path in self.paths for test in self.new.in_file(path)]

    @cached_property
    def successors(self) -> dict[WrittenTest, WrittenTest]:
        old, new = _by_id(self.old_tests), _by_id(self.new_tests)

        def likeness(was: TestId, now: TestId) -> float:
            return _likeness(old[was], new[now])

        before, after = ([Result(test, "passed") for test in side] for side in (old, new))
        pairs = pair(before, after, self.change.moves, likeness).pairs
        found = {old[was.test]: new[now.test] for was, now in pairs}
        return found | {test: new[key] for key, test in old.items() if key in new}

    def pair(self, before: Iterable[Result], after: Iterable[Result]) -> Pairing:
        return pair(before, after, self.change.moves, self._likeness_of_results)

    def written(self, side: WrittenTests, test: TestId) -> WrittenTest | None:
        """Where a runner's test is in the source. Runners name files and groups in ways of their own."""
        key = id(side), test.function
        if key not in self._found:
            candidates = [found for path in self._files_of(side, test) for found in side.in_file(path)]
            self._found[key] = _best_match(test, candidates)
            if self._found[key] is None:  # it may be inherited
                shared = [found for path in side.supports(test.file) for found in side.in_file(path)]
                self._found[key] = next((found for found in shared if found.id.name == test.name), None)
        return self._found[key]

    def touches(self, test: TestId) -> bool:
        """Whether it may be written in one of `paths`."""
        return not test.file or test.file in self._places

    @cached_property
    def _places(self) -> set[str]:
        return {place for path in self.paths for place in (path, posixpath.dirname(path) or ".")}

    def _files_of(self, side: WrittenTests, test: TestId) -> list[str]:
        if test.file and side.text(test.file) is not None:
            return [test.file]
        folder = "" if test.file == "." else test.file
        files = dict.fromkeys([*self.paths, *filter(is_code, side.test_files)])
        return [path for path in files if not test.file or posixpath.dirname(path) == folder]

    def _likeness_of_results(self, was: TestId, now: TestId) -> float:
        old = self.written(self.old, was) if self.touches(was) else None
        new = self.written(self.new, now) if self.touches(now) else None
        if old is None and new is None:
            return likeness_of_names(was, now)
        if old is None or self.successors.get(old) is not new:
            return 0
        return 1 + likeness_of_names(was, now)

    @cached_property
    def _generators(self) -> frozenset[str]:
        return new_generators(self.change)

    @cached_property
    def _renames(self) -> dict[str, str]:
        if not self.names.displaced or not self.names.arrived:
            return {}
        paths = [file.path for file in self.change.files if file.old and is_code(file.path)]
        versions = ((self._text(self.change.old, path), self.new_text(self.new_path(path))) for path in paths)
        return renames_seen(((old, new) for old, new in versions if old and new), self.names)

    def _new_aliases(self, path: str) -> dict[str, str]:
        """For each import that the file still has under another name, that name."""
        old = self.old.source(path) if path in self._changed else None
        new = self.new.source(self.new_path(path)) if old else None
        if old is None or new is None:
            return {}
        was, now = ({(one.module, one.name): one.alias for one in side.imports} for side in (old, new))
        changed = {was[key]: now[key] for key in was.keys() & now.keys() if was[key] and now[key]}
        # An alias that only told two namesakes apart goes once they are one.
        plain = {name for (_, name), alias in now.items() if name and name == alias}
        changed = {alias: name for (_, name), alias in was.items() if alias and name in plain} | changed
        return {alias: other for alias, other in changed.items() if alias not in now.values()}

    def _holds_tests(self, file: Change) -> bool:
        if self.change.is_test(file.path) and is_code(file.path):
            return True
        return any(
            _may_hold_inner_tests(self.change.trees, file.path, entry) for entry in (file.old, file.new)
        )

    def _changed_helpers(self, path: str) -> set[str]:
        old, new = self.old.source(path), self.new.source(self.new_path(path))
        if old is None:
            return set()
        kept = {(found.name, found.whole.text()) for found in new.definitions} if new else set()
        changed = {found.name for found in old.definitions if (found.name, found.whole.text()) not in kept}
        return {name.rpartition(".")[2] for name in changed} - {test.titles[-1] for test in old.tests}

    def _test_files(self, tree: str) -> Collection[str]:
        return dict.fromkeys(filter(self.change.is_test, self.change.trees.entries(tree)))

    def _text(self, tree: str, path: str) -> str | None:
        if self._denied and path in self._denied:
            return None
        return text_of(self.change.trees, self.change.trees.entry(tree, path))


@lru_cache(maxsize=50_000)  # every landing asks again about all that was changed before it
def _may_hold_inner_tests(trees: Trees, path: str, entry: Entry | None) -> bool:
    text = text_of(trees, entry) or ""
    return bool(examples_in(path, text)) or (path.endswith(".rs") and "test" in text)


def _by_id(tests: Iterable[WrittenTest]) -> dict[TestId, WrittenTest]:
    """Titles may repeat, so each repeat gets a number."""
    found: dict[TestId, WrittenTest] = {}
    for test in tests:
        key = test.id
        while key in found:
            key = TestId(key.file, key.groups, key.name, f"{key.case}+")
        found[key] = test
    return found


def _likeness(old: WrittenTest, new: WrittenTest) -> float:
    if bool(old.id.name) != bool(new.id.name):
        return 0
    if old.text and old.text == new.text:
        return 2
    return len(old.words & new.words) / max(len(old.words), 1) if old.calls & new.calls else 0


def _best_match(test: TestId, candidates: list[WrittenTest]) -> WrittenTest | None:
    examples = [found for found in candidates if found.id.groups == (DOCTEST,)]
    if test.groups[:1] == (DOCTEST,) and examples:
        return examples[0]
    # A subtest, or one assertion of a TAP stream, lies inside the test that is written down.
    for title in (test.name, test.name.partition("(")[0], *reversed(test.groups)):
        named = [found for found in candidates if title and found.id.name.strip() == title.strip()]
        if named:
            return max(named, key=lambda found: _shared_groups(found.id, test))
    made_up = [found for found in candidates if not found.has_fixed_title]
    fitting = [found for found in made_up if _could_be_titled(found, test.name)]
    vague = [found for found in made_up if not _PLACEHOLDER.search(found.id.name)]
    return max(fitting or vague, key=lambda found: _shared_groups(found.id, test), default=None)


def _shared_groups(written: TestId, ran: TestId) -> tuple[int, int]:
    shared = set(written.groups) & {
        part for group in ran.groups for part in (group, *re.split(r"[.$]", group))
    }
    return len(shared), -len(written.groups)


def _could_be_titled(test: WrittenTest, title: str) -> bool:
    pattern = ".*".join(map(re.escape, _PLACEHOLDER.split(test.id.name)))
    return re.fullmatch(pattern, title, re.DOTALL) is not None
