"""Decides whether a shell check passed."""

import asyncio
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

from agents.verifier import forgiveness
from agents.verifier.change import TreeChange
from agents.verifier.findings import Findings
from agents.verifier.judgement import Judged, flaky_notes, problem_of, refusals, weaknesses
from agents.verifier.red_steps import hidden_by_red_tests, is_one_runner
from agents.verifier.runners.registry import runners_of
from agents.verifier.runs import Job, Redact, Tracing
from agents.verifier.suites import Runs, can_select
from core.baseline import Baseline, Selection, Suite, tally
from core.results import LOAD, NEVER_RAN, REFERENCE, CheckRun, Report, Result
from core.steps import Record
from core.trees import Trees, read
from sandbox.api import Sandbox

_HANDLES_FAILURE = re.compile(r"(^|\s)(!|if)\s|\|\||\$\?")


@dataclass(frozen=True)
class _Hearing:
    """What stays the same over the runs that one judgement takes."""

    baseline: Baseline | None
    record: Record
    final: bool = False
    forgive: bool = True


class Commands(Runs):
    def __init__(self, sandbox: Sandbox, trees: Trees, redact: Redact, timeout: float) -> None:
        super().__init__(sandbox, trees, redact, timeout)
        self._failed_retries: Counter[Job] = Counter()

    async def judge(
        self,
        tree: str,
        script: str,
        baseline: Baseline | None,
        record: Record,
        *,
        final: bool = False,
        selection: Selection | None = None,
        retry: bool = True,
        shards: int = 1,
        tracing: Tracing = (),
    ) -> Judged:
        """`selection` and `shards` (the most to use) apply to the baseline's commands, where their runners can.

        A failure that could be a flake gets one more run, unless `retry` is off. That run must pass whole.
        """
        hearing = _Hearing(baseline, record, final)
        job = self.job(tree, script, baseline, selection)
        suite = baseline.suite(script) if baseline else None
        if suite and job.selection == Selection():
            nothing = CheckRun(0, 0.0, reports=(Report(suite.run.reports[0].runner, ()),))
            return Judged(nothing, Findings(), tally(suite.command, nothing), [], selection=job.selection)
        shards = self.shards_for(baseline, suite, shards) if baseline and suite and not job.selection else 1
        judged = await self._attempt(replace(job, tracing=tracing), hearing, shards)
        if judged.found.refused and job.selection is not None and not judged.failed and not judged.run.fault:
            # Part of a suite can fail for being a part, as on a threshold of coverage.
            return await self.judge(tree, script, baseline, record, final=final, retry=retry)
        # Tracing or sharding may itself be why it failed.
        is_unusual = bool(tracing) or shards > 1
        if judged.found.refused and retry and (is_unusual or _deserves_a_retry(judged, job, baseline)):
            judged = await self._retry(job, judged, hearing)
        if judged.forgiven and final and baseline and await self.aims_at_red_tests(script, baseline, record):
            return await self._attempt(job, replace(hearing, forgive=False))
        return judged

    async def aims_at_red_tests(self, script: str, baseline: Baseline, record: Record) -> bool:
        """A `done` check that picks out tests, and fails on the base only for red ones, wants them green."""
        if baseline.suite(script):
            return False
        base = await self._attempt(self.job(baseline.tree, script, baseline), _Hearing(baseline, record))
        picks_out = len(base.run.results) < len(baseline.results)
        return bool(picks_out and base.forgiven and not base.found.refused)

    async def _retry(self, job: Job, first: Judged, hearing: _Hearing) -> Judged:
        """A retry that passed is cached. One that failed is not used again, so no flake is for ever."""
        second = await self._attempt(replace(job, occasion=f"retry {self._failed_retries[job]}"), hearing)
        if second.found.refused:
            self._failed_retries[job] += 1
        else:
            second.found.extend(flaky_notes(job.script, first))
        return second

    async def _attempt(self, job: Job, hearing: _Hearing, shards: int = 1) -> Judged:
        baseline = hearing.baseline
        suite = baseline.suite(job.script) if baseline else None
        if baseline and shards > 1:
            run, cached = await self.run_in_shards(job, baseline, shards)
        else:
            run, cached = await self.run(job, baseline)
        failed = run.failed
        if not suite and not run.exit_code and not job.lenient and _HANDLES_FAILURE.search(job.script):
            failed = []  # the check itself says what a failing test means
        red = failed
        if failed and baseline and hearing.forgive and not run.fault:
            for each in [suite] if suite else baseline.suites:
                failed = await self._not_forgiven(failed, job, run, baseline, each, hearing)
        forgiven = list((Counter(red) - Counter(failed)).elements())
        failed = failed + _newly_hollow(run, baseline)
        problem = problem_of(job, run, suite, failed)
        unexplained = not problem and bool(run.exit_code) and not self._red_tests_explain(job, run, suite)
        if (
            forgiven
            and not failed
            and not job.lenient
            and runners_of(run)
            and (unexplained or run.unfinished)
        ):
            self.record(
                hearing.record, job, run, cached, False, "Running again, to get past the tests that were red."
            )
            return await self._attempt(replace(job, lenient=True), hearing)
        if unexplained:
            problem = f"exits {run.exit_code}"
        found = refusals(job, run, problem, failed) if problem else weaknesses(job, run, suite, forgiven)
        heading = (found[0].heading or found[0].text) if problem else ""
        self.record(hearing.record, job, run, cached, not problem, heading)
        counts = tally(suite.command if suite else job.script, run)
        return Judged(run, found, counts, failed, cached, forgiven, job.selection)

    def _red_tests_explain(self, job: Job, run: CheckRun, suite: Suite | None) -> bool:
        """Whether the exit code means only that tests failed."""
        if not run.failed or job.lenient:
            return False
        reading = partial(read, self._trees, job.tree)
        if runners_of(run):
            return is_one_runner(job.script, reading)
        return bool(suite and suite.run.exit_code) or not hidden_by_red_tests(job.script, reading)

    async def _not_forgiven(
        self,
        failed: list[Result],
        job: Job,
        run: CheckRun,
        baseline: Baseline,
        suite: Suite,
        hearing: _Hearing,
    ) -> list[Result]:
        suspects = forgiveness.maybe_already_red(failed, run.results, suite.run.results)
        if not suspects:
            return failed
        renaming = forgiveness.Renaming(self._trees, baseline.tree, job.tree)
        # The result is judged by a run made for it, since a test may have been red only for a while.
        occasion = f"again, for {job.tree}" if hearing.final else "again"
        selections: list[Selection | None] = [None]
        if can_select(suite):
            # A test that is red only after others, or whose name is random, needs the whole suite.
            selections.insert(0, Selection.of(result.test for result in suite.run.failed))
        left = failed
        for selection in selections:
            base_job, again, cached = await self.run_suite(
                baseline, suite, baseline.tree, selection, occasion
            )
            if not cached:
                heading = "The base again, to see whether its red tests still fail."
                self.record(hearing.record, base_job, again, cached, True, heading)
            red = forgiveness.red_twice(suspects, again.failed, again.results)
            arguments = failed, run.results, suite.run.results, red, renaming
            left = await asyncio.to_thread(forgiveness.not_forgiven, *arguments)
            if not forgiveness.maybe_already_red(left, run.results, suite.run.results):
                break
        left = await self._less_the_reworded(left, red, job, baseline, suite, hearing)
        was_red = {result.test for result in suspects}
        return [forgiveness.explained(result, red) if result.test in was_red else result for result in left]

    async def _less_the_reworded(
        self,
        failed: list[Result],
        red: list[forgiveness.RedTwice],
        job: Job,
        baseline: Baseline,
        suite: Suite,
        hearing: _Hearing,
    ) -> list[Result]:
        """Another test library words the same failure in another way, and then does so on the old source too."""
        change = TreeChange(self._trees, baseline.tree, job.tree, baseline.test_files)
        edited = await asyncio.to_thread(forgiveness.edited_red_tests, failed, red, change)
        if not edited:
            return failed
        tree = await asyncio.to_thread(forgiveness.with_the_old_source, change)
        selection = Selection.of(result.test for result in edited)
        old_job, run, cached = await self.run_suite(baseline, suite, tree, selection)
        heading = "The edited red tests on the base's source, to see whether they fail there as they do now."
        self.record(hearing.record, old_job, run, cached, True, heading)
        alike = forgiveness.failing_alike(edited, run.failed)
        return [result for result in failed if result not in alike]


def _newly_hollow(run: CheckRun, baseline: Baseline | None) -> list[Result]:
    """Tests that the runner passed without running them, beyond those of the baseline."""
    hollow = [result for result in run.results if result.cause == NEVER_RAN]
    if not hollow or not baseline:
        return hollow
    before = [result for result in baseline.results if result.cause == NEVER_RAN]
    if len(hollow) <= len(before):
        return []
    return [result for result in hollow if result not in before]


def _deserves_a_retry(judged: Judged, job: Job, baseline: Baseline | None) -> bool:
    if not baseline or judged.run.fault:
        return False
    if any(result.cause in (LOAD, NEVER_RAN) for result in judged.failed):
        return False
    if judged.cached:
        return job.tree != baseline.tree
    if not judged.failed:
        return baseline.suite(job.script) is not None
    old_tests = {result.test.function for result in baseline.results}
    return all(result.cause != REFERENCE and result.test.function in old_tests for result in judged.failed)
