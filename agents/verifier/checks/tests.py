"""The tests must be as strong as the baseline's."""

import asyncio

from agents.verifier.baseline import BaselineCommand
from agents.verifier.bent import hold_bent_tests, tree_with_base_tests
from agents.verifier.brief import Stage
from agents.verifier.checks.protocol import Case
from agents.verifier.comparison import Comparison
from agents.verifier.declared import Declared
from agents.verifier.runs import Job, Run
from core.tasks import in_background, together
from core.verdict import Finding


class TestsAreAsStrong:
    title = "the tests are as strong as the baseline's"
    stages: tuple[Stage, ...] = ("landing", "final")
    needs_runs = True

    async def find(self, case: Case) -> list[Finding]:
        if not case.baseline:
            return []
        known = [command for command in case.baseline.commands if command.command in case.brief.checks]
        # Started now, so that a change which edits tests waits for one run of the suite and not two.
        async with in_background(_run_base_tests(case, known)) as base_tests:
            runs = await case.runs()
            before = [result for command in known for result in command.run.results]
            after = [result for command in known for result in runs[command.script].results]
            declared = Declared(case.brief.test_changes)
            comparison = await asyncio.to_thread(Comparison, before, after, case.whole, declared)
            found = await asyncio.to_thread(comparison.judge)
            for job, run, cached in () if found.refused else await base_tests:
                earlier = len(found)
                await asyncio.to_thread(hold_bent_tests, comparison, job.script, run, case.commands.flaky)
                heading = "The base's tests on the new source. Only failed assertions count."
                case.commands.record(case.record, job, run, cached, earlier == len(found), heading)
        return found


async def _run_base_tests(case: Case, known: list[BaselineCommand]) -> list[tuple[Job, Run, bool]]:
    mixed = await asyncio.to_thread(tree_with_base_tests, case.whole) if known else None
    if not mixed:
        return []

    async def run(command: BaselineCommand) -> tuple[Job, Run, bool]:
        job = Job(mixed, command.script, lenient=True, gather=command.gathered)
        return job, *await case.commands.run(job, case.baseline)

    return await together(map(run, [command for command in known if command.reports] or known))
