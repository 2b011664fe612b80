"""The one way from a custom agent into Oxherd, which closes when its attempt ends.

AutoGen turns a tool's exception into text for the model, or hangs on it, and a team turns any exception into a
RuntimeError. So a spent budget or a question for a person is kept here, and never thrown through the agent.
"""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from agents.runtime.collaborators import Failed
from core.steps import ToolRan

Result = TypeVar("Result")
Ending = ToolRan | Failed | BaseException


class AttemptOver(Exception):
    """Raised into the agent, to make it stop."""


class Gate:
    def __init__(self) -> None:
        self.ending: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()
        self._under_way: set[asyncio.Task[Any]] = set()

    def close(self, ending: Ending) -> None:
        """The first ending counts. Whatever else is under way is cancelled."""
        if self.ending.done():
            return
        self.ending.set_result(ending)
        for task in self._under_way - {asyncio.current_task()}:
            task.cancel()

    async def through(self, work: Coroutine[Any, Any, Result]) -> Result:
        """The result of `work`, or `AttemptOver` if the gate is closed before it has one."""
        task = asyncio.create_task(work)
        self._under_way.add(task)
        task.add_done_callback(self._settle)
        if self.ending.done():
            task.cancel()
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        if task.cancelled() or task.exception():
            raise AttemptOver("The attempt is over.")
        return task.result()

    async def emptied(self) -> None:
        if self._under_way:
            await asyncio.wait(self._under_way)

    def _settle(self, task: asyncio.Task[Any]) -> None:
        self._under_way.discard(task)
        error = None if task.cancelled() else task.exception()
        if error:
            self.close(error)
