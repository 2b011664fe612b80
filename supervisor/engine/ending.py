"""What a run's stop leaves behind: a revision kept or undone, a branch and a status."""

from dataclasses import dataclass

from agents.contracts.errors import UsageError
from supervisor.engine.delivery import deliver
from supervisor.store.events import RevisionEnded, RevisionStarted, StatusChanged
from supervisor.store.journal import Journal
from supervisor.store.state import FINISHED, RunStatus


@dataclass(frozen=True)
class Stop:
    """How this stretch of work ended. After a failed rerun the run's own status is the earlier one."""

    status: RunStatus
    reason: str = ""
    bad_usage: bool = False


def settle(journal: Journal, stop: Stop) -> Stop:
    run = journal.run
    if run.revision and stop.status in ("done", "failed", "cancelled"):
        revision = run.revision
        finished = all(journal.state.subtasks[name].status in FINISHED for name in revision["must_finish"])
        if stop.status != "done" and (revision["was_done"] or not finished or stop.bad_usage):
            started = next(journal.reader.every(run.id, RevisionStarted))
            reason = f"The {revision['kind']} did not succeed, so the earlier result stands.\n{stop.reason}".rstrip()
            journal.append(RevisionEnded(started.earlier, reason))
            return Stop("failed", reason, stop.bad_usage)
        journal.append(RevisionEnded())
    try:
        deliver(journal, done=stop.status == "done")
    except UsageError as error:
        stop = Stop("paused", f"The result branch could not be written. {error}")
    journal.append(StatusChanged(stop.status, stop.reason))
    return stop
