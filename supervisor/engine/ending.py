"""What a run's stop leaves behind: a revision kept or undone, a branch and a status."""

from dataclasses import dataclass

from core.errors import UsageError
from supervisor.engine.landing.delivery import deliver
from supervisor.journal.events import RevisionEnded, RevisionStarted, StatusChanged
from supervisor.journal.state import FINISHED, RunStatus, TaskState
from supervisor.journal.writer import Journal


@dataclass(frozen=True)
class Stop:
    """How this stretch of work ended. After a failed rerun the run's own status is the earlier one."""

    status: RunStatus
    reason: str = ""
    bad_usage: bool = False


def settle(journal: Journal, stop: Stop) -> Stop:
    run = journal.run
    if run.revision and stop.status in ("done", "failed", "cancelled"):
        started = next(journal.reader.every(run.id, RevisionStarted))
        if stop.status != "done" and not _went_further(journal.state, started):
            reason = f"The {run.revision['kind']} did not succeed, so the earlier result stands.\n{stop.reason}".rstrip()
            journal.append(RevisionEnded(started.earlier, reason))
            return Stop("failed", reason, stop.bad_usage)
        journal.append(RevisionEnded())
    try:
        deliver(journal, done=stop.status == "done")
    except UsageError as error:
        stop = Stop("paused", f"The result branch could not be written. {error}")
    journal.append(StatusChanged(stop.status, stop.reason))
    return stop


def _went_further(state: TaskState, started: RevisionStarted) -> bool:
    """Whether a revision that fell short of "done" still leaves an unfinished run better than it found it."""
    before = {name for name, was in started.earlier["subtasks"].items() if was["status"] in FINISHED}
    now = {subtask.id for subtask in state.having(*FINISHED)}
    succeeded = now.issuperset(started.revision["must_finish"])
    return not started.revision["was_done"] and (succeeded or now > before)
