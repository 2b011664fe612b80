"""The steps of a transcript. A model's context, the audit log and the cost report are views of them.

Fields hold only JSON values, and this module imports little, so that reading a run stays quick.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, TypedDict

Role = Literal["planner", "coder", "verifier", "examiner", "deployer"]


class ToolSpec(TypedDict):
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema


class ToolCall(TypedDict):
    id: str
    name: str
    arguments: str  # exactly as the model wrote them, so possibly not JSON


@dataclass(frozen=True)
class Opened:
    """Starts a conversation. Nothing earlier in the transcript is sent to the model again."""

    tag: ClassVar[str] = "context"
    system: str
    tools: list[ToolSpec]
    shared: str  # the start of the first message, byte for byte the same for every coder of the run
    text: str  # the rest of that message


@dataclass(frozen=True)
class Said:
    """A further message to the model, from the supervisor or a person."""

    tag: ClassVar[str] = "message"
    text: str
    told: int = 0  # how many of the person's notes the model has now had


@dataclass(frozen=True)
class Replied:
    tag: ClassVar[str] = "reply"
    text: str
    calls: list[ToolCall]
    model: str
    reasoning: str = ""
    stop: Literal["end", "length", "refusal"] = "end"
    protocol: str = ""
    raw: Any = None  # the reply in its provider's own form, to be sent back untouched
    input_tokens: int = 0  # includes the cached and cache-written ones
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # None: the price is unknown
    currency: str | None = None
    seconds: float = 0.0
    rule: str = ""  # the routing rule that chose the model
    cost_on_reasoning: float | None = None  # of the same tokens, in the reasoning model's currency
    # A custom coder's agents take turns, so its replies say what was sent: how many turns back each one lies.
    context: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class ToolRan:
    """A tool's result. With no `call_id`, plain code asked for it and no model is waiting."""

    tag: ClassVar[str] = "tool"
    tool: str
    arguments: dict[str, Any]
    result: str  # what the model is given
    call_id: str = ""
    ok: bool = True
    exit_code: int | None = None
    seconds: float = 0.0
    decision: Literal["allowed", "approved", "refused", "denied"] = "allowed"
    tree: str = ""  # the agent's files after this step
    base: str = ""  # set when the step moved the agent's work onto this newer commit
    created: list[str] = field(default_factory=list)  # new files that a file tool made
    overflow: str = ""  # the whole output, when `result` holds only its head and tail
    failures: list[str] = field(default_factory=list)  # what went wrong, normalised, to judge progress by
    warnings: list[str] = field(default_factory=list)  # keys of what the model was told a person must accept
    ends: bool = False  # the attempt is over
    node: str = ""


@dataclass(frozen=True)
class Checked:
    """One command or built-in check of the verifier."""

    tag: ClassVar[str] = "check"
    command: str
    tree: str
    passed: bool
    output: str
    exit_code: int | None = None
    seconds: float = 0.0
    cached: bool = False
    node: str = ""
    purpose: str = ""  # baseline, plan, subtask, merge or final gate


Turn = Opened | Said | Replied | ToolRan
Step = Turn | Checked
Record = Callable[[Step], None]
