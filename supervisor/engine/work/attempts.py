"""Working through the subtasks: each one's attempt, from its brief to its outcome."""

from dataclasses import dataclass, replace
from functools import partial

from agents.codemap.codemap import CodeMap
from agents.coder.brief import Review
from agents.runtime.collaborators import Failed
from core.errors import NeedsPerson
from core.globs import Globs
from sandbox.api import Command, Outcome, Sandbox, Session
from sandbox.locking.session import RelockingSession
from supervisor.engine.disk import require_room
from supervisor.engine.roles import Roles
from supervisor.engine.work.briefs import Briefs
from supervisor.engine.work.by_products import worth_capturing
from supervisor.engine.work.fanout import FanOuts
from supervisor.engine.work.hand_in import HandIn, Overtaken
from supervisor.engine.work.scheduler import Scheduler
from supervisor.git.store import Store
from supervisor.home import Home
from supervisor.journal.events import AttemptStarted, PhaseChanged, SubtaskFailed
from supervisor.journal.state import SubtaskState
from supervisor.journal.writer import Journal


@dataclass(frozen=True)
class Attempts:
    journal: Journal
    sandbox: Sandbox
    scheduler: Scheduler
    roles: Roles
    store: Store
    codemap: CodeMap
    own_coder: str | None  # the user's, as FILE:FUNCTION
    briefs: Briefs
    fan_outs: FanOuts
    hand_in: HandIn

    async def run(self) -> None:
        """Until every subtask has ended, waits for a person, or waits for one that does."""
        self.briefs.follow_plan()
        try:
            await self.scheduler.run(self._work)
        finally:
            await self.hand_in.queue.close()

    async def _work(self, subtask: SubtaskState) -> None:
        journal, restart = self.journal, subtask.restart
        if subtask.spec.each:
            await self.fan_outs.expand(subtask)
            return
        if subtask.status == "pending":
            # A replayed commit is the same attempt, carried over.
            attempt = subtask.attempts if restart.replay and subtask.attempts else subtask.attempts + 1
            journal.append(AttemptStarted(subtask.id, attempt, restart.kept_base or journal.run.tip))
        while True:
            try:
                if not isinstance(await self._attempt(subtask), Overtaken):
                    return
                journal.append(AttemptStarted(subtask.id, subtask.attempts, journal.run.tip))
            except NeedsPerson:
                # The answer may have come while the workspace was being given back.
                if any(ask.subtask == subtask.id for ask in journal.run.asks):
                    journal.append(PhaseChanged(subtask.id, "waiting"))
                    return

    async def _attempt(self, subtask: SubtaskState) -> Overtaken | None:
        """Hands in the coder's work, and gives it each review, until one accepts it or the coder stops."""
        base = self.store.tree_of(subtask.base)
        # Imported late, so that AutoGen loads while the planner is thinking.
        from agents.coder.coder import Coder

        keep = worth_capturing(self.store, base, self.hand_in.scope_of(subtask))
        project = self.hand_in.finishing.project
        relocking = RelockingSession(self.sandbox.session(), self.sandbox, self.store, project, base)
        session = _CodersSession(relocking, self.scheduler, subtask.id, self.journal.home, keep)
        coder = Coder(
            self.roles.coder(subtask, session),
            self.codemap,
            self.briefs.of(subtask),
            self.own_coder,
            partial(self.hand_in.objections, subtask),
        )
        try:
            work = await coder.work()
            while work is not None and not isinstance(work, Failed):
                review: Review | Overtaken = await self.hand_in.review(subtask, work)
                if isinstance(review, Overtaken):
                    return review
                work = await coder.work(review)
            if isinstance(work, Failed):
                self.journal.append(SubtaskFailed(subtask.id, work.reason))
            return None
        finally:
            await coder.close()
            await session.close()


@dataclass(frozen=True)
class _CodersSession:
    """Tells the scheduler that a coder is waiting for a command, and has no use for a model meanwhile."""

    session: Session
    scheduler: Scheduler
    subtask: str
    home: Home
    keep: Globs  # new files that are kept although git ignores them

    async def run(self, tree: str, command: Command) -> Outcome:
        with self.scheduler.in_command(self.subtask):
            outcome = await self.session.run(tree, replace(command, keep=self.keep))
        require_room(self.home)
        return outcome

    async def close(self) -> None:
        await self.session.close()
