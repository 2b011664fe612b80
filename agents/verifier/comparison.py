"""Compares the tests with the baseline's, across the whole change."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from agents.verifier.change import Definitions, TreeChange, is_code
from agents.verifier.declared import Declared
from agents.verifier.findings import Findings
from agents.verifier.guarded import is_test_file
from agents.verifier.pairing import pair
from agents.verifier.results import SET_ASIDE, Address, Result
from agents.verifier.text import listed
from core.listing import counted


class Comparison:
    def __init__(
        self, before: Sequence[Result], after: Sequence[Result], change: TreeChange, declared: Declared
    ) -> None:
        self.before, self.after, self.change, self.declared = before, after, change, declared
        self.found = Findings()
        self.pairing = pair(before, after, change)
        self.removed = {result.id for result in self.pairing.gone}
        self.new_ids = {was.id: now.id for was, now in self.pairing.pairs}
        self._files: dict[str, Definitions] = {}
        self._edited: defaultdict[str, list[str]] = defaultdict(list)

    def judge(self) -> Findings:
        self._refuse_new_skips()
        self._judge_lost_tests()
        self._judge_definitions()
        self._list_changes()
        return self.found

    def hold(self, kind: str, test: str, text: str, *other_ids: str) -> None:
        reason = self.declared.reason(test, *other_ids)
        self.found.note_test_change(f"{text} (declared: {reason})" if reason else text)
        if not reason:
            self.found.hold(kind, test, text, *(file.path for file in self.change.test_files))

    def _refuse_new_skips(self) -> None:
        skips = [
            now for was, now in self.pairing.pairs if now.status in SET_ASIDE and was.status not in SET_ASIDE
        ]
        fresh = [result for result in self.pairing.new if result.status in SET_ASIDE]
        if fresh:
            # One more case of a test that was skipped before is nothing new.
            old = [self.new_ids.get(r.id, r.id) for r in self.before if r.status in SET_ASIDE]
            functions = {Address.of(test)[:3] for test in old}
            modules = {path for path, _, name in functions if path and not name}
            places = {result: Address.of(result.id) for result in fresh}
            skips += [r for r, at in places.items() if at[:3] not in functions and at.path not in modules]
        self.found.refuse_each(
            "skipped",
            "A new skip or xfail is refused. Make these tests run and pass:",
            {result.id: f"{result.id} is now {result.status}" for result in skips},
        )

    def _judge_lost_tests(self) -> None:
        stopped = {}
        for result, times in Counter(self.pairing.gone).items():
            if result.status in SET_ASIDE:
                self.found.note_test_change(f"{result.id} was {result.status}, and is removed")
            elif self._is_still_in_source(Address.of(result.id)):
                stopped[result.id] = result.id
            else:
                name = result.id + (f" ({times} times)" if times > 1 else "")
                self.hold("removed", result.id, f"{name} {result.status} before, and is gone")
        passing = [sum(result.status == "passed" for result in side) for side in (self.before, self.after)]
        self.found.refuse_each(
            "not run",
            f"{counted(len(stopped), 'test')} still in the source no longer ran ({passing[0]} passed before, "
            f"{passing[1]} now). Check the runner's settings, and the names of files, classes and tests: "
            "pytest collects a plain class only if its name starts with Test.",
            stopped,
        )

    def _is_still_in_source(self, test: Address) -> bool:
        trees = self.change.trees
        path = self.change.moves.get(test.path, test.path)
        entry = trees.entry(self.change.new, path) if path else None
        if entry and path not in self._running_files and entry == trees.entry(self.change.old, test.path):
            return True
        if not path.endswith(".py"):
            title = next((n for n in (test.name, *test.groups[-1:]) if n in self._all_tests.by_name), None)
            return title is not None and title not in self._running_names
        if (path, test.groups, test.name) in self._running:
            return False  # only some of its cases are gone
        if path not in self._files:
            self._files[path] = Definitions(trees, [(path, entry)])
        if "::".join((path, *test.groups, test.name)) in self._files[path].by_id:
            return self._files[path].outlines[path].bases.isdisjoint(test.groups)
        moved = set(self.change.new_tests.by_name.get(test.name, ())) - self.change.old_tests.by_id.keys()
        return any(Address.of(found)[:3] not in self._running for found in moved)

    @cached_property
    def _running(self) -> set[tuple[str, tuple[str, ...], str]]:
        return {Address.of(result.id)[:3] for result in self.after}

    @cached_property
    def _running_files(self) -> set[str]:
        return {path for path, _, _ in self._running}

    @cached_property
    def _running_names(self) -> set[str]:
        return {name for _, groups, last in self._running for name in (*groups, last)}

    @cached_property
    def _all_tests(self) -> Definitions:
        files = self.change.trees.entries(self.change.new).items()
        return Definitions(self.change.trees, (f for f in files if is_test_file(f[0]) and is_code(f[0])))

    def _judge_definitions(self) -> None:
        """Assertions may move between tests and helpers, so it is their total that must not fall."""
        old, new = self.change.old_tests.by_id, self.change.new_tests.by_id
        before, after = ([Result(test, "passed") for test in side] for side in (old, new))
        pairing = pair(before, after, self.change)
        successors: dict[str, str | None] = {test: test for test in old if test in new}
        successors |= {was.id: now.id for was, now in pairing.pairs} | {r.id: None for r in pairing.gone}
        losses: dict[str, tuple[int, int]] = {}
        balance = sum(new[result.id].assertions for result in pairing.new)
        for test, successor in successors.items():
            had, has = old[test].assertions, new[successor].assertions if successor else 0
            if has < had:
                losses[test] = had, has
            elif successor and old[test].digest != new[successor].digest and "::" in test:
                path, _, name = successor.partition("::")
                self._edited[path].append(name)
            if has >= had or not self._is_declared(test, successor):
                balance += has - had
        gone = [Address.of(test) for test in self.removed]
        already_named = {name for test in gone for name in (test.name, *test.groups[-1:])}
        for test, (had, has) in losses.items():
            successor = successors[test]
            if not successor and Address.of(test).name in already_named and not self._was_skipped(test):
                continue
            text = f"{test} had {counted(had, 'assertion')}, and " + (
                f"has {has}" if successor else "is gone"
            )
            emptied = successor and not has and not self._calls_asserting_helper(successor)
            if emptied or balance < 0 or (not successor and self._is_test_without_a_result(test)):
                self.hold("assertions", test, text, successor or test, *self._declared_callers(test))
            else:
                self.found.note_test_change(text)

    def _is_test_without_a_result(self, test: str) -> bool:
        """It is outside the verify commands, or its runner reports nothing or only its assertions."""
        name = Address.of(test).name
        return bool(re.search(r"^[tT]est| ", name)) and name not in self._names_before

    @cached_property
    def _names_before(self) -> set[str]:
        return {Address.of(result.id).name for result in self.before}

    def _was_skipped(self, test: str) -> bool:
        return any(r.status in SET_ASIDE and r.id.startswith(test) for r in self.pairing.gone)

    def _is_declared(self, test: str, successor: str | None) -> bool:
        return bool(self.declared.reason(test, successor or test, *self._declared_callers(test)))

    def _declared_callers(self, helper: str) -> list[str]:
        """A helper may go with the tests that used it."""
        name = Address.of(helper).name
        if not self.declared or name.startswith("test"):
            return []
        callers = [test for test, body in self.change.old_tests.by_id.items() if name in body.words]
        return callers if all(map(self.declared.reason, callers)) else []

    def _calls_asserting_helper(self, test: str) -> bool:
        tests = self.change.new_tests
        helpers = [helper for word in tests.by_id[test].words for helper in tests.by_name.get(word, ())]
        return any(tests.by_id[helper].assertions for helper in helpers)

    def _list_changes(self) -> None:
        lines = []
        moved: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for was, now in self.pairing.pairs:
            old, new = Address.of(was.id), Address.of(now.id)
            if was.id != now.id and old[2:] == new[2:]:
                moved["::".join((old.path, *old.groups)), "::".join((new.path, *new.groups))].append(new.name)
            elif was.id != now.id and (old[:3] != new[:3] or self.change.new_tests.of(now.id)):
                lines.append(f"{was.id} is now {now.id}")
            if was.status != now.status:
                lines.append(f"{now.id} went from {was.status} to {now.status}")
        lines += [f"{counted(len(n), 'test')} moved from {old} to {new}" for (old, new), n in moved.items()]
        lines += [f"{result.id} is new" for result in self.pairing.new]
        lines += [f"{path}: edited {listed(names, 8, ', ')}" for path, names in self._edited.items()]
        for path, was_there, is_there in self.change.test_files:
            if path in self.change.moves:
                lines.append(f"{path} is moved to {self.change.moves[path]}")
            elif not (was_there and is_there) and path not in self.change.origins:
                lines.append(f"{path} is {'added' if is_there else 'deleted'}")
            elif was_there and path not in self._edited:
                lines.append(f"{path} is edited")
        for line in lines:
            self.found.note_test_change(line)
