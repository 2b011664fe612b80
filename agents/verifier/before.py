"""Running a plan's checks on the code as it stands: the baseline of `verify`, and a trial of `done`."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from agents.verifier.baseline import BadBaseline, too_red, unexpected, unfit
from agents.verifier.change import TreeChange
from agents.verifier.checks.absent import UNUSABLE, check_absent, matching
from agents.verifier.commands import Commands
from agents.verifier.findings import Findings
from agents.verifier.red_steps import (
    asks_to_stop_early,
    hidden_by_red_tests,
    is_one_runner,
    step_after_runner,
)
from agents.verifier.runners.registry import runners_of
from agents.verifier.runs import Job
from agents.verifier.steps import recorded
from core import shell
from core.baseline import Baseline, Suite
from core.globs import Globs
from core.plan import Absent, Check, describe
from core.results import LOAD, CheckRun
from core.steps import Record
from core.tasks import together
from core.trees import Trees, read
from core.verdict import in_words

_CANNOT_RUN = re.compile(
    r"(?m)^\S+: (eval: )?(line )?\d+: (eval: )?"
    r"([Ss]yntax error|unexpected EOF|[\w.-]+: (command )?not found).*"
    r"|^[ef]?grep: (Unmatched|Invalid|invalid|unrecognized|Trailing).*|^.*regex parse error"
)


@dataclass(frozen=True)
class Expectations:
    """How a baseline is to be taken."""

    timeout: float
    known_failures: Sequence[str] = ()
    # From what a failed command said to what the user can change, where the sandbox is the cause.
    advise: Callable[[str], list[str]] = lambda said: []


class BeforeTheChange:
    def __init__(self, commands: Commands, trees: Trees, redact: Callable[[str], str], denied: Globs) -> None:
        self._commands, self._trees, self._redact, self._denied = commands, trees, redact, denied

    async def take_baseline(
        self, tree: str, checks: Sequence[Check], record: Record, expected: Expectations
    ) -> Baseline:
        for check in checks:
            if isinstance(check, Absent):
                found = await self._absent(check, tree, record)
                if found.refused:
                    cause = "it already fails. A check that only the change makes pass belongs in `done`."
                    cause = "it cannot work." if _unusable(found) else cause
                    raise BadBaseline(self._redact(describe(check)), cause, self._redact(in_words(found)))
        commands = dict.fromkeys(check for check in checks if isinstance(check, str))
        taken = await together(self._suite(tree, command, expected, record) for command in commands)
        return Baseline(tree, tuple(taken))

    async def fails_before(self, baseline: Baseline, checks: Sequence[Check], record: Record) -> list[str]:
        """A fault for each `done` check that could not tell a finished change from none."""
        faults = await together(self._fault_of_done(baseline, check, record) for check in checks)
        return [
            self._redact(f"the `done` check `{describe(check)}` {fault}")
            for check, fault in zip(checks, faults, strict=True)
            if fault
        ]

    async def _suite(self, tree: str, command: str, expected: Expectations, record: Record) -> Suite:
        timeout, known_failures = expected.timeout, expected.known_failures
        job = Job(tree, shell.with_files(command, ["."]), gather=True)
        run, cached = await self._commands.run(job, None, timeout)
        if self._must_go_on(job, run, known_failures):
            self._commands.record(record, job, run, cached, False)
            job = replace(job, lenient=True)
            run, cached = await self._commands.run(job, None, timeout)
        cause = unfit(run, known_failures)
        redness = None if cause else too_red(run, known_failures)
        cause = cause or redness or self._hidden(job, run)
        self._commands.record(record, job, run, cached, not cause)
        advice = await asyncio.to_thread(_advice, run, expected.advise) if cause or run.failed else []
        if cause:
            raise BadBaseline(
                self._redact(command), self._redact(cause), "" if redness else run.output, advice
            )
        return Suite(command, _for_keeping(run), job.lenient, tuple(advice))

    def _must_go_on(self, job: Job, run: CheckRun, known_failures: Sequence[str]) -> bool:
        """Whether red tests may be hiding others, and the runners can be made to get past them."""
        if not run.failed or run.fault or not runners_of(run):
            return False
        if any(result.cause == LOAD for result in unexpected(run.failed, known_failures)):
            return False
        reading = partial(read, self._trees, job.tree)
        if run.unfinished:
            return not asks_to_stop_early(job.script, reading)
        return not is_one_runner(job.script, reading) and not step_after_runner(job.script, reading)

    def _hidden(self, job: Job, run: CheckRun) -> str | None:
        if not run.exit_code:
            return None
        if job.lenient:
            return f"it exits {run.exit_code} even apart from its failing tests. Make the other steps pass."
        reading = partial(read, self._trees, job.tree)
        if runners_of(run) and is_one_runner(job.script, reading):
            return None
        hidden = hidden_by_red_tests(job.script, reading)
        return hidden and (
            f"{run.failed[0].id} already fails, so {hidden}, which would hide later failures. "
            "Fix the test, or give the test runner and each later step as separate commands."
        )

    async def _fault_of_done(self, baseline: Baseline, check: Check, record: Record) -> str | None:
        tree = baseline.tree
        passes = "already passes before any change, so it cannot show that the work is done"
        if isinstance(check, Absent):
            found = await self._absent(check, tree, record)
            if _unusable(found):
                return f"cannot work: {_unusable(found)}"
            return await asyncio.to_thread(self._mistaken_glob, tree, check) if found.refused else passes
        script = shell.with_files(check, ["."])
        judged = await self._commands.judge(tree, script, baseline, record)
        if not judged.found.refused:
            return None if await self._commands.aims_at_red_tests(script, baseline, record) else passes
        if judged.run.limited:
            return f"does not end: {judged.run.fault}"
        broken = _CANNOT_RUN.search(judged.run.output)
        return f"cannot run, whatever the change: {broken[0]}" if broken else None

    def _mistaken_glob(self, tree: str, check: Absent) -> str | None:
        """A glob that matches nothing may name files to come, unless it looks like a slip."""
        for pattern in check.within:
            if matching(self._trees, tree, pattern):
                continue
            if re.search(r"\|", pattern) or ("," in pattern and "{" not in pattern):
                return f"has the glob {pattern}, which matches nothing; give a list of globs"
            deeper = () if check.within[1:] else matching(self._trees, tree, f"*/**/{pattern}")
            if deeper:
                return f"has {pattern}, which matches nothing; start at the root, as in {min(deeper)}"
        return None

    async def _absent(self, check: Absent, tree: str, record: Record) -> Findings:
        search = asyncio.to_thread(check_absent, check, TreeChange(self._trees, tree, tree), (), self._denied)
        return await recorded(describe(check), tree, search, record, self._redact)


def _unusable(found: Findings) -> str:
    return next((finding.text for finding in found if finding.kind == UNUSABLE), "")


def _advice(run: CheckRun, advise: Callable[[str], list[str]]) -> list[str]:
    """From what the failures and skips said. The log also holds what passing tests printed, so it comes second."""
    said = dict.fromkeys(f"{result.message}\n{result.trace}" for result in run.results if result.message)
    return advise("\n".join([run.fault, *said])) or advise(run.output)


def _for_keeping(run: CheckRun) -> CheckRun:
    """Without the log and the traces, which the transcript has."""
    reports = tuple(
        replace(
            report, results=tuple(replace(each, trace="") if each.trace else each for each in report.results)
        )
        for report in run.reports
    )
    return replace(run, output="As in the baseline.", reports=reports, node="")
