"""Asking the planner for a plan."""

from dataclasses import dataclass, replace

from agents.codemap.codemap import CodeMap
from agents.planner.planner import Planner, PlannerBrief, PlanReview
from agents.runtime.collaborators import Failed
from core.errors import RunFailed
from core.plan import Plan, Terms, describe
from sandbox.api import Project, Sandbox
from sandbox.locking.relock import Relocked, relock
from supervisor.config import RepositorySettings
from supervisor.engine.planning.history import history
from supervisor.engine.planning.review import PlanReviewer
from supervisor.engine.roles import Roles
from supervisor.engine.verification import Verification
from supervisor.git.store import Store
from supervisor.journal.events import PlanningFailed, PlanProposed
from supervisor.journal.writer import Journal
from supervisor.plans.outline import terms_in_words
from supervisor.plans.terms import completed, given_verify, inheriting

_NO_TEST_COMMAND = (
    "No test command was given. Put the one that this repository uses in `verify`; it is tried at once."
)
_FROZEN = "These are frozen. Leave verify, done and test_changes out; changing them needs the user's consent."


@dataclass(frozen=True)
class Drafting:
    journal: Journal
    store: Store
    sandbox: Sandbox
    project: Project
    roles: Roles
    codemap: CodeMap
    reviewer: PlanReviewer
    verification: Verification
    settings: RepositorySettings
    conventions: str

    async def draft(self) -> None:
        run = self.journal.run
        settled = run.terms or Terms(
            verify=given_verify(run.options, self.settings), known_failures=self.settings.known_failures
        )
        checks = await self._checks_in_words(settled)
        brief = PlannerBrief(
            run.goal, run.tip, self.store.tree_of(run.tip), checks, self.conventions, history(self.journal)
        )
        session = self.sandbox.session()
        static_checks = self.verification.verifier.check_statically
        try:
            planner = Planner(
                self.roles.planner(session), self.codemap, self._review, static_checks, self._relocked
            )
            outcome = await self.verification.baselines.beside(settled, planner.attempt(brief))
        finally:
            await session.close()
        if isinstance(outcome, Failed):
            # An unfit baseline is the truer cause, and a fit one serves the next try.
            await self.verification.baselines.of(settled)
            cause = f"\n\nIt was asked because: {run.planning.reason}" if run.planning and run.terms else ""
            self.journal.append(PlanningFailed(outcome.reason))
            raise RunFailed(f"The planner made no valid plan. {outcome.reason}{cause}")
        self.journal.append(PlanProposed(self._as_meant(outcome), "planner"))

    async def _relocked(self, before: str, tree: str) -> Relocked:
        return await relock(self.sandbox, self.store, self.project, before, tree)

    async def _review(self, plan: Plan) -> PlanReview:
        return await self.reviewer.review(self._as_meant(plan), by_person=False)

    def _as_meant(self, plan: Plan) -> Plan:
        state, run = self.journal.state, self.journal.run
        if run.terms is None:
            return replace(completed(plan, run.options, self.settings, by_person=False), goal=run.goal)
        # A planner often sends the whole plan again, with what has landed.
        landed = {name: state.subtasks[name].spec.instruction for name in state.complete()}
        left = [subtask for subtask in plan.subtasks if landed.get(subtask.id) != subtask.instruction]
        return replace(inheriting(plan, run.terms), subtasks=left)

    async def _checks_in_words(self, settled: Terms) -> list[str]:
        run = self.journal.run
        verify = settled.verify
        in_done = [f"Already in `done`: {check}" for check in run.options.done]
        if not verify and not run.terms:
            return [_NO_TEST_COMMAND, *in_done]
        baseline = await self.verification.baselines.if_quick(settled)
        results = [
            "The suite is slow, and is still running on the code as it stands. Do not run all of it yourself."
        ]
        if baseline:
            results = [f"Before the change, {tally.as_text()}" for tally in baseline.tallies] + baseline.notes
        if run.terms:
            return [_FROZEN, *terms_in_words(run.terms), *results]
        return [
            f"`verify` is settled, so leave it out: {'; '.join(map(describe, verify))}",
            *results,
            *in_done,
        ]
