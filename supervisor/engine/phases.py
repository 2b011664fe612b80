"""A run's course. Each turn of the loop reads the task state and does the one thing that comes next."""

from dataclasses import dataclass

from core.errors import NeedsPerson, RunFailed
from supervisor.config import Limits
from supervisor.engine.baselines import Baselines
from supervisor.engine.landing.final_gate import FinalGate, Objection, Passed
from supervisor.engine.people import People
from supervisor.engine.planning.approval import Approval
from supervisor.engine.planning.drafting import Drafting
from supervisor.engine.work.attempts import Attempts
from supervisor.journal.events import PlanningStarted, StatusChanged
from supervisor.journal.state import IN_PROGRESS, RunStatus
from supervisor.journal.writer import Journal

_SHOWN_FAILURES = 5
_NAMED_FAILURES = 50


@dataclass(frozen=True)
class Phases:
    journal: Journal
    limits: Limits
    people: People
    baselines: Baselines
    drafting: Drafting
    approval: Approval
    attempts: Attempts
    gate: FinalGate

    async def advance(self) -> None:
        """Returns only when the run is done."""
        run = self.journal.run
        while True:
            wanted: RunStatus = "planning" if run.planning or run.terms is None else "running"
            if run.status != wanted:
                self.journal.append(StatusChanged(wanted))
            if run.planning:
                await self.drafting.draft()
            elif run.proposed:
                await self.approval.adopt()
            elif run.terms is None:
                self.journal.append(PlanningStarted("first"))
            elif await self._all_has_landed() and await self._passes_the_gate():
                return

    async def _all_has_landed(self) -> bool:
        state = self.journal.state
        await self.baselines.if_quick(state.run.agreed)
        # An unfit baseline ends the work at once, and a run that stops to ask still keeps its baseline.
        await self.baselines.beside(state.run.agreed, self.attempts.run())
        await self.baselines.of(state.run.agreed)
        if state.having(*IN_PROGRESS):
            return False  # an answer came just as the work ran out
        if state.having("waiting"):
            raise NeedsPerson
        if state.having("failed"):
            self._replan()
            return False
        blocked = state.having("pending")
        if blocked:
            raise RunFailed(f"Subtask {blocked[0].id} waits for work that will never land.")
        return True

    async def _passes_the_gate(self) -> bool:
        outcome = await self.gate.decide()
        if isinstance(outcome, Objection):
            self._repair(outcome.reason)
        return isinstance(outcome, Passed)

    def _repair(self, reason: str) -> None:
        run = self.journal.run
        in_a_rerun = run.revision is not None and run.revision.kind == "rerun"
        if in_a_rerun or run.options.check_only or run.repairs >= self.limits.repairs:
            raise RunFailed(reason)
        self.journal.append(PlanningStarted("repair", reason))

    def _replan(self) -> None:
        run, failed = self.journal.run, self.journal.state.having("failed")
        causes = "\n\n".join(f"Subtask {s.id} failed. {s.failures[-1]}" for s in failed[:_SHOWN_FAILURES])
        if run.revision:
            raise RunFailed(causes)
        reason = f"{', '.join(subtask.id for subtask in failed[:_NAMED_FAILURES])} failed."
        if run.replans >= self.limits.replans:
            question = (
                f"The run still fails, and has used its replans ({run.replans}). "
                "Answer with advice for another plan, rerun a subtask with a hint, or deny to end it."
            )
            answer = self.people.ask(f"stalled-{run.replans}", "stalled", f"{question}\n\n{causes}")
            if not answer.approved:
                raise RunFailed(causes)
            if answer.text:
                reason += f" The user says: {answer.text}"
        self.journal.append(PlanningStarted("replan", reason))
