"""What the supervisor lends to a role that has a model."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from core.globs import Globs
from core.steps import Record, Replied, ToolSpec, Turn
from core.trees import Trees
from sandbox.api import Session

Permission = Literal["run", "ask", "refuse"]


class Model(Protocol):
    async def reply(self, conversation: Sequence[Turn]) -> Replied: ...


class AskPerson(Protocol):
    def __call__(self, key: str, kind: Literal["question", "permission"], text: str) -> tuple[bool, str]:
        """Whether they agreed, and their words. Raises NeedsPerson until they have answered."""


@dataclass(frozen=True)
class OutsideTool:
    spec: ToolSpec
    permission: Permission
    call: Callable[[dict[str, Any]], Awaitable[tuple[bool, str]]]


@dataclass(frozen=True)
class Bounds:
    steps: int
    patience: int  # rounds without progress before the warning
    retries: int  # after the first failed check
    context_tokens: int  # past this, a conversation is replaced by a shorter one


@dataclass(frozen=True)
class Collaborators:
    model: Model
    record: Record
    history: Sequence[Turn]  # this attempt so far; empty unless it is being resumed
    inherited: Sequence[Turn]  # from the attempt that this one was forked from
    trees: Trees
    checkout: str
    denied: Globs
    session: Session
    redact: Callable[[str], str]
    ask: AskPerson
    notes: Callable[[], Sequence[str]]  # all that a person has told the run
    outside_tools: Sequence[OutsideTool]
    bounds: Bounds


@dataclass(frozen=True)
class Failed:
    reason: str
