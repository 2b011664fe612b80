"""Starts each subtask the moment that what it waits for has landed, longest path first."""

import asyncio
import heapq
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from graphlib import TopologicalSorter

from core.errors import Paused
from core.tasks import cancel_all
from sandbox.api import SandboxLost
from supervisor.journal.events import Answered, PhaseChanged
from supervisor.journal.reader import Entry
from supervisor.journal.state import FINISHED, IN_PROGRESS, SubtaskState
from supervisor.journal.writer import Journal
from supervisor.plans.graph import dependency_graph, longest_paths

# Each keeps its coder's conversation in memory until it has landed.
_MOST_HANDED_IN = 400


class Scheduler:
    """A subtask starts only when a model call is free for it, so it starts from the newest tip that it can."""

    def __init__(self, journal: Journal, jobs: int, commands: Callable[[], int]) -> None:
        self._journal = journal
        self._jobs = jobs
        self._commands = commands  # changes with a cluster's size
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._coding: set[str] = set()
        self._in_command: set[str] = set()
        self._wake = asyncio.Event()
        self._stale = True

    async def run(self, work: Callable[[SubtaskState], Awaitable[None]]) -> None:
        """Until nothing more can start. After a pause, work that is under way still gets to finish."""
        pause: BaseException | None = None
        self._tasks, self._coding, self._stale = {}, set(), True
        self._journal.listeners.append(self._notice)
        try:
            while True:
                for error in self._collect():
                    if not isinstance(error, Paused | SandboxLost):
                        raise error
                    pause = pause or error
                if not pause:
                    self._admit(work)
                if not self._tasks:
                    break
                await self._wake.wait()
                self._wake.clear()
        finally:
            self._journal.listeners.remove(self._notice)
            await cancel_all(*self._tasks.values())
        if pause:
            raise pause

    @contextmanager
    def in_command(self, name: str) -> Iterator[None]:
        self._in_command.add(name)
        self._wake.set()
        try:
            yield
        finally:
            self._in_command.discard(name)

    def _notice(self, entry: Entry) -> None:
        if isinstance(entry.event, PhaseChanged):
            if entry.event.phase == "coding":
                self._coding.add(entry.subtask)
            else:
                self._coding.discard(entry.subtask)
            self._wake.set()
        elif isinstance(entry.event, Answered):
            self._stale = True
            self._wake.set()

    def _admit(self, work: Callable[[SubtaskState], Awaitable[None]]) -> None:
        if self._stale:
            self._survey()
        while (
            self._ready
            and len(self._coding - self._in_command) < self._jobs
            # Each coder that runs commands keeps a workspace, so their number has a bound too.
            and len(self._coding) < 2 * self._jobs + self._commands()
            and len(self._tasks) - len(self._coding) < _MOST_HANDED_IN
        ):
            name = heapq.heappop(self._ready)[-1]
            self._coding.add(name)
            self._tasks[name] = asyncio.ensure_future(work(self._journal.state.subtasks[name]))
            self._tasks[name].add_done_callback(lambda _: self._wake.set())

    def _collect(self) -> Iterator[BaseException]:
        for name in [name for name, task in self._tasks.items() if task.done()]:
            task, subtask = self._tasks.pop(name), self._journal.state.subtasks[name]
            self._coding.discard(name)
            error = task.exception()
            if error:
                yield error
            elif subtask.status in FINISHED and (not subtask.parent or subtask.parent in self._proven):
                self._resolve(name)
            elif subtask.status != "failed":
                self._stale = True

    def _survey(self) -> None:
        """Rebuild all from the task state: at the start, and after a fan-out, a trial or an answer."""
        subtasks = self._journal.state.subtasks.values()
        self._proven = {subtask.parent for subtask in subtasks if subtask.status in FINISHED}
        self._expanded = {subtask.id for subtask in subtasks if subtask.status == "expanded"}
        graph = dependency_graph(s for s in subtasks if s.status not in (*FINISHED, "dropped"))
        self._lengths = longest_paths(graph, self._expanded)
        self._order = TopologicalSorter(graph)
        self._order.prepare()
        self._free: set[str] = set()  # they wait for nothing, and have not landed
        self._ready: list[tuple[int, list[int], str]] = []
        self._stale = False
        self._offer_what_is_free()

    def _resolve(self, name: str) -> None:
        if name in self._free:
            self._free.remove(name)
            self._order.done(name)
            self._offer_what_is_free()

    def _offer_what_is_free(self) -> None:
        for name in self._order.get_ready():
            self._free.add(name)
            self._offer(name)

    def _offer(self, name: str) -> None:
        subtask = self._journal.state.subtasks[name]
        on_hold = subtask.awaits_trial and subtask.parent not in self._proven
        if name in self._expanded:
            self._resolve(name)
        elif subtask.status in ("pending", *IN_PROGRESS) and name not in self._tasks and not on_hold:
            heapq.heappush(self._ready, (-self._lengths[name], subtask.position, name))
