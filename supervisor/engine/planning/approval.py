"""From a proposed plan to subtasks, by way of a person where one is needed."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from agents.gateway.spec import Price
from core.baseline import Baseline
from core.errors import NeedsPerson, UsageError
from core.globs import Globs, is_literal
from core.listing import in_a_row
from core.plan import Plan, Subtask, Terms
from supervisor.engine.baselines import is_slow
from supervisor.engine.models.metered import Models
from supervisor.engine.models.routing import reason_to_escalate, route
from supervisor.engine.people import People
from supervisor.engine.planning.review import PlanReviewer
from supervisor.engine.verification import Verification
from supervisor.git.store import Store
from supervisor.journal.events import Escalated, Noted, PlanAdopted, PlanningStarted, PlanProposed
from supervisor.journal.state import FINISHED, Planned
from supervisor.journal.writer import Journal
from supervisor.plans.duration import time_of_checks
from supervisor.plans.estimate import estimate
from supervisor.plans.graph import with_overlaps
from supervisor.plans.outline import outline
from supervisor.plans.scope import Scope
from supervisor.plans.terms import loosenings

_SHOWN_UNTRACKED = 40
# For each subtask, its files or the subtasks that it waits for.
_BySubtask = dict[str, list[str]]


class PlanDenied(Exception):
    pass


@dataclass(frozen=True)
class Approval:
    journal: Journal
    store: Store
    denied: Globs
    models: Models
    people: People
    reviewer: PlanReviewer
    verification: Verification
    routing: str

    async def adopt(self) -> None:
        journal, run = self.journal, self.journal.run
        proposal = next(journal.reader.every(run.id, PlanProposed))
        plan, by_person = proposal.plan, proposal.source == "person"
        if by_person:
            await self._refuse_if_faulty(plan)
        owned = await asyncio.to_thread(self._scope.owned, plan)
        if self._escalates(plan, owned, by_person):
            return
        after = with_overlaps(plan.subtasks, owned)
        asks = run.terms is None and not by_person and not run.options.yes
        baselines = self.verification.baselines
        baseline = await (baselines.of(plan) if asks else baselines.if_quick(plan))
        text = self._presentation(plan, after, owned, baseline)
        if not asks:
            journal.append(
                Noted("plan", text), self._adopted(plan, self._consented_terms(plan), after, by_person)
            )
            return
        answer = self.people.ask(f"plan-{run.proposals}", "plan", text)
        if answer.approved:
            journal.append(self._adopted(plan, plan.terms, after, approved=True))
        elif answer.text:
            journal.append(PlanningStarted("redraft", f"The user refused that draft: {answer.text}"))
        else:
            raise PlanDenied

    @property
    def _scope(self) -> Scope:
        return Scope(self.store, self.store.tree_of(self.journal.run.tip), self.denied)

    async def _refuse_if_faulty(self, plan: Plan) -> None:
        faults = (await self.reviewer.review(plan, by_person=True)).faults
        if not faults:
            return
        run = self.journal.run
        place = run.options.plan_file or "The plan"
        drafts = (
            each for each in self.journal.reader.every(run.id, PlanProposed) if each.source == "planner"
        )
        original = next(drafts, None)
        # A faulty edit must not cost the person the planner's plan.
        if original:
            self.journal.append(original)
            place = "The edited plan"
            with suppress(NeedsPerson):
                await self.adopt()
        raise UsageError(f"{place}: {'; '.join(faults)}")

    def _escalates(self, plan: Plan, owned: _BySubtask, by_person: bool) -> bool:
        """True when the plan is to be drafted again, on the reasoning model."""
        run = self.journal.run
        if self.routing != "rules" or run.terms or run.escalated or run.options.model or run.options.replay:
            return False
        files = {path for paths in owned.values() for path in paths if self._is_one_file(path)}
        reason = reason_to_escalate(run.goal, len(files), len(plan.subtasks))
        if not reason:
            return False
        if by_person:
            self.journal.append(Escalated(reason))
            return False
        again = PlanningStarted("redraft", "A cheaper model wrote that draft. Check and improve it.")
        self.journal.append(Escalated(reason), again)
        return True

    def _is_one_file(self, path: str) -> bool:
        tip = self.journal.run.tip
        return bool(self.store.entry(tip, path)) or (is_literal(path) and not self.store.is_folder(tip, path))

    def _presentation(
        self, plan: Plan, after: _BySubtask, owned: _BySubtask, baseline: Baseline | None
    ) -> str:
        run = self.journal.run
        lines = [
            run.goal,
            outline(plan, after, owned, run.id),
            *(f"note: {note}" for note in (baseline.notes if baseline else [])),
        ]
        if run.base != run.head and not run.terms and not run.options.follows:
            snapshot = "snapshot: your uncommitted work becomes the first commit"
            if run.untracked:
                snapshot += f", with the untracked {in_a_row(run.untracked, _SHOWN_UNTRACKED)}"
            lines.append(snapshot)
        if not run.options.replay:
            lines.append(f"estimate: {estimate(plan, self._scope, owned, self._price_of)}")
        if baseline and is_slow(baseline):
            lines.append(f"checks: {time_of_checks(baseline.seconds, after, plan.gate)}")
        return self.people.redact("\n".join(lines))

    def _price_of(self, subtask: Subtask) -> Price | None:
        return self.models.price(route(self.journal.run, "coder", self.routing, in_plan=subtask.model).model)

    def _consented_terms(self, plan: Plan) -> Terms:
        run = self.journal.run
        loosened = loosenings(plan, run.terms) if run.terms else []
        if not loosened:
            return plan.terms
        lines = [
            "The planner wants to loosen what was approved:",
            *(f"- {line}" for line in loosened),
            "If you deny this, its new subtasks run under the checks as they were.",
        ]
        answer = self.people.ask(f"checks-{run.proposals}", "checks", "\n".join(lines))
        return plan.terms if answer.approved else run.agreed

    def _adopted(self, plan: Plan, terms: Terms, after: _BySubtask, approved: bool) -> PlanAdopted:
        state = self.journal.state
        is_later_plan = state.run.terms is not None
        added = [
            Planned(spec, [position], after[spec.id], approved=approved, rests_on_all_before=is_later_plan)
            for position, spec in enumerate(plan.subtasks, state.next_position())
        ]
        staying = state.complete() | after.keys()
        dropped = [
            s.id for s in state.ordered() if s.status not in (*FINISHED, "dropped") and s.id not in staying
        ]
        return PlanAdopted(terms, added, dropped)
