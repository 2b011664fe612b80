"""The verifier: no model, only a tree and checks."""

import asyncio
import time
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from agents.guard.secrets import Redactor
from agents.verifier.before import BeforeTheChange
from agents.verifier.brief import CheckBrief
from agents.verifier.change import TreeChange
from agents.verifier.checks.absent import check_absent, existing
from agents.verifier.checks.protocol import Case, Rule
from agents.verifier.commands import Commands
from agents.verifier.findings import Findings
from agents.verifier.judgement import Judged
from agents.verifier.steps import as_step, recorded
from agents.verifier.suites import SLOWDOWN_ALLOWED, can_select
from core import shell
from core.baseline import Baseline, Selection
from core.plan import Absent, describe
from core.results import CheckRun, TestId
from core.steps import Checked, Record
from core.tasks import in_background, together
from core.trees import Change, Trees
from core.verdict import Tally, Verdict
from sandbox.api import Project, Sandbox


@dataclass(frozen=True)
class Judgement:
    """A verdict, with the run of each command behind it."""

    verdict: Verdict
    runs: Mapping[str, Judged]

    @property
    def failed_tests(self) -> list[TestId]:
        """Empty unless failing tests are all that is wrong."""
        failed = [result.test for one in self.runs.values() for result in one.failed]
        only_tests = all(finding.kind == "test" for finding in self.verdict.refusals)
        return list(dict.fromkeys(failed)) if only_tests else []

    @property
    def passing_files(self) -> frozenset[str]:
        """Those whose tests were all seen to run, with none failing."""
        finished = [one.run for one in self.runs.values() if not one.run.unfinished and not one.run.fault]
        ran = {result.test.file for run in finished for result in run.results}
        return frozenset(ran - {result.test.file for one in self.runs.values() for result in one.failed})


class Verifier:
    def __init__(
        self, sandbox: Sandbox, trees: Trees, redactor: Redactor, project: Project, timeout: float
    ) -> None:
        self.baseline: Baseline | None = None
        self._sandbox, self._trees, self._redactor, self._project = sandbox, trees, redactor, project
        self.commands = Commands(sandbox, trees, redactor.redact, timeout)
        self._timeout = timeout
        self._cleared: set[Change] = set()
        self.before = BeforeTheChange(self.commands, trees, redactor.redact, project.denied)

    @cached_property
    def _rules(self) -> list[Rule]:
        # Imported late, so that they load while the first model is thinking.
        from agents.verifier.checks.registry import RULES

        return [make() for make in RULES]

    async def judge(self, brief: CheckBrief, record: Record) -> Judgement:
        passed_runs: asyncio.Future[Mapping[str, CheckRun]] = asyncio.get_running_loop().create_future()
        case = self._case(brief, record, passed_runs)
        rules = [rule for rule in self._rules if brief.stage in rule.stages]
        found = await self._without_commands(case, [rule for rule in rules if not rule.needs_runs])
        if brief.stage == "subtask" and not found:
            self._cleared.update(case.change.files)
        searched = await self._search(case)
        found += [finding for findings in searched.values() for finding in findings]
        if found.refused:
            failed = [name for name, findings in searched.items() if findings.refused]
            return Judgement(self._verdict(found, [], failed), {})
        beside = together(self._apply(rule, case) for rule in rules if rule.needs_runs)
        async with in_background(beside) as later:
            judged = await self._run_commands(case)
            found += [finding for one in judged.values() for finding in one.found]
            if not found.refused:
                passed_runs.set_result({script: one.run for script, one in judged.items()})
                found += [finding for findings in await later for finding in findings]
        return self._judgement(found, judged)

    async def run_tests(self, tree: str, selection: Selection, record: Record) -> Judgement:
        """Only these of the baseline's tests, once, and no built-in check."""
        scripts = (
            [suite.script for suite in self.baseline.suites if can_select(suite)] if self.baseline else []
        )
        judged = await together(
            self.commands.judge(tree, script, self.baseline, record, selection=selection, retry=False)
            for script in scripts
        )
        found = Findings(finding for one in judged for finding in one.found)
        return self._judgement(found, dict(zip(scripts, judged, strict=True)))

    async def run_ahead(self, brief: CheckBrief, timeout: float) -> None:
        """Runs the commands before there is a baseline to judge them by, so that their runs are in the cache."""
        scripts = [shell.with_files(check, ["."]) for check in brief.checks if isinstance(check, str)]
        jobs = [
            replace(self.commands.job(brief.tree, script, None), tracing=brief.tracing) for script in scripts
        ]
        await together(self.commands.run(job, None, timeout) for job in jobs)

    def patience(self, baseline: Baseline) -> float:
        """How long a run of the baseline's commands may take."""
        return max(self._timeout, SLOWDOWN_ALLOWED * baseline.seconds)

    def _judgement(self, found: Findings, judged: Mapping[str, Judged]) -> Judgement:
        failed = [one.tally.command for one in judged.values() if one.found.refused]
        return Judgement(self._verdict(found, [one.tally for one in judged.values()], failed), judged)

    async def check_statically(self, since: str, tree: str) -> Verdict:
        """The checks that run no test, on a change that is only being tried."""
        brief = CheckBrief("final", tree, since, [])
        case = self._case(brief, lambda step: None, asyncio.get_running_loop().create_future())
        rules = [rule for rule in self._rules if "final" in rule.stages and not rule.needs_runs]
        return self._verdict(await self._without_commands(case, rules), [], [])

    def _case(self, brief: CheckBrief, record: Record, runs: Awaitable[Mapping[str, CheckRun]]) -> Case:
        change = whole = TreeChange(self._trees, brief.since, brief.tree)
        if self.baseline:
            whole = TreeChange(self._trees, self.baseline.tree, brief.tree, self.baseline.test_files)
        return Case(
            brief=brief,
            change=change,
            whole=whole,
            baseline=self.baseline,
            project=self._project,
            sandbox=self._sandbox,
            commands=self.commands,
            redactor=self._redactor,
            record=record,
            cleared=self._cleared,
            runs=lambda: asyncio.shield(runs),
        )

    async def _without_commands(self, case: Case, rules: list[Rule]) -> Findings:
        """Those that find nothing share one step of the transcript."""
        started, found, quiet = time.monotonic(), Findings(), []
        for rule in rules:
            rule_started = time.monotonic()
            findings = Findings(await rule.find(case))
            if findings:
                found += findings
                case.record(
                    as_step(rule.title, case.brief.tree, findings, rule_started, self._redactor.redact)
                )
            else:
                quiet.append(rule.title)
        case.record(
            Checked(
                "built-in checks", case.brief.tree, True, "\n".join(quiet), seconds=time.monotonic() - started
            )
        )
        return found

    async def _search(self, case: Case) -> dict[str, Findings]:
        found = {}
        for check in case.brief.checks:
            if isinstance(check, Absent):
                search = asyncio.to_thread(check_absent, check, case.change, case.brief.files, case.denied)
                title, redact = describe(check), self._redactor.redact
                found[title] = await recorded(title, case.brief.tree, search, case.record, redact)
        return found

    async def _apply(self, rule: Rule, case: Case) -> Findings:
        return await recorded(
            rule.title, case.brief.tree, rule.find(case), case.record, self._redactor.redact
        )

    async def _run_commands(self, case: Case) -> dict[str, Judged]:
        brief = case.brief
        commands = [check for check in brief.checks if isinstance(check, str)]
        files = ["."]
        if brief.files and any("{files}" in command for command in commands):
            files = list(await asyncio.to_thread(existing, case.change, brief.files))
            if not files:
                # Its files are all deleted, and a tool that is given none would take the whole tree, or fail.
                commands = [command for command in commands if "{files}" not in command]
        scripts = list(dict.fromkeys(shell.with_files(command, files) for command in commands))
        judged = await together(self._run_command(case, script) for script in scripts)
        return dict(zip(scripts, judged, strict=True))

    async def _run_command(self, case: Case, script: str) -> Judged:
        brief = case.brief
        is_suite = case.baseline is not None and case.baseline.suite(script) is not None
        return await self.commands.judge(
            brief.tree,
            script,
            case.baseline,
            case.record,
            final=brief.stage == "final",
            selection=brief.selection,
            retry=brief.retry,
            shards=brief.shards,
            tracing=brief.tracing if is_suite else (),
        )

    def _verdict(self, found: Findings, tallies: list[Tally], failed: list[str]) -> Verdict:
        redact = self._redactor.redact
        findings = [
            replace(
                f,
                place=redact(f.place),
                text=redact(f.text),
                heading=redact(f.heading),
                witness=redact(f.witness),
            )
            for f in dict.fromkeys(found)
        ]
        return Verdict(
            findings,
            [replace(tally, command=redact(tally.command)) for tally in tallies],
            [*map(redact, failed)],
        )
