"""When the suite is slow, changes wait a while for one another, since one run can test them all."""

import asyncio
import time
from collections.abc import Callable, Sequence

from supervisor.journal.state import FINISHED, SubtaskState, TaskState
from supervisor.journal.writer import Journal

_POLL_SECONDS = 0.05


async def wait_for_company(journal: Journal, seconds_of_a_run: Callable[[], float | None]) -> None:
    """Waits while more changes are on their way: for as long as one run takes, and never if others need these."""
    started = time.monotonic()
    while True:
        seconds = seconds_of_a_run()
        if seconds is not None and (time.monotonic() - started >= seconds or _are_needed(journal.state)):
            return
        if not any(subtask.status in ("coding", "verifying") for subtask in journal.state.subtasks.values()):
            return
        await asyncio.sleep(_POLL_SECONDS)


def is_all_that_is_left(state: TaskState, subtasks: Sequence[SubtaskState]) -> bool:
    names = {subtask.id for subtask in subtasks}
    return all(
        s.id in names or s.status in (*FINISHED, "expanded", "dropped") for s in state.subtasks.values()
    )


def _are_needed(state: TaskState) -> bool:
    """Whether a subtask cannot start until one that waits in the queue has landed."""
    queued = {subtask.id for subtask in state.subtasks.values() if subtask.status == "merging"}
    on_trial = {state.subtasks[name].parent for name in queued}
    on_trial -= {subtask.parent for subtask in state.subtasks.values() if subtask.status in FINISHED}
    for subtask in state.subtasks.values():
        if subtask.status == "pending":
            awaited = (*subtask.after, *subtask.restart.replay_after)
            if not queued.isdisjoint(awaited) or (subtask.awaits_trial and subtask.parent in on_trial):
                return True
    return False
