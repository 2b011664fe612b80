"""The verifier: no model, only a tree and checks."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from agents.verifier.baseline import BadBaseline, Baseline, BaselineCommand, hidden_by_red_tests, unfit
from agents.verifier.bent import hold_bent_tests, tree_with_base_tests
from agents.verifier.change import TreeChange
from agents.verifier.checks.absent import check_absent, existing, matching
from agents.verifier.checks.references import References
from agents.verifier.checks.syntax import SourceChecks
from agents.verifier.commands import Commands, Judged, flaky_note
from agents.verifier.comparison import Comparison
from agents.verifier.declared import Declared
from agents.verifier.findings import Findings
from agents.verifier.runs import OUTPUT_LIMIT, Job, Run
from agents.verifier.text import head_and_tail
from core import shell
from core.globs import Globs
from core.plan import Absent, Check, describe
from core.steps import Checked, Record
from core.tasks import in_background, together
from core.trees import Trees, read
from core.verdict import CheckBrief, Verdict
from sandbox.api import Sandbox

_Ran = tuple[Job, Run, bool]  # and whether it was cached

_CANNOT_RUN = re.compile(
    r"(?m)^\S+: (eval: )?(line )?\d+: (eval: )?"
    r"([Ss]yntax error|unexpected EOF|[\w.-]+: (command )?not found).*"
    r"|^[ef]?grep: (Unmatched|Invalid|invalid|unrecognized|Trailing).*|^.*regex parse error"
)


class Verifier:
    def __init__(
        self, sandbox: Sandbox, trees: Trees, redact: Callable[[str], str], denied: Globs, timeout: float
    ) -> None:
        self.baseline: Baseline | None = None
        self._trees, self._redact, self._denied = trees, redact, denied
        self._commands = Commands(sandbox, trees, redact, timeout)
        self._sources = SourceChecks(sandbox, trees)

    async def take_baseline(
        self, tree: str, checks: Sequence[Check], record: Record, timeout: float
    ) -> Baseline:
        for check in checks:
            if isinstance(check, Absent):
                found = await self._absent(check, TreeChange(self._trees, tree, tree), (), record)
                if found.failures:
                    cause = "it already fails. A check that only the change makes pass belongs in `done`."
                    raise BadBaseline(
                        self._redact(describe(check)), cause, found.verdict(self._redact).output
                    )
        commands = dict.fromkeys(check for check in checks if isinstance(check, str))
        taken = await together(self._baseline_of(tree, command, record, timeout) for command in commands)
        return Baseline(tree=tree, commands=taken)

    async def check(self, brief: CheckBrief, record: Record) -> Verdict:
        change = TreeChange(self._trees, brief.since, brief.tree)
        whole = change
        if self.baseline:
            whole = TreeChange(self._trees, self.baseline.tree, brief.tree, self.baseline.test_files)
        found = await self._built_in_checks(brief, change, whole, record)
        if not found.failures:
            found.add(await self._shell_checks(brief, change, whole, record))
        if brief.stage == "final":
            found.notes += map(flaky_note, sorted(self._commands.flaky))
        return found.verdict(self._redact)

    async def fails_before(self, tree: str, checks: Sequence[Check], record: Record) -> list[str]:
        """A fault for each `done` check that could not tell a finished change from none."""
        faults = await together(self._fault_of_done(tree, check, record) for check in checks)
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

    async def _built_in_checks(
        self, brief: CheckBrief, change: TreeChange, whole: TreeChange, record: Record
    ) -> Findings:
        names = brief.stage != "draft"
        # Under `gate = "end"` names go unchecked until the final gate, so that one looks at everything.
        scope = whole if brief.stage == "final" else change
        sources = self._sources.check(scope, names, self.baseline.python if self.baseline else "")
        title = "changed files parse" + (" and gain no undefined name" if names else "")
        found = await self._recorded(title, brief.tree, sources, record)
        for check in brief.checks:
            if isinstance(check, Absent):
                found.add(await self._absent(check, change, brief.files, record))
        if brief.stage == "final":
            references = asyncio.to_thread(lambda: References(whole, self._denied).check())
            found.add(await self._recorded("nothing refers to what is gone", brief.tree, references, record))
        return found

    async def _shell_checks(
        self, brief: CheckBrief, change: TreeChange, whole: TreeChange, record: Record
    ) -> Findings:
        commands = [check for check in brief.checks if isinstance(check, str)]
        files = ["."]
        if brief.files and any("{files}" in command for command in commands):
            files = list(await asyncio.to_thread(existing, change, brief.files))
        scripts = list(dict.fromkeys(shell.with_files(command, files) for command in commands))
        baseline = self.baseline
        if not baseline or brief.stage not in ("landing", "final"):
            return (await self._judge_all(brief, scripts, record))[0]
        known = [command for command in baseline.commands if command.script in scripts]
        # Started now, so that a change which edits tests waits for one run of the suite and not two.
        async with in_background(self._run_base_tests(known, whole)) as base_tests:
            found, runs = await self._judge_all(brief, scripts, record)
            if not found.failures:
                before = [result for command in known for result in command.run.results]
                after = [result for command in known for result in runs[command.script].results]
                declared = Declared(brief.test_changes)
                comparison = await asyncio.to_thread(Comparison, before, after, whole, declared)
                compared = self._compare(comparison, base_tests, record)
                title = "the tests are as strong as the baseline's"
                found.add(await self._recorded(title, brief.tree, compared, record))
        return found

    async def _judge_all(
        self, brief: CheckBrief, scripts: list[str], record: Record
    ) -> tuple[Findings, dict[str, Run]]:
        judged = await together(self._judge(brief, script, record) for script in scripts)
        found = Findings()
        for one in judged:
            found.add(one.found)
        return found, {script: one.run for script, one in zip(scripts, judged, strict=True)}

    async def _judge(self, brief: CheckBrief, script: str, record: Record) -> Judged:
        judged = await self._commands.judge(brief.tree, script, self.baseline, record)
        forgave = judged.run.failed and not judged.found.failures
        if forgave and brief.stage == "final" and await self._aims_at_red_tests(script, record):
            return await self._commands.judge(brief.tree, script, self.baseline, record, forgive=False)
        return judged

    async def _aims_at_red_tests(self, script: str, record: Record) -> bool:
        """A `done` check that picks out tests, and fails on the base only for red ones, wants them green."""
        if not self.baseline or self.baseline.known(script):
            return False
        base = await self._commands.judge(self.baseline.tree, script, self.baseline, record)
        picks_out = len(base.run.results) < len(self.baseline.results)
        return bool(picks_out and base.run.exit_code and not base.found.failures)

    async def _run_base_tests(self, known: list[BaselineCommand], whole: TreeChange) -> list[_Ran]:
        mixed = await asyncio.to_thread(tree_with_base_tests, whole) if known else None
        if not mixed:
            return []

        async def run(command: BaselineCommand) -> _Ran:
            job = Job(mixed, command.script, lenient=True, gather=command.gathered)
            return job, *await self._commands.run(job, self.baseline)

        return await together(map(run, [command for command in known if command.reports] or known))

    async def _compare(
        self, comparison: Comparison, base_tests: Awaitable[list[_Ran]], record: Record
    ) -> Findings:
        found = await asyncio.to_thread(comparison.judge)
        for job, run, cached in () if found.failures else await base_tests:
            holds = len(found.holds)
            await asyncio.to_thread(hold_bent_tests, comparison, job.script, run, self._commands.flaky)
            heading = "The base's tests on the new source. Only failed assertions count."
            self._commands.record(record, job, run, cached, holds == len(found.holds), heading)
        return found

    async def _fault_of_done(self, tree: str, check: Check, record: Record) -> str | None:
        passes = "already passes before any change, so it cannot show that the work is done"
        if isinstance(check, Absent):
            found = await self._absent(check, TreeChange(self._trees, tree, tree), (), record)
            return await asyncio.to_thread(self._mistaken_glob, tree, check) if found.failures else passes
        script = shell.with_files(check, ["."])
        judged = await self._commands.judge(tree, script, self.baseline, record)
        if not judged.found.failures:
            return None if await self._aims_at_red_tests(script, record) else passes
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

    async def _absent(
        self, check: Absent, change: TreeChange, files: Sequence[str], record: Record
    ) -> Findings:
        search = asyncio.to_thread(check_absent, check, change, files, self._denied)
        return await self._recorded(describe(check), change.new, search, record)

    async def _recorded(self, title: str, tree: str, check: Awaitable[Findings], record: Record) -> Findings:
        started = time.monotonic()
        found = await check
        output = "\n".join([*found.output, *(f"Held: {text}" for text in found.holds.values()), *found.notes])
        output = head_and_tail(self._redact(output), OUTPUT_LIMIT)
        record(
            Checked(self._redact(title), tree, not found.failures, output, seconds=time.monotonic() - started)
        )
        return found
