"""AutoGen's messages as turns of the transcript.

What the model is sent is always built from journalled turns, so the transcript cannot differ from it. A reply
that comes back in a later request is recognised, and goes to the model with the signed reasoning that AutoGen
has no field for.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from autogen_core import FunctionCall
from autogen_core.models import (
    AssistantMessage,
    FunctionExecutionResult,
    FunctionExecutionResultMessage,
    LLMMessage,
    SystemMessage,
    UserMessage,
)

from agents.runtime.agent_state import AgentState
from agents.runtime.rounds import Round
from core.steps import Opened, Replied, Said, ToolRan, ToolSpec, Turn

TASK_SOURCE = "user"  # what AutoGen calls the sender of a task


@dataclass
class Exchange:
    """A reply, with the turns that it answered and the results of its calls so far."""

    sent: list[Turn]
    round: Round
    restated: list[ToolRan] = field(default_factory=list)  # results that came from the agent, not our tools

    @property
    def reply(self) -> Replied:
        return self.round.reply


def content_of(reply: Replied) -> str | list[FunctionCall]:
    calls = [FunctionCall(call["id"], call["arguments"], call["name"]) for call in reply.calls]
    return calls or reply.text


class OutsiderTranscript:
    def __init__(self, state: AgentState, shared: str) -> None:
        self._state = state
        self._redact = state.collaborators.redact
        self._shared = self._redact(shared)
        self._messages: list[Opened | Said] = []
        self.exchanges: list[Exchange] = []

    def turns_for(self, messages: Sequence[LLMMessage], tools: list[ToolSpec]) -> list[Turn]:
        """Journals whatever is new in a request, and gives all of its turns."""
        system = [message.content for message in messages if isinstance(message, SystemMessage)]
        rest = [message for message in messages if not isinstance(message, SystemMessage)]
        first = _text_of(rest.pop(0)) if rest and isinstance(rest[0], UserMessage) else "Begin."
        first = self._redact(first)
        shared = self._shared if first.startswith(self._shared) else ""
        turns: list[Turn] = []
        self._put(Opened(self._redact("\n\n".join(system)), tools, shared, first.removeprefix(shared)), turns)
        exchange = None
        for message in rest:
            if isinstance(message, FunctionExecutionResultMessage):
                for result in message.content:
                    self._put_result(result, exchange, turns)
                continue
            exchange = self._recognise(message, turns) if isinstance(message, AssistantMessage) else None
            if exchange:
                turns.append(exchange.reply)
            else:
                self._say(_text_of(message), turns)
        return turns

    def as_sent(self, turns: list[Turn]) -> list[Turn]:
        """Signed reasoning holds only while all before it is unchanged, so elsewhere it is left out."""
        before = {id(exchange.reply): exchange.sent for exchange in self.exchanges}
        sent: list[Turn] = []
        for position, turn in enumerate(turns):
            if isinstance(turn, Replied) and before[id(turn)] != turns[:position]:
                sent.append(replace(turn, raw=None))
            else:
                sent.append(turn)
        return sent

    def add_reply(self, reply: Replied, sent: list[Turn]) -> Replied:
        history = self._state.history
        distance = {id(turn): len(history) - position for position, turn in enumerate(history)}
        reply = replace(reply, context=[distance[id(turn)] for turn in sent])
        self._state.add(reply)
        self.exchanges.append(Exchange(sent, Round(reply)))
        return reply

    def round_waiting_for(self, call_id: str | None, name: str) -> Round | None:
        for exchange in reversed(self.exchanges):
            answered = {result.call_id for result in exchange.round.results}
            for call in exchange.reply.calls:
                if (call["id"], call["name"]) == (call_id, name) and call_id not in answered:
                    return exchange.round
        return None

    def _recognise(self, message: AssistantMessage, turns: list[Turn]) -> Exchange | None:
        def same(exchange: Exchange) -> bool:
            return content_of(exchange.reply) == message.content and not _holds(turns, exchange.reply)

        candidates = [exchange for exchange in self.exchanges if same(exchange)]
        in_place = [exchange for exchange in candidates if exchange.sent == turns]
        return next(reversed(in_place or candidates), None)

    def _put_result(
        self, result: FunctionExecutionResult, exchange: Exchange | None, turns: list[Turn]
    ) -> None:
        text = self._redact(result.content)
        if not exchange or all(call["id"] != result.call_id for call in exchange.reply.calls):
            self._say(f"The result of {result.name}:\n{text}", turns)
            return
        for known in (*exchange.round.results, *exchange.restated):
            if known.call_id == result.call_id and known.result in (text, result.content):
                turns.append(known)
                return
        # It is from a tool of the agent's own, or AutoGen's complaint about a call.
        ran = ToolRan(result.name, {}, text, result.call_id, ok=not result.is_error)
        self._state.add(ran)
        exchange.restated.append(ran)
        turns.append(ran)

    def _say(self, text: str, turns: list[Turn]) -> None:
        if text.strip():
            self._put(Said(self._redact(text)), turns)

    def _put(self, message: Opened | Said, turns: list[Turn]) -> None:
        """A message is journalled once, however many requests repeat it."""
        for known in self._messages:
            if known == message and not _holds(turns, known):
                turns.append(known)
                return
        self._state.add(message)
        self._messages.append(message)
        turns.append(message)


def _holds(turns: list[Turn], turn: Turn) -> bool:
    return any(each is turn for each in turns)


def _text_of(message: LLMMessage) -> str:
    parts = [message.content] if isinstance(message.content, str) else message.content
    text = "\n".join(map(_part_as_text, parts))
    source = getattr(message, "source", TASK_SOURCE)
    return text if source == TASK_SOURCE else f"{source}: {text}"


def _part_as_text(part: object) -> str:
    if isinstance(part, FunctionCall):
        return f"{part.name}({part.arguments})"
    return part if isinstance(part, str) else "(an image, left out)"
