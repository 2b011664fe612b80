"""Running a plan's checks on the code as it stands: the baseline of `verify`, and a trial of `done`."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from agents.verifier.baseline import BadBaseline, Baseline, BaselineCommand, hidden_by_red_tests, unfit
from agents.verifier.change import TreeChange
from agents.verifier.checks.absent import check_absent, matching
from agents.verifier.commands import Commands
from agents.verifier.findings import Findings
from agents.verifier.runs import Job
from agents.verifier.steps import recorded
from core import shell
from core.globs import Globs
from core.plan import Absent, Check, describe
from core.steps import Record
from core.tasks import together
from core.trees import Trees, read
from core.verdict import in_words

_CANNOT_RUN = re.compile(
    r"(?m)^\S+: (eval: )?(line )?\d+: (eval: )?"
    r"([Ss]yntax error|unexpected EOF|[\w.-]+: (command )?not found).*"
    r"|^[ef]?grep: (Unmatched|Invalid|invalid|unrecognized|Trailing).*|^.*regex parse error"
)


class BeforeTheChange:
    def __init__(self, commands: Commands, trees: Trees, redact: Callable[[str], str], denied: Globs) -> None:
        self._commands, self._trees, self._redact, self._denied = commands, trees, redact, denied

    async def take_baseline(
        self, tree: str, checks: Sequence[Check], record: Record, timeout: float
    ) -> Baseline:
        for check in checks:
            if isinstance(check, Absent):
                found = await self._absent(check, tree, record)
                if found.refused:
                    cause = "it already fails. A check that only the change makes pass belongs in `done`."
                    raise BadBaseline(self._redact(describe(check)), cause, self._redact(in_words(found)))
        commands = dict.fromkeys(check for check in checks if isinstance(check, str))
        taken = await together(self._baseline_of(tree, command, record, timeout) for command in commands)
        return Baseline(tree=tree, commands=taken)

    async def fails_before(self, baseline: Baseline, checks: Sequence[Check], record: Record) -> list[str]:
        """A fault for each `done` check that could not tell a finished change from none."""
        faults = await together(self._fault_of_done(baseline, check, record) for check in checks)
        return [
            self._redact(f"the `done` check `{describe(check)}` {fault}")
            for check, fault in zip(checks, faults, strict=True)
            if fault
        ]

    async def _baseline_of(self, tree: str, command: str, record: Record, timeout: float) -> BaselineCommand:
        job = Job(tree, shell.with_files(command, ["."]), gather=True)
        run, cached = await self._commands.run(job, None, timeout)
        cause = unfit(run)
        if not cause and run.exit_code:
            if hidden := hidden_by_red_tests(job.script, run, read(self._trees, tree, "package.json")):
                cause = (
                    f"{run.failed[0].id} already fails, so {hidden}, which would hide later failures. "
                    "Fix the test, or give the test runner and each later step as separate commands."
                )
            elif run.probed and not shell.ends_with_runner(job.script):
                self._commands.record(record, job, run, cached, False)
                job = replace(job, lenient=True)
                run, cached = await self._commands.run(job, None, timeout)
                other = (
                    f"it exits {run.exit_code} even apart from its failing tests. Make the other steps pass."
                )
                cause = unfit(run) or (other if run.exit_code else None)
        self._commands.record(record, job, run, cached, not cause)
        if cause:
            raise BadBaseline(self._redact(command), self._redact(cause), run.output)
        return BaselineCommand(
            command=command,
            exit_code=run.exit_code,
            seconds=run.seconds,
            reports=run.reports,
            lenient=job.lenient,
            gathered=run.gathered,
            python=run.python,
        )

    async def _fault_of_done(self, baseline: Baseline, check: Check, record: Record) -> str | None:
        tree = baseline.tree
        passes = "already passes before any change, so it cannot show that the work is done"
        if isinstance(check, Absent):
            found = await self._absent(check, tree, record)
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
            if not check.within[1:] and (deeper := matching(self._trees, tree, f"*/**/{pattern}")):
                return f"has {pattern}, which matches nothing; start at the root, as in {min(deeper)}"
        return None

    async def _absent(self, check: Absent, tree: str, record: Record) -> Findings:
        search = asyncio.to_thread(check_absent, check, TreeChange(self._trees, tree, tree), (), self._denied)
        return await recorded(describe(check), tree, search, record, self._redact)
