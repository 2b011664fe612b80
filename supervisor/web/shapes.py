"""The answers that the OpenAPI description spells out. They may hold further fields."""

from pydantic import BaseModel

from supervisor.journal.state import AskKind, RunStatus, SubtaskStatus


class Problem(BaseModel):
    error: str


class Ask(BaseModel):
    key: str
    kind: AskKind
    subtask: str
    text: str


class Run(BaseModel):
    id: str
    goal: str
    status: RunStatus
    reason: str
    repo: str
    branch: str | None
    created: float
    seconds: float
    asks: list[Ask]
    url: str


class Subtask(BaseModel):
    id: str
    status: SubtaskStatus
    attempts: int
    commit: str | None
    after: list[str]
    summary: str
    changed: list[str]
    failures: list[str]


class Status(Run):
    subtasks: list[Subtask]


class CostRow(BaseModel):
    key: str
    calls: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    cost: float | None
    seconds: float


class Cost(BaseModel):
    run: str
    currency: str | None
    total: float | None
    rows: list[CostRow]


class Step(BaseModel):
    seq: int
    ts: str
    role: str
    subtask: str | None
    attempt: int
    step: int
    kind: str


class StepInContext(BaseModel):
    step: Step
    context: list[Step]
