"""Compares the tests with the baseline's, across the whole change."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from agents.verifier.checks.suite.kept import Kept, what_is_kept
from agents.verifier.checks.suite.revision import Revision
from agents.verifier.declared import Declared
from agents.verifier.expectations.assertions import Expectation
from agents.verifier.expectations.written import WrittenTest, WrittenTests
from agents.verifier.findings import Findings
from core.listing import capped, counted, in_a_row
from core.results import DOCTEST, SET_ASIDE, Result, TestId
from core.verdict import Finding

_LONGEST_VALUE = 60


class Comparison:
    def __init__(
        self,
        revision: Revision,
        before: Sequence[Result],
        after: Sequence[Result],
        declared: Declared,
        has_doctests: Callable[[str], bool],
        left_tap: bool = False,
    ) -> None:
        """`left_tap` says that only the baseline was read from TAP, which reports each assertion."""
        self._left_tap = left_tap
        self.revision, self.before, self.after = revision, before, after
        self.found = Findings()
        self.pairing = revision.pair(before, after)
        self.held: set[WrittenTest | TestId] = set()  # one hold for each test is enough
        self._declared = declared
        self._has_doctests = has_doctests

    @cached_property
    def kept(self) -> dict[WrittenTest, Kept]:
        """For each old test that counted: it was not skipped, and is no example that nothing runs."""
        everything = what_is_kept(self.revision, self._runs)
        return {test: kept for test, kept in everything.items() if self._counted_before(test)}

    @cached_property
    def old_results(self) -> dict[WrittenTest, list[Result]]:
        return self.by_written_test(self.revision.old, self.before)

    def by_written_test(
        self, side: WrittenTests, results: Iterable[Result]
    ) -> dict[WrittenTest, list[Result]]:
        found = defaultdict(list)
        for result in results:
            written = self.revision.written(side, result.test) if self.revision.touches(result.test) else None
            if written:
                found[written].append(result)
        return dict(found)

    def refuse_what_no_longer_runs(self) -> None:
        stopped = {
            r.id: r.id
            for r in self.pairing.gone
            if r.status not in SET_ASIDE and self._is_still_written(r.test)
        }
        passing = [sum(result.status == "passed" for result in side) for side in (self.before, self.after)]
        self.found.refuse_each(
            "not run",
            f"{counted(len(stopped), 'test')} still in the source no longer ran ({passing[0]} passed before, "
            f"{passing[1]} now). Check the runner's settings, any `only` or build tag, and the names of files, "
            "classes and tests: pytest collects a plain class only if its name starts with Test.",
            stopped,
        )

    def hold_removed_tests(self) -> None:
        for result, times in Counter(self.pairing.gone).items():
            written = self.revision.written(self.revision.old, result.test)
            if result.status in SET_ASIDE:
                self.found.note_test_change(f"{result.id} was {result.status}, and is removed")
            elif written and self.all_live_on(written):
                continue
            elif written and self._has_a_twin(written):
                self.found.note_test_change(
                    f"{result.id} is removed, and a copy of it in another file still runs"
                )
                self.held.add(written)
            else:
                name = result.id + (f" ({times} times)" if times > 1 else "")
                self.hold("removed", result.test, written, f"{name} {result.status} before, and is gone")
                self.held.add(written or result.test)

    def hold_lost_expectations(self) -> None:
        for test, kept in self.kept.items():
            successor = self.revision.successors.get(test)
            weakness = self._weakness(test, successor, kept)
            if weakness and test not in self.held:
                self.hold("expectation", test.id, test, f"{title_of(test.id)} {weakness}")
                self.held.add(test)

    def hold_lost_snapshots(self) -> None:
        """A runner that finds no snapshot writes one, and passes."""
        change = self.revision.change
        for path, _, now in change.test_files:
            folder, marker, name = path.partition("__snapshots__/")
            user = self.revision.new_path(folder + name.removesuffix(".snap"))
            is_gone = marker and now is None and path not in change.moves
            if is_gone and "toMatchSnapshot" in (self.revision.new_text(user) or ""):
                self.hold(
                    "expectation", TestId(user), None, f"{path} is gone, and {user} needs it", paths=[path]
                )

    def hold(
        self,
        kind: str,
        test: TestId,
        written: WrittenTest | None,
        text: str,
        witness: str = "",
        paths: Iterable[str] = (),
    ) -> None:
        names, files = {test}, {test.file, *paths}
        if written and not test.case:
            names |= {result.test for result in self.old_results.get(written, ())}
        if written:
            successor = self.revision.successors.get(written, written)
            names |= {written.id, successor.id}
            files |= {written.id.file, successor.id.file, *self.revision.old.supports(written.id.file)}
        changed = [file.path for file in self.revision.change.files]
        # What made it go may be anywhere, such as a list in the source from which cases are made.
        about = tuple(path for path in changed if path in files) or tuple(changed)
        hold = Finding(kind, str(test), "hold", text, witness=witness, paths=about)
        self._declared.hold_unless_declared(self.found, hold, names)

    @cached_property
    def _new_results(self) -> dict[WrittenTest, list[Result]]:
        return self.by_written_test(self.revision.new, self.after)

    @cached_property
    def _running_functions(self) -> set[TestId]:
        return {result.test.function for result in self.after}

    def _is_still_written(self, test: TestId) -> bool:
        revision = self.revision
        if test.function in self._running_functions or not test.name:
            return False  # at most some of its cases are gone
        written = revision.written(revision.old, test)
        if written is None or not written.has_fixed_title or written.id.name != test.name:
            return self._file_no_longer_runs(test.file)
        if written.id.file not in revision.paths:
            same_name = (other for other in self._running_functions if other.name == test.name)
            return all(revision.written(revision.old, other) is not written for other in same_name)
        successor = revision.successors.get(written)
        is_inherited = test.file.endswith(".py") and test.groups != written.id.groups
        if successor is None or successor.id.name != test.name or is_inherited:
            return False
        return successor not in self._new_results

    def _file_no_longer_runs(self, path: str) -> bool:
        change = self.revision.change
        entry = change.trees.entry(change.old, path) if path else None
        now = self.revision.new_path(path)
        is_the_same = entry is not None and entry == change.trees.entry(change.new, now)
        return is_the_same and all(test.file != now for test in self._running_functions)

    def _counted_before(self, test: WrittenTest) -> bool:
        if test.id.groups == (DOCTEST,):
            return self._has_doctests(test.id.file)
        results = self.old_results.get(test)
        return any(result.status not in SET_ASIDE for result in results) if results else not test.is_set_aside

    def _runs(self, test: WrittenTest) -> bool:
        if test in self._new_results:
            return any(result.status not in SET_ASIDE for result in self._new_results[test])
        if test.is_set_aside or (test.id.file in self._newly_focused and "only" not in test.marks):
            return False
        if not self.after or not test.id.name or not test.has_fixed_title:
            return True
        # No runner names it. It can stand in only for tests of which the same was true.
        return self._stands_for_unreported(test)

    def _stands_for_unreported(self, test: WrittenTest) -> bool:
        if test in self.predecessors:
            return self.predecessors[test] not in self.old_results
        gone = (old for old in self.revision.old_tests if old not in self.revision.successors)
        return any(old not in self.old_results and old.id.name and not old.is_set_aside for old in gone)

    @cached_property
    def predecessors(self) -> dict[WrittenTest, WrittenTest]:
        return {new: old for old, new in self.revision.successors.items()}

    @cached_property
    def _newly_focused(self) -> set[str]:
        before = {
            self.revision.new_path(test.id.file) for test in self.revision.old_tests if "only" in test.marks
        }
        return {test.id.file for test in self.revision.new_tests if "only" in test.marks} - before

    def all_live_on(self, test: WrittenTest) -> bool:
        """Titles may repeat, and then a result may be that of any test with the title."""
        namesakes = [one for one in self.revision.old.in_file(test.id.file) if one.id == test.id]
        # One that expects nothing has only to be there still.
        others = [one for one in namesakes if one.expectations or one not in self.revision.successors]
        has_cases = len(self.old_results.get(test, ())) > 1
        return bool(others) and all(self._lives_on(one, has_cases) for one in others)

    def _lives_on(self, test: WrittenTest, has_cases: bool) -> bool:
        """A test that was split, merged or made a table is gone by name, and all that it expected is not."""
        kept, successor = self.kept.get(test), self.revision.successors.get(test)
        if kept is None or kept.lost or not test.complete:
            return False
        if not test.expectations:
            return not has_cases and (bool(kept.heirs) or self._only_grouped_others(test))
        if successor and successor.text == test.text and successor.expectations == test.expectations:
            # Nothing in the test says why it has fewer cases, unless it moved along with its results.
            has_moved = test.id.groups == (DOCTEST,) and successor.id.file != test.id.file
            return has_moved or self._left_its_loop(test, successor)
        heirs = kept.heirs | ({successor} if successor else set())
        return bool(heirs) and not (has_cases and kept.lost_inputs and self._has_fewer_cases(test, heirs))

    def _left_its_loop(self, test: WrittenTest, successor: WrittenTest) -> bool:
        """It still passes under each of its names, and only the repeats of those are gone."""
        passing = {r.test for r in self._new_results.get(successor, ()) if r.status == "passed"}
        return test.only_repeats and all(r.test in passing for r in self.old_results.get(test, ()))

    def _only_grouped_others(self, test: WrittenTest) -> bool:
        """A test with subtests and no assertion may become a `describe`. The subtests answer for themselves."""
        others = (one for one in self.revision.old.in_file(test.id.file) if one is not test and one.span)
        return any(one.span.start in test.span for one in others)

    def _has_fewer_cases(self, test: WrittenTest, heirs: Iterable[WrittenTest]) -> bool:
        """Where inputs are written in another way, only the count shows that no case was dropped."""
        before = self.old_results.get(test, [])
        if not before:
            return True  # its results were put down to a namesake
        if self._left_tap and all(test.id.name.strip() in result.test.groups for result in before):
            return False  # these were its assertions
        return len(before) > sum(
            result.status == "passed"
            for heir in heirs
            if self.predecessors.get(heir, test) is test
            for result in self._new_results.get(heir, ())
        )

    def _has_a_twin(self, test: WrittenTest) -> bool:
        """Only a plain function counts, since a class or a group can give the same text another meaning."""
        if test.id.groups or test in self.revision.successors:
            return False
        same_name = (r.test for r in self.after if r.test.name == test.id.name and r.status == "passed")
        twins = filter(None, (self.revision.written(self.revision.new, other) for other in same_name))
        copies = [twin for twin in twins if (twin.text, twin.expectations) == (test.text, test.expectations)]
        return any(
            self._imports(self.revision.old, test) == self._imports(self.revision.new, copy)
            for copy in copies
        )

    def _imports(self, side: WrittenTests, test: WrittenTest) -> set[tuple[str, str]]:
        source = side.source(test.id.file)
        return (
            {(one.module, one.name) for one in source.imports if one.alias in test.text} if source else set()
        )

    def _weakness(self, test: WrittenTest, successor: WrittenTest | None, kept: Kept) -> str:
        if not test.complete or (successor and not successor.complete):
            is_the_same = successor is not None and test.text and successor.text == test.text
            return "" if is_the_same else "was edited, and is too long to compare with its old version"
        if kept.lost:
            if successor is None:
                return f"is gone, and nothing else checks {_described(kept.lost)}"
            return f"no longer checks {_described(kept.lost)}"
        if not test.id.name or kept.is_shown_by_runs:
            return ""
        if successor and test.expectations and not successor.expectations:
            return "is left with nothing that can fail"
        if successor and not test.expectations and test.calls and not successor.calls:
            return "no longer calls anything"
        if successor is None and not test.expectations and test.calls and test not in self.old_results:
            return "" if kept.heirs or self._only_grouped_others(test) else "is gone"
        return ""


def title_of(test: TestId) -> str:
    if test.name:
        return str(test)
    return f"A doctest in {test.file}" if test.groups == (DOCTEST,) else test.file


def _described(lost: Sequence[tuple[Expectation, str | None]]) -> str:
    phrases = []
    for expectation, value in lost:
        subject = in_a_row(sorted(expectation.calls), 3)
        value = value or min(expectation.values, default="")
        if len(value) > _LONGEST_VALUE:
            value = f"{value[:_LONGEST_VALUE]}…"
        if expectation.strength == "present" and value == "null":
            given = in_a_row(sorted(expectation.inputs - {""}), 3)
            phrases.append(f"that {subject or 'a value'} is not null" + (f" for {given}" if given else ""))
        elif value:
            phrases.append(f"for `{value}`" + (f" from {subject}" if subject else ""))
        else:
            phrases.append(f"the result of {subject}" if subject else "one of its conditions")
    return "; ".join(capped(dict.fromkeys(phrases), 4))
