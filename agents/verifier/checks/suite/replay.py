"""Judges what the base's tests did on the new source."""

import re
from collections.abc import Sequence

from agents.verifier.checks.suite.comparison import Comparison, title_of
from agents.verifier.checks.suite.old_tests import OldTests
from agents.verifier.checks.suite.pairing import likeness_of_names, pair
from agents.verifier.expectations.written import WrittenTest
from agents.verifier.text import head_and_tail
from core.listing import in_a_row
from core.results import ASSERTION, LOAD, REFERENCE, CheckRun, Result, TestId

_WITNESS = 2_000
# Without a report, only the output can tell a wrong value from a test that could not run.
_FAILED_ASSERTION = re.compile(r"Assert|ERR_ASSERTION|--- FAIL|assertion|Failed example|[Ee]xpected|not ok")
_BROKEN_REFERENCE = re.compile(
    r"\b(Import|ModuleNotFound|Attribute|Name|Type|Syntax|Reference|NoSuch\w+|NoClassDefFound)Error\b"
    r"|Cannot find module|build failed|could not compile|COMPILATION ERROR|error TS\d"
)
# A step of a build that is not its tests. Its message may well quote an assertion, or say "expected".
_FAILED_BUILD_STEP = re.compile(
    r"Failed to execute goal \S+:\S*(spotless|checkstyle|rat|enforcer|pmd|license|format|fmt|impsort)\S*-plugin:"
    r"|Execution failed for task '\S*:(spotless|checkstyle|pmd|ktlint|license|rat\b|checkFormat)"
)
_MOCKS = re.compile(r"(patch(\.object)?|setattr|[mM]ock|spyOn|stub|when)\(")


def real_failures(run: CheckRun) -> list[Result]:
    """Of tests that ran far enough to say something about behaviour."""
    return [result for result in run.failed if result.cause not in (REFERENCE, LOAD)]


def fails_without_a_report(run: CheckRun) -> bool:
    if run.reports or run.fault or not run.exit_code or _FAILED_BUILD_STEP.search(run.output):
        return False
    return bool(_FAILED_ASSERTION.search(run.output)) and not _BROKEN_REFERENCE.search(run.output)


def ran_everything(run: CheckRun) -> bool:
    if run.fault or run.unfinished:
        return False
    return len(real_failures(run)) == len(run.failed) and bool(run.results or not run.exit_code)


class Replay:
    def __init__(self, comparison: Comparison, old_tests: OldTests) -> None:
        self._comparison, self._revision, self._old_tests = comparison, comparison.revision, old_tests
        self._confirmed: set[WrittenTest] = set()
        self._all_passed = old_tests.tree is None
        tested = {
            test.id.file for test in (*self._revision.old_tests, *self._revision.new_tests) if test.id.name
        }
        # Data and helpers may be behind the failure of any test.
        self._shared = [path for path in old_tests.paths if path not in tested]

    def judge(self, command: str, before: Sequence[Result], run: CheckRun, flaky: set[TestId]) -> None:
        """`before` is what this command gave in the baseline."""
        if not run.reports:
            self._judge_exit_code(command, run)
            return
        selection, new_path = self._old_tests.selection, self._revision.new_path
        if selection and all(result.test.file for result in before):
            before = [result for result in before if new_path(result.test.file) in selection.files]
        pairs = pair(before, run.results, self._revision.change.moves, likeness_of_names).pairs
        failed = [(was, now) for was, now in pairs if now.status == "failed" and now.test not in flaky]
        passed = [was for was, now in pairs if now.status == "passed" or now.test in flaky]
        passed += [result for result in set(before) & set(run.results) if result.status == "passed"]
        by_test = self._comparison.by_written_test
        old = self._revision.old
        self._confirmed |= by_test(old, passed).keys() - by_test(old, [was for was, _ in failed]).keys()
        for was, now in failed:
            if was.status == "passed":
                self._judge_failure(was.test.function, now)

    def judge_old_data(self, command: str, run: CheckRun) -> None:
        """`run` is of the new tests with the old snapshots and golden files."""
        red = {result.test for result in self._comparison.after if result.status == "failed"}
        failed = [result for result in real_failures(run) if result.test not in red]
        files = in_a_row(self._old_tests.data, 4)
        for result in failed:
            text = f"{result.test.function} fails with the base's version of {files}"
            self._comparison.hold(
                "old test", result.test.function, None, text, _witness(result), self._old_tests.data
            )
        if fails_without_a_report(run):
            self._hold_files(self._old_tests.data, command, run)

    def hold_what_was_not_seen(self) -> None:
        """An old test that could not run is held if its new version could be hiding something."""
        comparison = self._comparison
        unseen = []
        for test, kept in comparison.kept.items():
            if self._all_passed or test in self._confirmed or test in comparison.held:
                continue
            if kept.needs_a_run or self._gained_mocks(test):
                what = "other values" if kept.needs_a_run else "more mocks"
                text = f"{title_of(test.id)} has {what} now, and its base version could not be run on the new source"
                comparison.hold("expectation", test.id, test, text)
            elif test in comparison.old_results and test.id.name:
                unseen.append(str(test.id))
        if unseen:
            comparison.found.note_test_change(
                f"The base version of {in_a_row(unseen, 5)} does not run on the new source. The new one has its values."
            )

    def _gained_mocks(self, test: WrittenTest) -> bool:
        successor = self._revision.successors.get(test)
        return successor is not None and len(_MOCKS.findall(successor.text)) > len(_MOCKS.findall(test.text))

    def _judge_failure(self, test: TestId, result: Result) -> None:
        comparison = self._comparison
        written = self._revision.written(self._revision.old, test)
        if result.cause in (REFERENCE, LOAD) or (written or test) in comparison.held:
            return
        if written and self._only_follows_a_signature(written):
            return
        how = "fails an assertion" if result.cause in (ASSERTION, "") else f"raises {result.cause}"
        text = f"{test} passed before, and its base version now {how}"
        comparison.hold("old test", test, written, text, _witness(result), self._shared)
        comparison.held.add(written or test)

    def _only_follows_a_signature(self, test: WrittenTest) -> bool:
        """Some languages let a call with the old arguments go through, to a wrong result."""
        kept, successor = self._comparison.kept.get(test), self._revision.successors.get(test)
        if kept is None or kept.lost or kept.needs_a_run or self._old_tests.data:
            return False
        if successor and successor.text == test.text and successor.expectations == test.expectations:
            return False
        names = self._revision.names
        calls = {name for heir in {successor, *kept.heirs} if heir for name in heir.calls}
        wraps_nothing = calls - test.calls <= names.around and not self._gained_mocks(test)
        return wraps_nothing and not names.reshaped.isdisjoint(test.calls)

    def _judge_exit_code(self, command: str, run: CheckRun) -> None:
        if fails_without_a_report(run):
            self._hold_files(self._old_tests.paths, command, run)
        elif not run.exit_code and not run.fault and not self._comparison.before:
            self._all_passed = True

    def _hold_files(self, paths: Sequence[str], command: str, run: CheckRun) -> None:
        for path in paths:
            inside = [
                test for test in self._revision.old_tests if self._revision.new_path(test.id.file) == path
            ]
            successors = self._revision.successors
            edited = [test for test in inside if test not in successors or successors[test].text != test.text]
            text = f"{path} was edited, and `{command}` fails on an assertion with the base's tests"
            written = edited[0] if len(edited) == 1 else None
            self._comparison.hold(
                "old test", TestId(path), written, text, head_and_tail(run.output, _WITNESS)
            )
            self._comparison.held.update(inside)


def _witness(result: Result) -> str:
    return head_and_tail(result.message or result.trace, _WITNESS)
