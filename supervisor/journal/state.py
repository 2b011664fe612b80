"""The explicit task state that all roles share. Only `reducer.apply` changes it."""

import time
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

Json = dict[str, Any]
RunStatus = Literal["planning", "running", "waiting_human", "paused", "done", "failed", "cancelled"]
SubtaskStatus = Literal[
    "pending",
    "coding",
    "verifying",
    "merging",
    "waiting",  # for a person's answer
    "landed",
    "held",  # on the run's tip, but kept off the branch until a person accepts its changes to tests
    "unchanged",
    "expanded",  # a fan-out, whose batches stand for it
    "failed",
    "dropped",
]
AskKind = Literal["plan", "checks", "hold", "question", "permission", "stalled"]
PlanningKind = Literal["first", "redraft", "replan", "repair"]

ACTIVE: tuple[RunStatus, ...] = ("planning", "running")
IN_PROGRESS: tuple[SubtaskStatus, ...] = ("coding", "verifying", "merging")
FINISHED: tuple[SubtaskStatus, ...] = ("landed", "held", "unchanged")


class Options(TypedDict, total=False):
    yes: bool
    jobs: int
    model: str
    budget: dict[str, float]  # by currency
    verify: list[str]
    done: list[str]
    deploy: bool
    plan_file: str  # the name of the person's own plan
    follows: str  # the run that this one follows up on
    replay: str  # the file of recorded replies that stands in for every model


class Planning(TypedDict):
    kind: PlanningKind
    reason: str


class Ask(TypedDict):
    key: str
    kind: AskKind
    subtask: str
    text: str
    asked: float


class Answer(TypedDict):
    approved: bool
    text: str


class Revision(TypedDict):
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
    settings: Json  # the repository's oxherd.toml, as it was at the start
    author: list[str]  # name and email
    trace_id: str
    untracked: list[str] = field(default_factory=list)
    tenant: str = ""
    idempotency_key: str | None = None
    created: float = 0.0
    updated: float = 0.0
    seconds: float = 0.0  # spent working, as opposed to waiting or paused
    status: RunStatus = "planning"
    reason: str = ""
    tip: str = ""
    branch: str | None = None
    delivered: str | None = None  # the commit that the branch was given
    delivering: str | None = None  # the intent to give it this one
    reasoning_currency: str | None = None
    escalated: bool = False  # the routing rules moved the run to the reasoning model
    planning: Planning | None = None  # what the planner is being asked for
    plans: int = 0  # the planner's attempts
    proposals: int = 0
    proposed: bool = False  # the latest proposal awaits adoption
    terms: Json | None = None  # the adopted plan without its subtasks
    replans: int = 0
    repairs: int = 0
    passed: str = ""  # the tip that passed the final gate
    holds: list[str] = field(default_factory=list)  # keys of the holds that stand on the tip
    accepted: list[str] = field(default_factory=list)  # holds that a person accepted, in their own words
    asks: list[Ask] = field(default_factory=list)  # unanswered
    answers: dict[str, Answer] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # from `tell`
    cancelling: bool = False
    revision: Revision | None = None

    def working_seconds(self) -> float:
        return self.seconds + (time.time() - self.updated if self.status in ACTIVE else 0.0)


@dataclass
class SubtaskState:
    id: str
    position: list[int]  # in the plan, then in its fan-out
    spec: Json  # a plan's `Subtask`
    after: list[str]  # with the order that overlapping files imply
    parent: str = ""  # the fan-out that it is a batch of
    vetted: bool = False  # a person has seen it in a plan
    awaits_trial: bool = False  # starts once one of the fan-out's first batches has landed
    status: SubtaskStatus = "pending"
    attempts: int = 0
    since: int = 0  # the journal's position when the current attempt started
    base: str = ""  # the commit that it started on
    hint: str = ""
    model: str = ""  # chosen for a rerun
    carry: str = ""  # a commit to replay in place of coding
    fork: list[int] = field(default_factory=list)  # steps of an earlier attempt to go on from
    follows: list[str] = field(
        default_factory=list
    )  # what it waits for besides `after`, while it is replayed
    fitted: bool = False  # it was planned or mended to fit all that had landed before it
    withdrawn: bool = False  # only a rerun or an update that was undone had it
    holds: list[str] = field(default_factory=list)  # keys of the holds that its commit brought
    commit: str | None = None
    summary: str = ""
    facts: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the report, such as edits outside `files`
    failures: list[str] = field(default_factory=list)  # one for each failed attempt


@dataclass
class TaskState:
    run: Run
    subtasks: dict[str, SubtaskState]

    def ordered(self) -> list[SubtaskState]:
        return sorted(self.subtasks.values(), key=lambda subtask: subtask.position)

    def having(self, *statuses: SubtaskStatus) -> list[SubtaskState]:
        return [subtask for subtask in self.ordered() if subtask.status in statuses]

    def batches(self, parent: str) -> list[SubtaskState]:
        return [subtask for subtask in self.ordered() if subtask.parent == parent]

    def complete(self) -> set[str]:
        """Subtasks whose work is all in, with the fan-outs that have no batch left."""
        subtasks = self.subtasks.values()
        unfinished = {s.parent for s in subtasks if s.status not in (*FINISHED, "dropped")}
        return {
            s.id
            for s in subtasks
            if s.status in FINISHED or (s.status == "expanded" and s.id not in unfinished)
        }
