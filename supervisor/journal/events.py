"""What can happen to a run. Events are frozen, hold only JSON values, and are stored under their class name."""

from dataclasses import dataclass, field
from typing import Literal

from supervisor.journal.state import AskKind, Json, Options, PlanningKind, Revision, RunStatus


@dataclass(frozen=True)
class RunCreated:
    run: Json


@dataclass(frozen=True)
class StatusChanged:
    status: RunStatus
    reason: str = ""


@dataclass(frozen=True)
class Resumed:
    options: Options = field(default_factory=Options)


@dataclass(frozen=True)
class BaselineTaken:
    base: str
    verify: list[str]
    baseline: Json
    tallies: list[Json]
    notes: list[str]


@dataclass(frozen=True)
class PlanningStarted:
    kind: PlanningKind
    reason: str = ""


@dataclass(frozen=True)
class PlanningFailed:
    reason: str


@dataclass(frozen=True)
class Escalated:
    reason: str


@dataclass(frozen=True)
class PlanProposed:
    plan: Json
    source: Literal["planner", "person"]


@dataclass(frozen=True)
class PlanAdopted:
    terms: Json
    subtasks: list[Json]
    dropped: list[str]


@dataclass(frozen=True)
class FannedOut:
    subtask: str
    batches: list[Json]


@dataclass(frozen=True)
class AttemptStarted:
    subtask: str
    attempt: int
    base: str


@dataclass(frozen=True)
class PhaseChanged:
    subtask: str
    phase: Literal["coding", "verifying", "merging", "waiting"]


@dataclass(frozen=True)
class Finished:
    """A subtask's work is accepted. With a commit, the tip moves to it."""

    subtask: str
    status: Literal["landed", "held", "unchanged"]
    commit: str | None = None
    summary: str = ""
    facts: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    holds: list[str] = field(default_factory=list)
    fitted: bool = False  # it was handed back on a newer tip, and mended there


@dataclass(frozen=True)
class SubtaskFailed:
    subtask: str
    reason: str


@dataclass(frozen=True)
class GateJudged:
    tip: str
    verdict: Json


@dataclass(frozen=True)
class HoldsReleased:
    accepted: list[str]


@dataclass(frozen=True)
class Asked:
    key: str
    kind: AskKind
    text: str
    subtask: str = ""


@dataclass(frozen=True)
class Answered:
    key: str
    approved: bool
    text: str = ""
    plan: Json | None = None  # the person's edit of the plan that they approve


@dataclass(frozen=True)
class Told:
    text: str


@dataclass(frozen=True)
class CancelRequested:
    pass


@dataclass(frozen=True)
class RevisionStarted:
    """A rerun or an update. `run` and `subtasks` hold the fields that change, and `earlier` all that was."""

    revision: Revision
    run: Json
    subtasks: dict[str, Json]
    earlier: Json


@dataclass(frozen=True)
class RevisionEnded:
    earlier: Json | None = None  # given when the revision failed, and the earlier result stands
    reason: str = ""


@dataclass(frozen=True)
class Delivering:
    branch: str
    commit: str


@dataclass(frozen=True)
class Delivered:
    commit: str


@dataclass(frozen=True)
class Noted:
    """Something that changes no state but belongs in the record: a retry, an estimate, a person's action."""

    topic: str
    text: str


Message = Answered | Told | CancelRequested
Event = (
    RunCreated
    | StatusChanged
    | Resumed
    | BaselineTaken
    | PlanningStarted
    | PlanningFailed
    | Escalated
    | PlanProposed
    | PlanAdopted
    | FannedOut
    | AttemptStarted
    | PhaseChanged
    | Finished
    | SubtaskFailed
    | GateJudged
    | HoldsReleased
    | Asked
    | Message
    | RevisionStarted
    | RevisionEnded
    | Delivering
    | Delivered
    | Noted
)
