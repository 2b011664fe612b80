"""OpenAI's Responses, without state on the server: reasoning travels encrypted in the history."""

import hashlib
import json
from collections.abc import Collection, Sequence
from typing import Any

from agents.gateway.failures import classify, stop_of
from agents.gateway.protocols import wire
from agents.gateway.protocols.wire import Json, count
from agents.gateway.spec import ModelSpec
from core.steps import Opened, Replied, ToolCall, Turn

_LEAST_OUTPUT = 16  # the API refuses a lower cap


class ResponseStream(wire.Stream):
    def __init__(self) -> None:
        self._items: list[Json] = []
        self._response: Json = {}

    def feed(self, event: Json) -> bool:
        match event.get("type"):
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete" | "response.failed":
                self._response = {"status": event["type"].removeprefix("response.")} | event["response"]
            case "error":
                raise classify(200, json.dumps(event, ensure_ascii=False))
        return bool(event.get("delta") or event.get("item"))

    def whole(self) -> Json:
        return self._response | {"output": self._response.get("output") or self._items}


class Responses(wire.Wire):
    path = "/responses"
    stream = ResponseStream
    quirks = ("encrypted content", "prompt_cache_breakpoint", "prompt_cache_key")

    def request(
        self, spec: ModelSpec, conversation: Sequence[Turn], max_output: int, quirks: Collection[str]
    ) -> Json:
        opened, early, rounds = wire.in_rounds(conversation)
        items: list[Json] = [{"role": "user", "content": _first_message(opened, quirks)}]
        items += ({"role": "user", "content": text} for text in early)
        for round_ in rounds:
            reply = round_.reply
            items += reply.raw if wire.is_own(reply, spec) else self.restate(None, reply.text, reply.calls)
            items += (
                {"type": "function_call_output", "call_id": call_id, "output": ran.result or wire.NO_OUTPUT}
                for call_id, ran in round_.results.items()
            )
            items += ({"role": "user", "content": text} for text in round_.said)
        body: Json = {
            "instructions": opened.system,
            "input": items,
            # Strict mode, the default here, would make every optional argument required.
            "tools": [{"type": "function", **tool, "strict": False} for tool in opened.tools],
            "max_output_tokens": max(max_output, _LEAST_OUTPUT),
            "store": False,
            "include": [] if "encrypted content" in quirks else ["reasoning.encrypted_content"],
        }
        if "prompt_cache_key" not in quirks:
            body["prompt_cache_key"] = _cache_key(opened)
        return body

    def reply(self, body: Json, spec: ModelSpec) -> Replied:
        reason = (body.get("incomplete_details") or {}).get("reason") or "max_output_tokens"
        stop = stop_of({"completed": "stop", "incomplete": reason}.get(body.get("status", "")))
        items, usage = body["output"], body.get("usage")
        thoughts = [item for item in items if item["type"] == "reasoning"]
        return Replied(
            text=_text_in(items),
            calls=[
                ToolCall(
                    id=item.get("call_id") or "",
                    name=item.get("name") or "",
                    arguments=wire.arguments_text(item.get("arguments")),
                )
                for item in items
                if item["type"] == "function_call"
            ],
            model=spec.id,
            reasoning="\n".join(
                p["text"] for t in thoughts for p in t.get("summary") or t.get("content") or ()
            ),
            stop="refusal" if any(part.get("refusal") for part in _parts(items)) else stop,
            protocol=spec.protocol,
            raw=items,
            input_tokens=count(usage, "input_tokens"),
            cached_tokens=count(usage, "input_tokens_details", "cached_tokens"),
            cache_write_tokens=count(usage, "input_tokens_details", "cache_write_tokens"),
            output_tokens=count(usage, "output_tokens"),
        )

    def restate(self, raw: Any, text: str, calls: list[ToolCall]) -> list[Json]:
        items: list[Json] = raw or []
        if _text_in(items) != text:
            items = [item for item in items if item.get("role") != "assistant"]
            items += [{"role": "assistant", "content": text}] if text else []
        made = (
            {"type": "function_call", "call_id": c["id"], "name": c["name"], "arguments": c["arguments"]}
            for c in map(wire.as_history, calls)
        )
        kept = [item | next(made) if item.get("type") == "function_call" else item for item in items]
        # Reasoning that nothing follows is refused.
        return [*kept, *made] if calls or text else [{"role": "assistant", "content": wire.NO_REPLY}]


def _first_message(opened: Opened, quirks: Collection[str]) -> str | list[Json]:
    """From GPT-5.6 on, a cached prefix is found only where a breakpoint ends it."""
    if not (opened.shared and opened.text) or "prompt_cache_breakpoint" in quirks:
        return opened.shared + opened.text
    return [
        {"type": "input_text", "text": opened.shared, "prompt_cache_breakpoint": {"mode": "explicit"}},
        {"type": "input_text", "text": opened.text},
    ]


def _cache_key(opened: Opened) -> str:
    """The same for all requests that share a prefix, so that they reach the machine that holds it."""
    prefix = json.dumps([opened.system, opened.tools, opened.shared])
    return f"oxherd-{hashlib.sha256(prefix.encode()).hexdigest()[:32]}"


def _parts(items: list[Json]) -> list[Json]:
    return [part for item in items if item.get("type") == "message" for part in item["content"]]


def _text_in(items: list[Json]) -> str:
    return "".join(part.get("text") or part.get("refusal") or "" for part in _parts(items))
