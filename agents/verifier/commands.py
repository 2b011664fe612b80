"""Runs shell checks, once for each tree, and decides whether they passed."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from agents.verifier.baseline import Baseline, BaselineCommand, hidden_by_red_tests, tally
from agents.verifier.change import TreeChange
from agents.verifier.findings import Findings
from agents.verifier.pairing import pair
from agents.verifier.results import COLLECTION, REFERENCE, Address, Result
from agents.verifier.runs import Job, Run, execute
from agents.verifier.text import head_and_tail
from core import shell
from core.listing import counted
from core.steps import Checked, Record
from core.tasks import SharedResults
from core.trees import Trees, read
from core.verdict import Finding, Tally
from sandbox.api import Sandbox

_CACHE_BYTES = 64_000_000
_SLOWDOWN_ALLOWED = 3


@dataclass(frozen=True)
class Judged:
    run: Run
    found: Findings
    tally: Tally
    failed: list[Result]  # the tests that fail and are not forgiven


class Commands:
    def __init__(self, sandbox: Sandbox, trees: Trees, redact: Callable[[str], str], timeout: float) -> None:
        self._sandbox, self._trees, self._redact, self._timeout = sandbox, trees, redact, timeout
        self._runs: SharedResults[Run] = SharedResults(
            _CACHE_BYTES, lambda run: None if run.limited else 1000 + len(run.output) + 100 * len(run.results)
        )
        self.flaky: set[str] = set()

    async def run(self, job: Job, baseline: Baseline | None, timeout: float = 0) -> tuple[Run, bool]:
        """The run, and whether it came from the cache."""
        known = baseline.known(job.script) if baseline else None
        if known and baseline and job == self.job(baseline.tree, job.script, baseline):
            return known.run, True
        limit = timeout or max(self._timeout, _SLOWDOWN_ALLOWED * known.seconds if known else 0)
        return await self._runs.get(job, lambda: execute(self._sandbox, job, limit, self._redact))

    def job(self, tree: str, script: str, baseline: Baseline | None) -> Job:
        if baseline and (known := baseline.known(script)):
            return Job(tree, script, known.lenient, known.gathered)
        return Job(tree, script, gather=bool(baseline and any(known.gathered for known in baseline.commands)))

    def record(
        self, record: Record, job: Job, run: Run, cached: bool, passed: bool, heading: str = ""
    ) -> None:
        output = self._redact(f"{heading}\n{run.output}" if heading else run.output)
        command = self._redact(head_and_tail(job.script, 4000))
        record(Checked(command, job.tree, passed, output, run.exit_code, run.seconds, cached, run.node))

    async def judge(
        self, tree: str, script: str, baseline: Baseline | None, record: Record, *, final: bool = False
    ) -> Judged:
        judged = await self._judge(tree, script, baseline, record)
        forgave = judged.run.failed and not judged.found.refused
        if forgave and final and baseline and await self.aims_at_red_tests(script, baseline, record):
            return await self._judge(tree, script, baseline, record, forgive=False)
        return judged

    async def aims_at_red_tests(self, script: str, baseline: Baseline, record: Record) -> bool:
        """A `done` check that picks out tests, and fails on the base only for red ones, wants them green."""
        if baseline.known(script):
            return False
        base = await self._judge(baseline.tree, script, baseline, record)
        picks_out = len(base.run.results) < len(baseline.results)
        return bool(picks_out and base.run.exit_code and not base.found.refused)

    async def _judge(
        self, tree: str, script: str, baseline: Baseline | None, record: Record, forgive: bool = True
    ) -> Judged:
        job = self.job(tree, script, baseline)
        first = await self._attempt(job, baseline, record, forgive, set())
        if not baseline or not _may_be_flaky(first, baseline):
            return first
        passed_once = {result.id for result in first.run.results} - {result.id for result in first.run.failed}
        second = await self._attempt(replace(job, retry=True), baseline, record, forgive, passed_once)
        if not second.found.refused:
            flaky = {result.id for result in (*first.failed, *second.run.failed)} - baseline.red.keys()
            self.flaky |= flaky
            second.found.extend(map(flaky_note, sorted(flaky)))
        return second

    async def _attempt(
        self, job: Job, baseline: Baseline | None, record: Record, forgive: bool, passed_once: set[str]
    ) -> Judged:
        run, cached = await self.run(job, baseline)
        known = baseline.known(job.script) if baseline else None
        failed = [result for result in run.failed if result.id not in passed_once]
        if failed and baseline and forgive:
            failed = await asyncio.to_thread(self._not_already_red, failed, run, job.tree, baseline)
        if not known and not run.exit_code and re.search(r"(^|\s)(!|if)\s|\|\||\$\?", job.script):
            failed = []  # the check itself says what a failing test means
        problem = _problem(run, known, failed)
        if not problem and run.exit_code and not self._red_tests_explain(job, run, known):
            if run.failed and run.probed and not job.lenient:
                self.record(
                    record, job, run, cached, False, "Running again, to get past the tests that were red."
                )
                return await self._attempt(replace(job, lenient=True), baseline, record, forgive, passed_once)
            problem = f"exits {run.exit_code}"
        found = Findings()
        heading = f"`{head_and_tail(job.script, 300)}` {problem}" if problem else ""
        if problem and failed:
            found.refuse_each("test", heading, {result.id: result.id for result in failed}, run.output)
        elif problem:
            found.refuse("command", job.script, heading, run.output)
        self.record(record, job, run, cached, not problem, heading)
        return Judged(run, found, tally(known.command if known else job.script, run), failed)

    def _red_tests_explain(self, job: Job, run: Run, known: BaselineCommand | None) -> bool:
        if not run.failed or job.lenient:
            return False
        if known and known.exit_code:
            return not run.probed or run.exit_code == known.exit_code
        if run.probed:
            return shell.ends_with_runner(job.script)
        return not hidden_by_red_tests(job.script, run, read(self._trees, job.tree, "package.json"))

    def _not_already_red(self, failed: list[Result], run: Run, tree: str, baseline: Baseline) -> list[Result]:
        known = baseline.red.copy()
        ran = {result.id for result in run.results}
        if known.keys() - ran and any(result.id not in baseline.ids for result in failed):
            gone = list(dict.fromkeys(result for result in baseline.results if result.id not in ran))
            new = [result for result in run.results if result.id not in baseline.ids]
            for was, now in pair(gone, new, TreeChange(self._trees, baseline.tree, tree)).pairs:
                if Address.of(was.id).case == Address.of(now.id).case:
                    known[now.id] += known[was.id] if was.status == "failed" else 0
        left = []
        for result in failed:
            known[result.id] -= 1
            if known[result.id] < 0:
                left.append(result)
        return left


def flaky_note(test: str) -> Finding:
    text = f"{test} is flaky: it failed once and passed once on the same files"
    return Finding("flaky", test, "note", text, weakens=True)


def _problem(run: Run, known: BaselineCommand | None, failed: list[Result]) -> str:
    if run.fault:
        return f"fails: {run.fault}"
    if failed:
        return f"exits {run.exit_code}, with {counted(len(failed), 'failing test')}:"
    if known and known.reports and not run.reports:
        return f"exits {run.exit_code} and leaves no test report, though the baseline had one"
    if run.unfinished and (known or run.exit_code or (run.probed and not run.failed)):
        return f"exits {run.exit_code}, but its test report is incomplete: {run.unfinished}"
    return ""


def _may_be_flaky(judged: Judged, baseline: Baseline) -> bool:
    return (
        bool(judged.failed)
        and not judged.run.fault
        and all(r.cause not in (REFERENCE, COLLECTION) and baseline.passed(r.id) for r in judged.failed)
    )
