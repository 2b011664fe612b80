"""The one place that can say "done"."""

import hashlib
from dataclasses import dataclass, replace

from agents.verifier.brief import CheckBrief, PlannedWork
from core.errors import NeedsPerson
from core.examination import REGRESSION
from core.results import TestId
from core.tasks import in_background
from core.verdict import Hold
from supervisor.engine.landing.examination import Examinations, regressions_of
from supervisor.engine.landing.holds import approved_files, bind
from supervisor.engine.landing.mending import mending_of_regressions, mending_of_tests
from supervisor.engine.landing.stack_tests import StackTests
from supervisor.engine.landing.whole_runs import WholeRuns
from supervisor.engine.people import People
from supervisor.engine.verification import Verification
from supervisor.git.store import Store
from supervisor.journal.events import GateJudged, MendingStarted
from supervisor.journal.writer import Journal


class Passed:
    pass


class SentBack:
    """Coders have been given what is wrong."""


@dataclass(frozen=True)
class Objection:
    reason: str


@dataclass(frozen=True)
class FinalGate:
    journal: Journal
    store: Store
    verification: Verification
    whole_runs: WholeRuns
    stack_tests: StackTests
    examinations: Examinations
    people: People
    most_mendings: int

    async def decide(self) -> Passed | SentBack | Objection:
        """Raises NeedsPerson while holds wait for their word."""
        run = self.journal.run
        if any(ask.kind == "hold" for ask in run.asks):
            raise NeedsPerson
        if run.denial:
            listed = _listed(run.denial.holds)
            return Objection(
                f"The user did not accept these, so they must be put right:\n{listed}\n{run.denial.feedback}".rstrip()
            )
        if run.passed_tip != run.tip:
            judged, failed_tests = await self._judge()
            self.journal.append(judged)
            if failed_tests and run.partly_tested and self._may_mend():
                culprits = await self.stack_tests.landed_culprits(failed_tests)
                self.journal.append(
                    MendingStarted([mending_of_tests(self.journal.state, culprits, judged.verdict.output)])
                )
                return SentBack()
            if not judged.verdict.passed:
                return Objection(f"The final gate failed.\n{judged.verdict.output}")
        regressions = [hold for hold in run.open_holds if hold.finding.kind == REGRESSION]
        if regressions and run.options.check_only:
            return Objection(f"It changes behaviour:\n{_listed(regressions)}")
        examination = self.examinations.latest() if regressions else None
        if examination and self._may_mend():
            self.journal.append(MendingStarted([mending_of_regressions(self.journal.state, examination)]))
            return SentBack()
        if run.open_holds:
            self._ask(run.open_holds)
        return Passed()

    def _may_mend(self) -> bool:
        run = self.journal.run
        return run.tip not in run.mended_tips and len(run.mended_tips) < self.most_mendings

    async def _judge(self) -> tuple[GateJudged, list[TestId]]:
        """With the failing tests, if they are all that is wrong."""
        state, brief = self.journal.state, await self.whole_runs.as_whole_run(self._brief())
        account = await self.whole_runs.account(brief.tree)
        async with in_background(self.examinations.examine(account)) as examining:
            judgement = await self.verification.judge(brief, "final gate")
            verdict = judgement.verdict
            if verdict.passed:
                verdict = replace(
                    verdict, findings=verdict.findings + regressions_of(await examining, "hold")
                )
        holds = bind(state, self.store, brief.tree, verdict.holds)
        account = await self.whole_runs.account_with_ran(brief.tree, judgement)
        return GateJudged(state.run.tip, verdict, holds, account), judgement.failed_tests

    def _brief(self) -> CheckBrief:
        run, terms = self.journal.run, self.journal.run.agreed
        checks = [*terms.verify, *terms.done]
        return CheckBrief(
            stage="final",
            tree=self.store.tree_of(run.tip),
            since=self.store.tree_of(run.base),
            checks=checks,
            test_changes=terms.test_changes,
            plan_checks=checks,
            approved=lambda: approved_files(self.journal.state),
            terms=terms,
            planned=self._planned_work(),
        )

    def _planned_work(self) -> list[PlannedWork]:
        state, store = self.journal.state, self.store
        awaited = {name for s in state.subtasks.values() if s.status != "dropped" for name in s.after}
        found = []
        for subtask in sorted(state.subtasks.values(), key=lambda subtask: subtask.landed_at):
            never_started_batch = subtask.status == "dropped" and subtask.parent and not subtask.attempts
            if subtask.undone or subtask.mends or subtask.inherited or never_started_batch:
                continue
            work = PlannedWork(
                subtask.spec, subtask.first_spec, subtask.status == "dropped", subtask.status == "unchanged"
            )
            if subtask.commit:
                before, after = store.tree_of(store.parent_of(subtask.commit)), store.tree_of(subtask.commit)
                work = replace(
                    work,
                    is_awaited=not awaited.isdisjoint([subtask.id, subtask.parent]),
                    before=before,
                    after=after,
                    changed=subtask.changed,
                )
            found.append(work)
        return found

    def _ask(self, holds: list[Hold]) -> None:
        state = self.journal.state
        causes = [state.subtasks[name] for name in dict.fromkeys(hold.subtask for hold in holds) if name]
        reasons = "".join(f"\n{subtask.id} said: {subtask.summary}" for subtask in causes if subtask.summary)
        digests = " ".join(hold.digest for hold in holds)
        key = hashlib.sha256(f"{state.run.tip} {digests}".encode()).hexdigest()[:6]
        text = f"Every check passes, but these need your word:\n{_listed(holds)}{reasons}"
        self.people.ask(f"hold-{key}", "hold", text, holds=holds)


def _listed(holds: list[Hold]) -> str:
    findings = [hold.finding for hold in holds]
    headings = dict.fromkeys(finding.heading for finding in findings)
    lines = []
    for heading in sorted(headings, key=bool):
        if heading:
            lines.append(heading)
        lines += [f"- {each.text}" for each in findings if each.heading == heading]
    return "\n".join(lines)
