"""OpenAI's chat completions, as Qiniu, DeepSeek, Z.ai, vLLM, llama.cpp and Ollama also speak it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from agents.gateway.failures import stop_of
from agents.gateway.protocols import wire
from agents.gateway.protocols.wire import Json, count
from agents.gateway.spec import ModelSpec
from core.steps import Replied, ToolCall, Turn

_TEXTS = ("content", "reasoning_content", "reasoning", "refusal")


@dataclass
class _Call:
    fields: Json = field(default_factory=dict)  # the id, and anything that a provider signs the call with
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class ChatStream(wire.Stream):
    def __init__(self) -> None:
        self._texts: dict[str, list[str]] = defaultdict(list)
        self._details: list[Json] = []
        self._calls: list[_Call] = []
        self._open: dict[int | None, _Call] = {}
        self._finish: str | None = None
        self._usage: Json | None = None

    def feed(self, event: Json) -> bool:
        self._usage = event.get("usage") or self._usage
        had_tokens = False
        for choice in event.get("choices") or ():
            self._finish = choice.get("finish_reason") or self._finish
            for key, value in (choice.get("delta") or {}).items():
                if key in _TEXTS and value is not None:
                    self._texts[key].append(value)
                    had_tokens |= bool(value)
                elif key == "tool_calls":
                    for part in value or ():
                        self._add_to_call(part)
                        had_tokens |= any((part.get("function") or {}).values())
                elif key == "reasoning_details":
                    self._details += value or ()
                    had_tokens |= bool(value)
        return had_tokens

    def _add_to_call(self, part: Json) -> None:
        function, index = part.get("function") or {}, part.get("index")
        name, arguments, call = function.get("name") or "", function.get("arguments"), self._open.get(index)
        # Some servers number every call 0, or not at all; some repeat the id and name in each piece.
        if call is None or (name and call.name and _starts_another(call, part.get("id"), arguments)):
            call = self._open[index] = _Call()
            self._calls.append(call)
        call.fields = {k: v for k, v in part.items() if v and k not in ("index", "function")} | call.fields
        if name != call.name:
            call.name += name
        if arguments:
            call.arguments.append(wire.arguments_text(arguments))

    def whole(self) -> Json:
        message: Json = {key: wire.joined(pieces) for key, pieces in self._texts.items()}
        message["reasoning_details"] = _merged(self._details) or None
        message["tool_calls"] = [
            call.fields | {"function": {"name": call.name, "arguments": wire.joined(call.arguments)}}
            for call in self._calls
        ]
        return {"choices": [{"message": message, "finish_reason": self._finish}], "usage": self._usage}


def _merged(fragments: list[Json]) -> list[Json]:
    """OpenRouter streams a block of reasoning in fragments, and its signature is good only for the whole."""
    blocks: dict[object, Json] = {}
    for position, fragment in enumerate(fragments):
        # An encrypted block comes whole, and several may share an index.
        key = position if fragment.get("data") else (fragment.get("type"), fragment.get("index"))
        block = blocks.setdefault(key, {})
        for name, value in fragment.items():
            if name in ("text", "summary"):
                block[name] = wire.joined([block.get(name, ""), value or ""])
            elif value or name not in block:
                block[name] = value
    return list(blocks.values())


def _starts_another(call: _Call, call_id: str | None, arguments: object) -> bool:
    if call_id and call_id != call.fields.get("id", call_id):
        return True
    return bool(arguments) and wire.object_in("".join(call.arguments)) is not None


class Chat(wire.Wire):
    path = "/chat/completions"
    stream = ChatStream
    quirks = ("max_completion_tokens", "stream_options", "reasoning_content")

    def request(
        self, spec: ModelSpec, conversation: Sequence[Turn], max_output: int, quirks: Collection[str]
    ) -> Json:
        opened, early, rounds = wire.in_rounds(conversation)
        messages: list[Json] = [{"role": "system", "content": opened.system}] if opened.system else []
        messages.append({"role": "user", "content": opened.shared + opened.text})
        messages += ({"role": "user", "content": text} for text in early)
        for round_ in rounds:
            reply = round_.reply
            spoken = reply.raw if wire.is_own(reply, spec) else self.restate(None, reply.text, reply.calls)
            if "reasoning_content" in quirks:
                spoken = {"reasoning_content": reply.reasoning} | spoken
            messages.append(spoken)
            messages += (
                {"role": "tool", "tool_call_id": call_id, "content": ran.result or wire.NO_OUTPUT}
                for call_id, ran in round_.results.items()
            )
            messages += ({"role": "user", "content": text} for text in round_.said)
        newer = spec.is_at_openai or "max_completion_tokens" in quirks
        body: Json = {"messages": messages, "max_completion_tokens" if newer else "max_tokens": max_output}
        if opened.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in opened.tools]
        if "stream_options" not in quirks:
            body["stream_options"] = {"include_usage": True}
        return body

    def reply(self, body: Json, spec: ModelSpec) -> Replied:
        choice, usage = body["choices"][0], body.get("usage")
        stop, message = stop_of(choice.get("finish_reason")), choice["message"]
        return Replied(
            text=message.get("refusal") or message.get("content") or "",
            calls=[
                ToolCall(
                    id=call.get("id") or "",
                    name=call["function"].get("name") or "",
                    arguments=wire.arguments_text(call["function"].get("arguments")),
                )
                for call in message.get("tool_calls") or ()
            ],
            model=spec.id,
            reasoning=message.get("reasoning_content") or message.get("reasoning") or "",
            stop="refusal" if message.get("refusal") else stop,
            protocol=spec.protocol,
            raw=message,
            input_tokens=count(usage, "prompt_tokens"),
            cached_tokens=count(usage, "prompt_tokens_details", "cached_tokens")
            or count(usage, "prompt_cache_hit_tokens")
            or count(usage, "cached_tokens"),
            cache_write_tokens=count(usage, "prompt_tokens_details", "cache_write_tokens"),
            output_tokens=count(usage, "completion_tokens"),
        )

    def restate(self, raw: Any, text: str, calls: list[ToolCall]) -> Json:
        raw = raw or {}
        message = {"role": "assistant", "content": text if text or calls else wire.NO_REPLY}
        reasoning = {key: value for key, value in raw.items() if "reasoning" in key and value is not None}
        originals = raw.get("tool_calls") or [{}] * len(calls)
        made = [
            {key: value for key, value in original.items() if key != "index"}
            | {
                "id": c["id"],
                "type": "function",
                "function": {"name": c["name"], "arguments": c["arguments"]},
            }
            for original, c in zip(originals, map(wire.as_history, calls), strict=True)
        ]
        return message | reasoning | ({"tool_calls": made} if made else {})
