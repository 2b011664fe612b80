"""What became of each subtask and each attempt. A stored status alone can mislead once a run has stopped."""

from collections import Counter
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from core.listing import counted
from supervisor.journal import events as e
from supervisor.journal.reader import Entry, Reader
from supervisor.journal.state import ACTIVE, ENDED, IN_PROGRESS, Run, SubtaskState, SubtaskStatus, TaskState

Outcome = (
    SubtaskStatus
    | Literal[
        "stopped",  # it was at work when the run stopped
        "not_accepted",  # it was held, and the run ended without a person's approval
        "kept_back",  # it landed after a held commit, so it is not on the branch either
        "replaced",  # an attempt that a later one took the place of
        "undone",  # an attempt of a rerun or an update that did not succeed
        "cancelled",  # the same, when a person stopped it
    ]
)
SUCCEEDED: tuple[Outcome, ...] = ("landed", "unchanged")
_WITHHELD: tuple[Outcome, ...] = ("held", "not_accepted", "kept_back")


@dataclass(frozen=True)
class AttemptOutcome:
    outcome: Outcome
    is_current: bool  # the run's result has this attempt, or is waiting for it
    said: str  # its summary, or why it failed
    started_at: int  # the journal's position; steps before it were kept from an earlier attempt


@dataclass(frozen=True)
class _Undone:
    """The stretch of the journal that a rerun or an update took, before the earlier result was put back."""

    start: int
    end: int
    outcome: Outcome


def subtask_outcomes(state: TaskState) -> dict[str, Outcome]:
    run, accepted = state.run, state.run.accepted_digests
    newest_first = reversed(state.committed())
    off_branch = {each.id for each in takewhile(lambda s: not accepted.issuperset(s.holds), newest_first)}
    outcomes: dict[str, Outcome] = {}
    for subtask in state.subtasks.values():
        if subtask.status == "held" and run.status in ENDED:
            outcomes[subtask.id] = "not_accepted"
        elif subtask.status == "landed" and subtask.id in off_branch:
            outcomes[subtask.id] = "kept_back"
        elif subtask.status in IN_PROGRESS and run.status not in ACTIVE:
            outcomes[subtask.id] = "stopped"
        else:
            outcomes[subtask.id] = subtask.status
    return outcomes


def outcome_counts(state: TaskState) -> Counter[str]:
    """A fan-out's batches stand for it."""
    return Counter(each for each in subtask_outcomes(state).values() if each not in ("expanded", "dropped"))


def delivery_in_words(state: TaskState) -> list[str]:
    """What the branch, the bundle and the patch hold, and what they go on top of."""
    run, counts = state.run, outcome_counts(state)
    if run.options.check_only:
        return [f"The patch is the change that was checked. It applies to commit {run.base[:10]}."]
    lines = []
    withheld = sum(counts[outcome] for outcome in _WITHHELD)
    if withheld:
        lines.append(
            f"The branch and the patch leave out {counted(withheld, 'subtask')}: "
            "held changes that no person has accepted, and what landed after them."
        )
    if run.terms and run.terms.gate == "end" and not run.delivered:
        lines.append("The branch is written only when the whole result passes. The patch is the work so far.")
    if run.base == run.head:
        return [*lines, f"The patch applies to commit {run.base[:10]}."]
    beneath = _beneath(run)
    lines.append(f"The changes and the patch apply on top of {beneath}.")
    if run.delivered:
        lines.append(f"The branch and its bundle hold that as well, and start from commit {run.head[:10]}.")
    return lines


def attempt_outcomes(
    reader: Reader, run: str, subtask: SubtaskState, outcome: Outcome, entries: list[Entry]
) -> dict[int, AttemptOutcome]:
    """`outcome` and `entries` are the subtask's own."""
    undone = _undone_revisions(reader, run)
    courses: dict[int, list[Entry]] = {}
    for entry in entries:
        if isinstance(entry.event, e.AttemptStarted | e.Finished | e.SubtaskFailed):
            courses.setdefault(entry.attempt, []).append(entry)
    found = {}
    for number, course in courses.items():
        first, last = course[0], course[-1]
        is_current = outcome != "pending" and any(entry.seq == subtask.started_at for entry in course)
        revision = next((each for each in undone if each.start < first.seq < each.end), None)
        own = _outcome_of_earlier(last, revision)
        landings = [entry.event for entry in course if isinstance(entry.event, e.Finished)]
        said = next((landing.summary for landing in landings if landing.summary), "")
        if is_current:
            own = outcome
        if isinstance(last.event, e.SubtaskFailed) and own in ("failed", "dropped"):
            said = last.event.reason
        found[number] = AttemptOutcome(own, is_current, said, first.seq)
    return found


def _outcome_of_earlier(last: Entry, revision: _Undone | None) -> Outcome:
    if isinstance(last.event, e.SubtaskFailed):
        return "failed"
    if revision:
        return revision.outcome
    return "replaced" if isinstance(last.event, e.Finished) else "stopped"


def _undone_revisions(reader: Reader, run: str) -> list[_Undone]:
    found, start, cancelled = [], 0, False
    kinds = (e.RerunStarted, e.UpdateStarted, e.CancelRequested, e.RevisionUndone)
    for entry in reader.entries_of_kinds(run, *kinds):
        if isinstance(entry.event, e.RevisionUndone):
            found.append(_Undone(start, entry.seq, "cancelled" if cancelled else "undone"))
        elif isinstance(entry.event, e.CancelRequested):
            cancelled = True
        else:
            start, cancelled = entry.seq, False
    return found


def _beneath(run: Run) -> str:
    if run.options.follows:
        return f"the result of run {run.options.follows}"
    return "the work that was uncommitted when the run started"
