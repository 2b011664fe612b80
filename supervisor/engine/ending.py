"""What a run's stop leaves behind: a revision kept or undone, a branch and a status."""

from dataclasses import dataclass

from core.errors import Shortage, UsageError
from supervisor.engine.landing.delivery import deliver
from supervisor.journal.events import RevisionKept, RevisionUndone, StatusChanged
from supervisor.journal.state import ENDED, FINISHED, Checkpoint, Revision, RunStatus, TaskState
from supervisor.journal.writer import Journal


@dataclass(frozen=True)
class Stop:
    """How this stretch of work ended. After a failed rerun the run's own status is the earlier one."""

    status: RunStatus
    reason: str = ""
    bad_usage: bool = False
    shortage: Shortage | None = None


def settle(journal: Journal, stop: Stop) -> Stop:
    revision, earlier = journal.run.revision, journal.state.checkpoint
    if revision and earlier and stop.status in ENDED:
        if stop.status != "done" and not _went_further(journal.state, revision, earlier):
            reason = (
                f"The {revision.kind} did not succeed, so the earlier result stands.\n{stop.reason}".rstrip()
            )
            journal.append(RevisionUndone(earlier.run.status, reason))
            return Stop("failed", reason, stop.bad_usage)
        journal.append(RevisionKept())
    try:
        deliver(journal, done=stop.status == "done")
    except UsageError as error:
        stop = Stop("paused", f"The result branch could not be written. {error}")
    journal.append(StatusChanged(stop.status, stop.reason, stop.shortage))
    return stop


def _went_further(state: TaskState, revision: Revision, earlier: Checkpoint) -> bool:
    """Whether a revision that fell short of "done" still leaves an unfinished run better than it found it."""
    before = {subtask.id for subtask in earlier.subtasks.values() if subtask.status in FINISHED}
    now = {subtask.id for subtask in state.having(*FINISHED)}
    return not revision.was_done and (now.issuperset(revision.must_finish) or now > before)
