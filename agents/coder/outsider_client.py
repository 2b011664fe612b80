"""Oxherd's metered model, in the form of an AutoGen model client."""

import json
from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import Any, Literal

from autogen_core import CancellationToken
from autogen_core.models import (
    ChatCompletionClient,
    CreateResult,
    FinishReasons,
    LLMMessage,
    ModelCapabilities,
    ModelFamily,
    ModelInfo,
    RequestUsage,
)
from autogen_core.tools import Tool, ToolSchema
from pydantic import BaseModel

from agents.coder.outsider_gate import AttemptOver, Gate
from agents.coder.outsider_transcript import OutsiderTranscript, content_of
from agents.gateway.tokens import most_tokens_in
from agents.runtime.collaborators import Collaborators, Failed
from core.errors import ContextOverflow
from core.steps import Replied, ToolSpec

ToolChoice = Tool | Literal["auto", "required", "none"]


class MeteredClient(ChatCompletionClient):
    def __init__(self, collaborators: Collaborators, transcript: OutsiderTranscript, gate: Gate) -> None:
        self._model, self._bounds = collaborators.model, collaborators.bounds
        self._transcript, self._gate = transcript, gate
        self._calls = 0

    async def create(
        self,
        messages: Sequence[LLMMessage],
        *,
        tools: Sequence[Tool | ToolSchema] = (),
        tool_choice: ToolChoice = "auto",
        json_output: bool | type[BaseModel] | None = None,
        extra_create_args: Mapping[str, Any] = {},
        cancellation_token: CancellationToken | None = None,
    ) -> CreateResult:
        if json_output or extra_create_args or tool_choice not in ("auto", "none"):
            raise ValueError(
                "Oxherd's model client takes no json_output, extra_create_args or forced tool_choice. "
                "Put options in the model's extra_body, and get structured results through a tool."
            )
        offered = [] if tool_choice == "none" else [_spec_of(tool) for tool in tools]
        reply = await self._gate.through(self._reply(messages, offered))
        finish_reason: FinishReasons = "function_calls" if reply.calls else "stop"
        return CreateResult(
            finish_reason="length" if reply.stop == "length" else finish_reason,
            content=content_of(reply),
            thought=reply.text if reply.calls and reply.text else None,
            usage=RequestUsage(reply.input_tokens, reply.output_tokens),
            cached=False,
        )

    async def create_stream(
        self, messages: Sequence[LLMMessage], **options: Any
    ) -> AsyncGenerator[str | CreateResult, None]:
        """A reply is journalled whole before anything acts on it, so it comes in one piece."""
        yield await self.create(messages, **options)

    async def close(self) -> None:
        """The connection is the run's, and other coders are using it."""

    def actual_usage(self) -> RequestUsage:
        replies = [exchange.reply for exchange in self._transcript.exchanges]
        return RequestUsage(sum(r.input_tokens for r in replies), sum(r.output_tokens for r in replies))

    def total_usage(self) -> RequestUsage:
        return self.actual_usage()

    def count_tokens(self, messages: Sequence[LLMMessage], *, tools: Sequence[Tool | ToolSchema] = ()) -> int:
        texts = [str(message.content) for message in messages] + [json.dumps(_spec_of(t)) for t in tools]
        return sum(map(most_tokens_in, texts))

    def remaining_tokens(
        self, messages: Sequence[LLMMessage], *, tools: Sequence[Tool | ToolSchema] = ()
    ) -> int:
        return self._bounds.context_tokens - self.count_tokens(messages, tools=tools)

    @property
    def capabilities(self) -> ModelCapabilities:
        return {"vision": False, "function_calling": True, "json_output": False}

    @property
    def model_info(self) -> ModelInfo:
        return ModelInfo(
            **self.capabilities,
            family=ModelFamily.UNKNOWN,
            structured_output=False,
            multiple_system_messages=True,
        )

    async def _reply(self, messages: Sequence[LLMMessage], tools: list[ToolSpec]) -> Replied:
        self._calls += 1
        if self._calls > self._bounds.steps:
            raise self._failure(f"It used all of its {self._bounds.steps} steps.")
        turns = self._transcript.turns_for(messages, tools)
        while True:  # after a refusal, asking again goes to the fallback or pauses the run
            try:
                reply = await self._model.reply(self._transcript.as_sent(turns))
            except ContextOverflow as error:
                raise self._failure(f"Its conversation grew too long for the model: {error}") from None
            reply = self._transcript.add_reply(reply, turns)
            if reply.stop != "refusal":
                return reply

    def _failure(self, reason: str) -> AttemptOver:
        self._gate.close(Failed(reason))
        return AttemptOver(reason)


def _spec_of(tool: Tool | ToolSchema) -> ToolSpec:
    schema = tool if isinstance(tool, dict) else tool.schema
    parameters = dict(schema.get("parameters") or {"type": "object", "properties": {}})
    return ToolSpec(name=schema["name"], description=schema.get("description", ""), parameters=parameters)
