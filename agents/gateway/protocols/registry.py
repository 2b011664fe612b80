"""The protocols by the name that a model's table gives them."""

from dataclasses import replace

from agents.gateway.protocols.chat import Chat
from agents.gateway.protocols.messages import Messages
from agents.gateway.protocols.responses import Responses
from agents.gateway.protocols.wire import Wire
from core.steps import Replied, ToolCall

WIRES: dict[str, Wire] = {"openai": Chat(), "anthropic": Messages(), "openai-responses": Responses()}


def restated(reply: Replied, text: str, calls: list[ToolCall]) -> Replied:
    """`reply` with this text and these calls, in its provider's form too."""
    raw = None if reply.raw is None else WIRES[reply.protocol].restate(reply.raw, text, calls)
    return replace(reply, text=text, calls=calls, raw=raw)
