"""The explicit task state that all roles share. Only `reducer.apply` changes it."""

import time
from dataclasses import dataclass, field
from typing import Literal

from core.codec import Json
from core.errors import Shortage
from core.plan import Subtask, Terms
from core.verdict import Finding, Hold
from core.work import Maker

RunStatus = Literal["planning", "running", "waiting_human", "paused", "done", "failed", "cancelled"]
SubtaskStatus = Literal[
    "pending",
    "coding",
    "verifying",
    "merging",
    "waiting",  # for a person's answer
    "landed",
    "held",  # on the run's tip, but kept off the branch until a person accepts its holds
    "unchanged",
    "expanded",  # a fan-out, whose batches stand for it
    "failed",
    "dropped",
]
AskKind = Literal["plan", "checks", "hold", "question", "permission", "stalled"]
PlanningKind = Literal["first", "redraft", "replan", "repair"]
# What a subtask that the final gate added is to put right.
Mending = Literal["tests", "regressions"]

ACTIVE: tuple[RunStatus, ...] = ("planning", "running")
ENDED: tuple[RunStatus, ...] = ("done", "failed", "cancelled")
IN_PROGRESS: tuple[SubtaskStatus, ...] = ("coding", "verifying", "merging")
FINISHED: tuple[SubtaskStatus, ...] = ("landed", "held", "unchanged")


@dataclass(frozen=True)
class Options:
    """What the person chose when they started the run."""

    yes: bool = False
    jobs: int | None = None
    model: str = ""
    budget: dict[str, float] = field(default_factory=dict)  # by currency
    verify: list[str] = field(default_factory=list)
    done: list[str] = field(default_factory=list)
    deploy: bool = False
    examine: bool = True
    check_only: bool = False  # it judges a change that is already made: no coders, and no branch
    plan_file: str = ""  # the name of the person's own plan
    follows: str = ""  # the run that this one follows up on
    replay: str = ""  # the file of recorded replies that stands in for every model


@dataclass(frozen=True)
class Planning:
    kind: PlanningKind
    reason: str


@dataclass(frozen=True)
class Ask:
    key: str
    kind: AskKind
    subtask: str
    text: str
    asked: float
    holds: list[Hold] = field(default_factory=list)  # what an approval accepts


@dataclass(frozen=True)
class Answer:
    approved: bool
    text: str


@dataclass(frozen=True)
class Denial:
    """Holds that a person refused, which have yet to be put right."""

    holds: list[Hold]
    feedback: str


@dataclass(frozen=True)
class Revision:
    kind: Literal["rerun", "update"]
    must_finish: list[str]  # subtasks; if one does not, the earlier result stands
    was_done: bool  # or wanted only a person's word


@dataclass
class Run:
    id: str
    goal: str
    repo: str
    head: str  # the person's own commit
    base: str  # the same, or the snapshot of their uncommitted work on top of it
    options: Options
    settings: Json  # the repository's oxherd.toml, as it was written at the start
    author: list[str]  # name and email
    trace_id: str
    untracked: list[str] = field(default_factory=list)
    tenant: str = ""
    idempotency_key: str | None = None
    reasoning_currency: str | None = None

    created: float = 0.0
    updated: float = 0.0
    seconds: float = 0.0  # spent working, as opposed to waiting or paused
    status: RunStatus = "planning"
    reason: str = ""
    shortage: Shortage | None = None  # what it paused for want of
    cancelling: bool = False
    revision: Revision | None = None

    escalated: bool = False  # the routing rules moved the run to the reasoning model
    planning: Planning | None = None  # what the planner is being asked for
    planner_attempts: int = 0
    proposals: int = 0
    proposed: bool = False  # the latest proposal awaits adoption
    terms: Terms | None = None
    replans: int = 0
    repairs: int = 0

    tip: str = ""  # the newest commit that has landed, in the private repository
    partly_tested: bool = False  # the whole suite has not been seen to pass on the tip
    passed_tip: str = ""  # the tip that passed the final gate
    mended_tips: list[str] = field(default_factory=list)  # those that the final gate sent back to coders
    holds: list[Hold] = field(default_factory=list)  # those that stand on the tip, accepted or not
    gate_holds: list[Hold] = field(default_factory=list)  # those of them that only the final gate can see
    being_mended: list[str] = field(default_factory=list)  # digests of those that went back to a coder
    accepted: list[Hold] = field(default_factory=list)
    denial: Denial | None = None
    caveats: list[Finding] = field(default_factory=list)  # what weakened any verdict on the way

    branch: str | None = None
    delivered: str | None = None  # the commit that the branch was given
    # The id that a commit has on the branch, where it was signed, put in order or joined to another.
    branch_commits: dict[str, str] = field(default_factory=dict)
    branch_remarks: list[str] = field(default_factory=list)
    delivering: str | None = None  # the intent to give it this one

    asks: list[Ask] = field(default_factory=list)  # unanswered
    answers: dict[str, Answer] = field(default_factory=dict)
    told: list[str] = field(default_factory=list)  # the person's notes to the agents

    def working_seconds(self) -> float:
        return self.seconds + (time.time() - self.updated if self.status in ACTIVE else 0.0)

    @property
    def agreed(self) -> Terms:
        """The terms, which are empty until a plan is adopted."""
        return self.terms or Terms()

    @property
    def accepted_digests(self) -> set[str]:
        return {hold.digest for hold in self.accepted}

    @property
    def open_holds(self) -> list[Hold]:
        accepted = self.accepted_digests
        return [hold for hold in self.holds if hold.digest not in accepted]


@dataclass(frozen=True)
class Planned:
    """A subtask as it enters a run."""

    spec: Subtask
    position: list[int]  # in the plan, then in its fan-out
    after: list[str]  # with the order that overlapping files imply
    parent: str = ""  # the fan-out that it is a batch of
    approved: bool = False  # a person has seen it in a plan
    awaits_trial: bool = False  # starts once one of the fan-out's first batches has landed
    rests_on_all_before: bool = False  # it was planned or mended to fit all that had landed before it
    mends: Mending | None = None
    inherited: bool = False  # it is a commit of a run that this one follows up on


@dataclass(frozen=True)
class Restart:
    """How a rerun or an update has a subtask done again. With no field set, it starts afresh."""

    hint: str = ""
    model: str = ""
    replay: str = ""  # a commit to replay in place of coding
    replay_after: list[str] = field(default_factory=list)  # what it waits for besides `after`
    kept_steps: list[int] = field(default_factory=list)  # of an earlier attempt, to go on from
    kept_base: str = ""  # the commit that those steps started on


@dataclass
class SubtaskState:
    id: str
    spec: Subtask
    position: list[int]
    after: list[str]
    parent: str = ""
    approved: bool = False
    awaits_trial: bool = False
    rests_on_all_before: bool = False
    mends: Mending | None = None
    inherited: bool = False
    first_spec: Subtask | None = None  # what the run's first plan had under this id

    status: SubtaskStatus = "pending"
    attempts: int = 0
    started_at: int = 0  # the journal's position when the current attempt started
    base: str = ""  # the commit that it started on
    restart: Restart = field(default_factory=Restart)
    failures: list[str] = field(default_factory=list)  # one for each failed attempt
    undone: bool = False  # only a rerun or an update that was undone had it

    commit: str | None = None
    landed_at: int = 0  # the journal's position, which gives the commits' order
    made_by: Maker = "model"
    # The holds that stood on its commit: each one's digest, and the subtask that caused it.
    holds: dict[str, str] = field(default_factory=dict)
    summary: str = ""
    facts: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the report, such as edits outside `files`


@dataclass
class Checkpoint:
    """The result as it was before a rerun or an update, to go back to if that fails."""

    run: Run
    subtasks: dict[str, SubtaskState]


@dataclass
class TaskState:
    run: Run
    subtasks: dict[str, SubtaskState]
    checkpoint: Checkpoint | None = None

    def ordered(self) -> list[SubtaskState]:
        return sorted(self.subtasks.values(), key=lambda subtask: subtask.position)

    def having(self, *statuses: SubtaskStatus) -> list[SubtaskState]:
        found = [subtask for subtask in self.subtasks.values() if subtask.status in statuses]
        return sorted(found, key=lambda subtask: subtask.position)

    def batches(self, parent: str) -> list[SubtaskState]:
        return [subtask for subtask in self.ordered() if subtask.parent == parent]

    def committed(self) -> list[SubtaskState]:
        """Those with a commit on the tip, oldest first."""
        found = [subtask for subtask in self.having("landed", "held") if subtask.commit]
        return sorted(found, key=lambda subtask: subtask.landed_at)

    def next_position(self) -> int:
        return 1 + max((subtask.position[0] for subtask in self.subtasks.values()), default=0)

    def complete(self) -> set[str]:
        """Subtasks whose work is all in, with the fan-outs that have no batch left."""
        subtasks = self.subtasks.values()
        unfinished = {s.parent for s in subtasks if s.status not in (*FINISHED, "dropped")}
        return {
            s.id
            for s in subtasks
            if s.status in FINISHED or (s.status == "expanded" and s.id not in unfinished)
        }
