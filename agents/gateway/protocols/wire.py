"""What the three protocols share."""

import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from agents.gateway.spec import ModelSpec
from core.steps import Opened, Replied, Said, ToolCall, ToolRan, Turn

Json = dict[str, Any]
# Providers refuse a history that holds an empty message or an unanswered call.
NO_REPLY = "(no reply)"
NO_OUTPUT = "(no output)"
NOT_RUN = "This call was not run."


class Stream(ABC):
    """Gathers one reply's events."""

    @abstractmethod
    def feed(self, event: Json) -> bool:
        """Whether the event brought any of the reply, as a keep-alive does not."""

    @abstractmethod
    def whole(self) -> Json:
        """The body that the server would have sent without streaming."""


class Wire(ABC):
    path: str
    stream: type[Stream]
    # Fields that some servers refuse or demand. One that a 400 names is passed to `request` from then on.
    quirks: tuple[str, ...] = ()

    @abstractmethod
    def request(
        self, spec: ModelSpec, conversation: Sequence[Turn], max_output: int, quirks: Collection[str]
    ) -> Json: ...

    @abstractmethod
    def reply(self, body: Json, spec: ModelSpec) -> Replied:
        """Raises a `Failure` unless `body` is a finished reply."""

    @abstractmethod
    def restate(self, raw: Any, text: str, calls: list[ToolCall]) -> Any:
        """A turn that is valid as history, with this text and these calls and the reasoning of `raw`."""


@dataclass
class Round:
    """A reply, a result for each of its calls, and what was said after it."""

    reply: Replied
    results: dict[str, ToolRan] = field(default_factory=dict)
    said: list[str] = field(default_factory=list)


def in_rounds(conversation: Sequence[Turn]) -> tuple[Opened, list[str], list[Round]]:
    """The opening, what was said before the first reply, and the rounds."""
    opened, *turns = conversation
    if not isinstance(opened, Opened):
        raise ValueError("a conversation starts with Opened")
    early: list[str] = []
    rounds: list[Round] = []
    for turn in turns:
        if isinstance(turn, Replied):
            unanswered = {call["id"]: ToolRan(call["name"], {}, NOT_RUN, ok=False) for call in turn.calls}
            rounds.append(Round(turn, unanswered))
        elif isinstance(turn, Said) and turn.text.strip():
            (rounds[-1].said if rounds else early).append(turn.text)
        elif isinstance(turn, ToolRan) and rounds and turn.call_id in rounds[-1].results:
            rounds[-1].results[turn.call_id] = turn
    return opened, early, rounds


def is_own(reply: Replied, spec: ModelSpec) -> bool:
    """Signed or encrypted reasoning is good only for the model that made it."""
    return reply.raw is not None and (reply.protocol, reply.model) == (spec.protocol, spec.id)


def joined(pieces: Iterable[str]) -> str:
    # A server that escapes its JSON may split an emoji's two surrogates between events.
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def arguments_text(arguments: object) -> str:
    if arguments is None or isinstance(arguments, str):
        return arguments or "{}"
    return json.dumps(arguments, ensure_ascii=False)


def object_in(arguments: str) -> Json | None:
    try:
        value = json.loads(arguments, parse_constant=int)  # int() refuses NaN and Infinity, as JSON does
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def plain_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unnamed"


def as_history(call: ToolCall) -> ToolCall:
    """Servers parse the calls in a history, and refuse it if one has a broken name or arguments."""
    arguments = "{}" if object_in(call["arguments"]) is None else call["arguments"]
    return ToolCall(id=call["id"], name=plain_name(call["name"]), arguments=arguments)


def count(usage: object, *path: str) -> int:
    """A token count inside `usage`, or 0 if the server left it out."""
    for key in path:
        usage = usage.get(key) if isinstance(usage, dict) else None
    if isinstance(usage, int | float) and 0 < usage < math.inf:
        return int(usage)
    return 0


def require_text(reply: Replied) -> None:
    texts = [reply.text, reply.reasoning, *(call["name"] for call in reply.calls)]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("its text, reasoning or a tool's name is not a string")
