"""Finding a plan's faults, before anything is spent on it."""

import asyncio
from dataclasses import dataclass

from agents.planner.planner import PlanReview
from core.errors import UsageError
from core.globs import Globs
from core.plan import Plan, Subtask
from core.search import PatternTooSlow
from supervisor.engine.models.metered import Models
from supervisor.engine.verification import Verification
from supervisor.git.store import Store
from supervisor.journal.writer import Journal
from supervisor.plans.faults import structural_faults
from supervisor.plans.scope import Scope


@dataclass(frozen=True)
class PlanReviewer:
    journal: Journal
    store: Store
    denied: Globs
    models: Models
    verification: Verification

    async def review(self, plan: Plan, *, by_person: bool) -> PlanReview:
        run = self.journal.run
        if not plan.subtasks:
            return PlanReview(["every subtask in it has already landed; plan what is left, under new ids"])
        faults = structural_faults(plan, self.journal.state.complete())
        if faults:
            return PlanReview(faults)
        scope = Scope(self.store, self.store.tree_of(run.tip), self.denied)
        try:
            owned = await asyncio.to_thread(scope.owned, plan)
            warnings = [] if by_person else await asyncio.to_thread(scope.unowned_matches, plan, owned)
        except PatternTooSlow as error:
            return PlanReview([str(error)])
        for subtask in plan.subtasks:
            if subtask.each and not subtask.after and not owned[subtask.id] and run.terms is None:
                faults.append(f"the `each` of subtask {subtask.id!r} matches no file")
            if not by_person:
                faults += self._faults_of_model(subtask)
        baselines = self.verification.baselines
        fresh = [check for check in plan.done if check not in run.agreed.done]
        try:
            # A test command that the planner chose is tried at once, so that it can choose again.
            if not by_person and not baselines.is_started(plan):
                await baselines.of(plan)
            return PlanReview(faults + await self.verification.faults_of_done(plan, fresh), warnings)
        except UsageError as error:
            return PlanReview([*faults, str(error)])

    def _faults_of_model(self, subtask: Subtask) -> list[str]:
        if not subtask.model or not self.models.specs:
            return []
        if subtask.model not in self.models.specs:
            return [f"subtask {subtask.id!r} names an unknown model; leave it out, or use daily or reasoning"]
        if self.journal.run.options.budget and not self.models.price(subtask.model):
            return [
                f"subtask {subtask.id!r} names a model with no price, which the budget cannot hold; leave it out"
            ]
        return []
