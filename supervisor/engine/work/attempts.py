"""Working through the subtasks: each one's attempt, from its brief to its outcome."""

from dataclasses import dataclass
from functools import partial

from agents.autogen import dispatch
from agents.coder.coder import Coder
from core.errors import NeedsPerson
from sandbox.api import Command, Outcome, Session
from supervisor.engine.context import Context
from supervisor.engine.disk import require_room
from supervisor.engine.landing.merge_queue import MergeQueue
from supervisor.engine.models.routing import route
from supervisor.engine.work.briefs import Briefs
from supervisor.engine.work.fanout import fan_out
from supervisor.engine.work.hand_in import CodemodConflicted, hand_in
from supervisor.engine.work.scheduler import Scheduler
from supervisor.home import Home
from supervisor.journal.events import AttemptStarted, PhaseChanged, SubtaskFailed
from supervisor.journal.state import SubtaskState


class Attempts:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._scheduler = Scheduler(ctx.journal, ctx.models.jobs, lambda: ctx.sandbox.capacity)
        self._queue = MergeQueue(ctx)
        self._briefs = Briefs(ctx)

    async def run(self) -> None:
        try:
            await self._scheduler.run(self._work)
        finally:
            await self._queue.close()

    async def _work(self, subtask: SubtaskState) -> None:
        ctx = self._ctx
        if subtask.spec.get("each"):
            return await fan_out(ctx, subtask)
        if subtask.status == "pending":
            # A replayed commit is the same attempt, carried over. A fork keeps the base of what it forks.
            attempt = subtask.attempts + (not subtask.carry)
            ctx.journal.append(
                AttemptStarted(subtask.id, attempt, subtask.base if subtask.fork else ctx.run.tip)
            )
        while True:
            try:
                return await self._attempt(subtask)
            except CodemodConflicted:
                ctx.journal.append(AttemptStarted(subtask.id, subtask.attempts, ctx.run.tip))
            except NeedsPerson:
                # The answer may have come while the workspace was being given back.
                if any(ask["subtask"] == subtask.id for ask in ctx.run.asks):
                    return ctx.journal.append(PhaseChanged(subtask.id, "waiting"))

    async def _attempt(self, subtask: SubtaskState) -> None:
        ctx = self._ctx
        session = _Announced(ctx.sandbox.session(), self._scheduler, subtask.id, ctx.journal.home)
        chosen = route(
            ctx.run, "coder", ctx.config.routing, for_rerun=subtask.model, in_plan=subtask.spec.get("model")
        )
        try:
            coder = Coder(
                ctx.team(chosen, session, subtask), ctx.codemap, partial(hand_in, ctx, self._queue, subtask)
            )
            if failed := await dispatch("coder", coder.attempt, self._briefs.of(subtask)):
                ctx.journal.append(SubtaskFailed(subtask.id, failed.reason))
        finally:
            await session.close()


@dataclass(frozen=True)
class _Announced:
    """Tells the scheduler that a coder is waiting for a command, and has no use for a model meanwhile."""

    session: Session
    scheduler: Scheduler
    subtask: str
    home: Home

    async def run(self, tree: str, command: Command) -> Outcome:
        with self.scheduler.in_command(self.subtask):
            outcome = await self.session.run(tree, command)
        require_room(self.home)
        return outcome

    async def close(self) -> None:
        await self.session.close()
