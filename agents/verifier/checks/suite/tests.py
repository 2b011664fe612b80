"""The tests must be as strong as the baseline's."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from agents.verifier.brief import Stage
from agents.verifier.checks.protocol import Case
from agents.verifier.checks.suite.comparison import Comparison
from agents.verifier.checks.suite.listing import changes_to_tests
from agents.verifier.checks.suite.old_tests import OldTests, old_tests_on_new_source
from agents.verifier.checks.suite.replay import Replay, ran_everything, real_failures
from agents.verifier.checks.suite.revision import Revision
from agents.verifier.checks.suite.second_opinion import SecondOpinion
from agents.verifier.checks.suite.skips import judge_new_skips
from agents.verifier.declared import Declared
from agents.verifier.runs import Job
from agents.verifier.suites import can_select
from core.baseline import Baseline, Selection, Suite
from core.results import DOCTEST, CheckRun, Result, TestId
from core.tasks import in_background, together
from core.verdict import Finding
from sandbox.locking.manifests import MANIFESTS_AND_LOCKS

_OLD_TESTS = "The base's tests on the new source. Those that cannot be made to run do not count."
_OLD_DATA = "The new tests with the base's snapshots and golden files."
_ALTERED = (
    "The new tests with expected values altered. They have to fail, to show that they still check them."
)


@dataclass(frozen=True)
class _Trial:
    suite: Suite
    job: Job
    run: CheckRun
    cached: bool


class TestsAreAsStrong:
    title = "the tests are as strong as the baseline's"
    stages: tuple[Stage, ...] = ("landing", "final")
    needs_runs = True

    def __init__(self) -> None:
        self._second_opinion = SecondOpinion()

    async def find(self, case: Case) -> list[Finding]:
        baseline = case.baseline
        if not baseline:
            return []
        suites = [suite for suite in baseline.suites if suite.command in case.brief.checks]
        revision, has_doctests = Revision(case.whole, case.denied), _has_doctests(suites)
        old_tests = await asyncio.to_thread(old_tests_on_new_source, revision, has_doctests)
        # Started now, so that a change which edits tests waits for one run of the suite and not two.
        async with in_background(_try(case, baseline, suites, old_tests.tree, old_tests.selection)) as trials:
            runs = await case.runs()
            before = [result for suite in suites for result in suite.part(case.selection_of(suite.script))]
            after = [result for suite in suites for result in runs[suite.script].results]
            declared = Declared(case.brief.test_changes)
            left_tap = _has_tap(s.run for s in suites) and not _has_tap(runs[s.script] for s in suites)
            comparison = await asyncio.to_thread(
                Comparison, revision, before, after, declared, has_doctests, left_tap
            )
            await asyncio.to_thread(judge_new_skips, comparison)
            await asyncio.to_thread(comparison.refuse_what_no_longer_runs)
            if comparison.found.refused:
                return comparison.found
            await self._second_opinion.reconsider(comparison, partial(_failures, case, baseline, suites))
            await asyncio.to_thread(comparison.hold_removed_tests)
            replay = await _replay(case, baseline, comparison, old_tests, await trials)
        await asyncio.to_thread(_conclude, comparison, replay)
        return comparison.found


def _has_tap(runs: Iterable[CheckRun]) -> bool:
    return any(report.runner == "TAP" for run in runs for report in run.reports)


def _has_doctests(suites: Sequence[Suite]) -> Callable[[str], bool]:
    """Whether the examples in a file are run. Otherwise they are only documentation."""
    files = {r.test.file for suite in suites for r in suite.run.results if r.test.groups[:1] == (DOCTEST,)}
    unreported = any("doctest" in suite.script for suite in suites) and not files
    return lambda path: unreported or path in files


async def _try(
    case: Case, baseline: Baseline, suites: Sequence[Suite], tree: str | None, selection: Selection | None
) -> list[_Trial]:
    if tree is None:
        return []

    # Old tests may use what an upgraded dependency deprecates. They are run for the values that they compare.
    upgrades = any(file.path in MANIFESTS_AND_LOCKS for file in case.whole.files)

    async def run(suite: Suite) -> _Trial:
        ran = await case.commands.run_suite(
            baseline, suite, tree, selection, past_deprecations=upgrades, past_style=True
        )
        return _Trial(suite, *ran)

    # A command with no report beside one that has is mostly a linter, to which old tests may look wrong.
    reporting = [suite for suite in suites if suite.run.reports or "test" in suite.script]
    return await together(map(run, reporting or suites))


async def _failures(
    case: Case, baseline: Baseline, suites: Sequence[Suite], tree: str, selection: Selection
) -> list[Result]:
    """Only under the commands that ran some of these tests, and that can leave out the others."""
    runs, failed = await case.runs(), []
    for suite in suites:
        if can_select(suite) and any(result.test in selection for result in runs[suite.script].results):
            ran = await case.commands.run_suite(baseline, suite, tree, selection, past_style=True)
            trial = _Trial(suite, *ran)
            _record(case, trial, [], _ALTERED)
            failed += [] if trial.run.fault else trial.run.failed
    return failed


async def _replay(
    case: Case, baseline: Baseline, comparison: Comparison, old_tests: OldTests, trials: Sequence[_Trial]
) -> Replay:
    replay = await asyncio.to_thread(Replay, comparison, old_tests)
    for trial in trials:
        flaky = await _flaky(case, baseline, trial)
        earlier = len(comparison.found)
        await asyncio.to_thread(replay.judge, trial.job.script, trial.suite.run.results, trial.run, flaky)
        _record(case, trial, comparison.found[earlier:], _OLD_TESTS)
    stuck = [trial.suite for trial in trials if not ran_everything(trial.run)]
    for trial in await _try(case, baseline, stuck, old_tests.data_only, None):
        earlier = len(comparison.found)
        await asyncio.to_thread(replay.judge_old_data, trial.job.script, trial.run)
        _record(case, trial, comparison.found[earlier:], _OLD_DATA)
    return replay


async def _flaky(case: Case, baseline: Baseline, trial: _Trial) -> set[TestId]:
    """The old tests that fail once and pass on a second try."""
    red = {result.test for result in trial.suite.run.failed}
    failed = {result.test for result in real_failures(trial.run)} - red
    if not failed:
        return set()
    chosen, job = Selection.of(failed), trial.job
    _, again, _ = await case.commands.run_suite(
        baseline, trial.suite, job.tree, chosen, "old tests again", job.past_deprecations, job.past_style
    )
    passed = {result.test for result in again.results if result.status == "passed"}
    return failed & passed - {result.test for result in again.failed}


def _record(case: Case, trial: _Trial, found: Sequence[Finding], heading: str) -> None:
    passed = all(finding.severity == "note" for finding in found)
    case.commands.record(case.record, trial.job, trial.run, trial.cached, passed, heading)


def _conclude(comparison: Comparison, replay: Replay) -> None:
    comparison.hold_lost_expectations()
    comparison.hold_lost_snapshots()
    replay.hold_what_was_not_seen()
    for line in changes_to_tests(comparison):
        comparison.found.note_test_change(line)
