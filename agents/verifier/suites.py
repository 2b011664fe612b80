"""Runs checks, once for each tree: whole, in part, or in shards."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from agents.verifier.progress import Meter
from agents.verifier.red_steps import is_one_runner
from agents.verifier.runners.protocol import Sources
from agents.verifier.runners.registry import runners_of
from agents.verifier.runs import OUTPUT_LIMIT, Job, Redact, execute
from agents.verifier.text import head_and_tail
from core.baseline import Baseline, Selection, Suite
from core.results import CheckRun, Progress, Report, Result
from core.steps import Checked, Record
from core.tasks import SharedResults, together
from core.trees import Trees, read
from sandbox.api import Sandbox

_CACHE_BYTES = 64_000_000
SLOWDOWN_ALLOWED = 3
_SHORTEST_SHARD = 2.0  # seconds; below it, starting the runner costs more than sharing saves


def can_select(suite: Suite) -> bool:
    return bool(runners_of(suite.run))


class Runs:
    def __init__(self, sandbox: Sandbox, trees: Trees, redact: Redact, timeout: float) -> None:
        self._sandbox, self._trees, self._redact, self._timeout = sandbox, trees, redact, timeout
        self._runs: SharedResults[CheckRun] = SharedResults(_CACHE_BYTES, _weight)
        self.on_progress: Callable[[Progress], None] = lambda progress: None

    def job(
        self, tree: str, script: str, baseline: Baseline | None, selection: Selection | None = None
    ) -> Job:
        """The selection is dropped where the runner cannot make one."""
        suite = baseline.suite(script) if baseline else None
        if suite:
            chosen = selection if can_select(suite) else None
            return Job(tree, script, suite.lenient, suite.run.gathered, chosen)
        return Job(tree, script, gather=bool(baseline and any(each.run.gathered for each in baseline.suites)))

    async def run(self, job: Job, baseline: Baseline | None, timeout: float = 0) -> tuple[CheckRun, bool]:
        """The run, and whether it came from the cache."""
        suites = baseline.suites if baseline else ()
        suite = baseline.suite(job.script) if baseline else None
        if suite and baseline and job == self.job(baseline.tree, job.script, baseline):
            return suite.run, True
        # Any other check may hold the suites within it, so it gets as long as they all need.
        usual = suite.run.seconds if suite else sum(each.run.seconds for each in suites)
        limit = timeout or max(self._timeout, SLOWDOWN_ALLOWED * usual)
        return await self._runs.get(job, partial(self._execute, job, suite, limit))

    async def run_suite(
        self,
        baseline: Baseline,
        suite: Suite,
        tree: str,
        selection: Selection | None = None,
        occasion: str = "",
        past_deprecations: bool = False,
        past_style: bool = False,
    ) -> tuple[Job, CheckRun, bool]:
        """Goes on past red tests and files that cannot load. A new `occasion` gets a run that is not cached."""
        job = self.job(tree, suite.script, baseline, selection)
        job = replace(job, past_deprecations=past_deprecations, past_style=past_style)
        job = replace(job, lenient=True, occasion=occasion)
        return job, *await self.run(job, baseline)

    def shards_for(self, baseline: Baseline, suite: Suite, most: int) -> int:
        """How many shards are worth running. Other steps of a command would be repeated in each."""
        runners = runners_of(suite.run)
        if not runners or not all(runner.can_shard for runner in runners):
            return 1
        if not is_one_runner(suite.script, partial(read, self._trees, baseline.tree)):
            return 1
        functions = len({result.test.function for result in suite.run.results})
        return max(1, min(most, functions, int(suite.run.seconds / _SHORTEST_SHARD)))

    async def run_in_shards(self, job: Job, baseline: Baseline, shards: int) -> tuple[CheckRun, bool]:
        jobs = [replace(job, selection=Selection(shard=shard, shards=shards)) for shard in range(shards)]
        ran = await together(self.run(each, baseline) for each in jobs)
        return _joined([run for run, _ in ran]), all(cached for _, cached in ran)

    def record(
        self, record: Record, job: Job, run: CheckRun, cached: bool, passed: bool, heading: str = ""
    ) -> None:
        output = self._redact(f"{heading}\n{run.output}" if heading else run.output)
        command = self._redact(head_and_tail(job.script, 4000))
        if job.selection:
            command += f"  # {len(run.results)} of its tests"
        record(Checked(command, job.tree, passed, output, run.exit_code, run.seconds, cached, run.node))

    async def _execute(self, job: Job, suite: Suite | None, timeout: float) -> CheckRun:
        selection = job.selection
        choosing = {}
        if suite and selection is not None:
            choosing = await asyncio.to_thread(self._choosing, job.tree, suite, selection)
        meter = Meter(job, self._redact(head_and_tail(job.script, 300)), suite, self.on_progress)
        try:
            run = await execute(self._sandbox, job, timeout, self._trees, self._redact, choosing, meter.count)
        finally:
            meter.end()
        return run if selection is None or selection.shards > 1 else _only(run, selection)

    def _choosing(self, tree: str, suite: Suite, selection: Selection) -> dict[str, bytes]:
        files: dict[str, bytes] = {}
        sources = Sources(self._trees, tree)
        for runner in runners_of(suite.run):
            files |= runner.select(selection, suite.run.results, sources)
        return files


def _weight(run: CheckRun) -> int | None:
    if run.limited:
        return None
    texts = sum(len(result.message) + len(result.trace) for result in run.failed)
    return 1000 + len(run.output) + 200 * len(run.results) + texts + sum(len(data) for _, data in run.traces)


def _only(run: CheckRun, selection: Selection) -> CheckRun:
    """Some runners call the other tests skipped. A failure is kept, whether or not it was asked for."""

    def wanted(result: Result) -> bool:
        return result.status == "failed" or selection.touches(result.test)

    reports = (replace(report, results=tuple(filter(wanted, report.results))) for report in run.reports)
    return replace(run, reports=tuple(reports))


def _joined(runs: list[CheckRun]) -> CheckRun:
    """A result that several shards gave, such as a file that is skipped whole, counts once."""
    results: Counter[Result] = Counter()
    for run in runs:
        results |= Counter(run.results)
    reports = [report for run in runs for report in run.reports]
    unfinished = next((run.unfinished for run in runs if run.unfinished), "")
    if not all(run.reports for run in runs):
        unfinished = "one of its shards left no report"
    worst = max(runs, key=lambda run: (bool(run.fault), abs(run.exit_code)))
    return replace(
        worst,
        seconds=max(run.seconds for run in runs),
        output=head_and_tail("\n".join(run.output for run in runs), OUTPUT_LIMIT),
        reports=(Report(reports[0].runner, tuple(results.elements()), unfinished),) if reports else (),
        traces=tuple(trace for run in runs for trace in run.traces),
    )
