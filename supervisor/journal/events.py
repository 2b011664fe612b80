"""What can happen to a run. Each event is stored under its tag, which never changes once released."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from core.account import Account
from core.baseline import Baseline
from core.errors import Shortage
from core.examination import Examination
from core.plan import Plan, Terms, TestChange
from core.verdict import Finding, Hold, Verdict
from core.work import Maker
from supervisor.journal.state import AskKind, Planned, PlanningKind, Restart, Run, RunStatus


@dataclass(frozen=True)
class RunCreated:
    tag: ClassVar[str] = "run created"
    run: Run


@dataclass(frozen=True)
class StatusChanged:
    tag: ClassVar[str] = "status changed"
    status: RunStatus
    reason: str = ""
    shortage: Shortage | None = None


@dataclass(frozen=True)
class Resumed:
    tag: ClassVar[str] = "resumed"
    budget: dict[str, float] | None = None  # a new total for the whole run


@dataclass(frozen=True)
class BaselineTaken:
    tag: ClassVar[str] = "baseline taken"
    base: str
    verify: list[str]
    baseline: Baseline


@dataclass(frozen=True)
class PlanningStarted:
    tag: ClassVar[str] = "planning started"
    kind: PlanningKind
    reason: str = ""


@dataclass(frozen=True)
class PlanningFailed:
    tag: ClassVar[str] = "planning failed"
    reason: str


@dataclass(frozen=True)
class Escalated:
    tag: ClassVar[str] = "escalated"
    reason: str


@dataclass(frozen=True)
class PlanProposed:
    tag: ClassVar[str] = "plan proposed"
    plan: Plan
    source: Literal["planner", "person"]


@dataclass(frozen=True)
class PlanAdopted:
    tag: ClassVar[str] = "plan adopted"
    terms: Terms
    subtasks: list[Planned]
    dropped: list[str]


@dataclass(frozen=True)
class FannedOut:
    tag: ClassVar[str] = "fanned out"
    subtask: str
    batches: list[Planned]


@dataclass(frozen=True)
class AttemptStarted:
    tag: ClassVar[str] = "attempt started"
    subtask: str
    attempt: int
    base: str


@dataclass(frozen=True)
class PhaseChanged:
    tag: ClassVar[str] = "phase changed"
    subtask: str
    phase: Literal["coding", "verifying", "merging", "waiting"]


@dataclass(frozen=True)
class Finished:
    """A subtask's work is accepted. With a commit, the tip moves to it."""

    tag: ClassVar[str] = "subtask finished"
    subtask: str
    status: Literal["landed", "held", "unchanged"]
    commit: str | None = None
    made_by: Maker = "model"
    summary: str = ""
    facts: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)  # all that stand on the commit
    partly_tested: bool = False  # only the tests that it can affect were run
    rests_on_all_before: bool = False  # it was handed back on a newer tip, and mended there


@dataclass(frozen=True)
class SubtaskFailed:
    tag: ClassVar[str] = "subtask failed"
    subtask: str
    reason: str


@dataclass(frozen=True)
class Weakened:
    """A verdict on the way rested on less than it might have, as on a flaky test."""

    tag: ClassVar[str] = "weakened"
    findings: list[Finding]


@dataclass(frozen=True)
class Examined:
    tag: ClassVar[str] = "examined"
    tip: str
    examination: Examination


@dataclass(frozen=True)
class GateJudged:
    tag: ClassVar[str] = "gate judged"
    tip: str
    verdict: Verdict
    holds: list[Hold] = field(default_factory=list)
    account: Account | None = None


@dataclass(frozen=True)
class MendingStarted:
    """The final gate sends what it found back to coders, with no planner."""

    tag: ClassVar[str] = "mending started"
    subtasks: list[Planned]


@dataclass(frozen=True)
class Asked:
    tag: ClassVar[str] = "asked"
    key: str
    kind: AskKind
    text: str
    subtask: str = ""
    holds: list[Hold] = field(default_factory=list)


@dataclass(frozen=True)
class Answered:
    tag: ClassVar[str] = "answered"
    key: str
    approved: bool
    text: str = ""
    plan: Plan | None = None  # the person's edit of the plan that they approve


@dataclass(frozen=True)
class Told:
    tag: ClassVar[str] = "told"
    text: str


@dataclass(frozen=True)
class CancelRequested:
    tag: ClassVar[str] = "cancel requested"


@dataclass(frozen=True)
class RerunStarted:
    tag: ClassVar[str] = "rerun started"
    targets: list[str]  # the subtask that the person named, or its batches
    tip: str  # without the targets, and all that rests on them
    rebased: dict[str, str]  # the new commit of each subtask that stays
    restarts: dict[str, Restart]
    dropped: list[str] = field(default_factory=list)  # mendings of work that is now done again


@dataclass(frozen=True)
class UpdateStarted:
    tag: ClassVar[str] = "update started"
    onto: str  # a commit
    restarts: dict[str, Restart]
    # The commits of the runs that this one follows up on.
    inherited: list[Planned] = field(default_factory=list)
    inherited_test_changes: list[TestChange] = field(default_factory=list)


@dataclass(frozen=True)
class RevisionKept:
    """A rerun or an update is over, and its result is the run's."""

    tag: ClassVar[str] = "revision kept"


@dataclass(frozen=True)
class RevisionUndone:
    """A rerun or an update fell short, so the earlier result stands."""

    tag: ClassVar[str] = "revision undone"
    status: RunStatus  # the earlier one
    reason: str


@dataclass(frozen=True)
class Delivering:
    tag: ClassVar[str] = "delivering"
    branch: str
    commit: str


@dataclass(frozen=True)
class Delivered:
    tag: ClassVar[str] = "delivered"
    commit: str
    branch_commits: dict[str, str] = field(default_factory=dict)  # the id that each commit has on the branch
    remarks: list[str] = field(default_factory=list)  # what the person should know about the branch


@dataclass(frozen=True)
class Noted:
    """Something that changes no state but belongs in the record: a retry, an estimate, a person's action."""

    tag: ClassVar[str] = "noted"
    topic: str
    text: str


Message = Answered | Told | CancelRequested
RevisionStarted = RerunStarted | UpdateStarted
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
    | Weakened
    | Examined
    | GateJudged
    | MendingStarted
    | Asked
    | RevisionKept
    | RevisionUndone
    | Delivering
    | Delivered
    | Noted
    | Message
    | RevisionStarted
)
