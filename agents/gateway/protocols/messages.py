"""Anthropic's messages."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from agents.gateway.failures import stop_of
from agents.gateway.protocols import wire
from agents.gateway.protocols.wire import Json, count
from agents.gateway.spec import ModelSpec
from core.steps import Replied, ToolCall, Turn

_BREAKPOINT = {"cache_control": {"type": "ephemeral"}}


class MessageStream(wire.Stream):
    def __init__(self) -> None:
        self._blocks: dict[int, Json] = {}
        self._pieces: dict[tuple[int, str], list[str]] = defaultdict(list)
        self._usage: Json = {}
        self._ending: Json = {}

    def feed(self, event: Json) -> bool:
        had_tokens = False
        match event.get("type"):
            case "content_block_delta":
                for key, piece in event["delta"].items():
                    if key != "type" and piece and isinstance(piece, str):
                        self._pieces[event["index"], key].append(piece)
                        had_tokens = True
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
                had_tokens = True
            case "message_start":
                self._usage = event["message"].get("usage") or {}
                self._usage.pop("output_tokens", None)  # a placeholder; the real count comes at the end
            case "message_delta":
                self._ending |= {key: value for key, value in event["delta"].items() if value}
                self._usage |= {key: value for key, value in (event.get("usage") or {}).items() if value}
        return had_tokens

    def whole(self) -> Json:
        for (index, key), pieces in self._pieces.items():
            block = self._blocks[index]
            if key == "partial_json":
                block["input"] = wire.joined(pieces)  # stays text, since it may be cut or malformed
            else:
                block[key] = wire.joined([block.get(key) or "", *pieces])
        return self._ending | {"content": list(self._blocks.values()), "usage": self._usage}


class Messages(wire.Wire):
    path = "/v1/messages"
    stream = MessageStream
    quirks = ("cache_control",)

    def request(
        self, spec: ModelSpec, conversation: Sequence[Turn], max_output: int, quirks: Collection[str]
    ) -> Json:
        opened, early, rounds = wire.in_rounds(conversation)
        system, shared = _texts([opened.system]), _texts([opened.shared])
        messages: list[Json] = [{"role": "user", "content": shared + _texts([opened.text, *early])}]
        for round_ in rounds:
            messages += self._exchange(round_, spec)
        if "cache_control" not in quirks:
            # The previous request's end is marked too, as a breakpoint looks back only some 20 blocks.
            for blocks in [shared or system, *(message["content"] for message in messages[::2][-2:])]:
                if blocks:
                    blocks[-1] |= _BREAKPOINT
        tools = [
            {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
            for tool in opened.tools
        ]
        optional = {"system": system, "tools": tools}
        return {"messages": messages, "max_tokens": max_output} | {k: v for k, v in optional.items() if v}

    def _exchange(self, round_: wire.Round, spec: ModelSpec) -> list[Json]:
        reply, own = round_.reply, wire.is_own(round_.reply, spec)
        ids = {id_: id_ if own else re.sub(r"[^A-Za-z0-9_-]", "_", id_) for id_ in round_.results}
        calls = [ToolCall(id=ids[c["id"]], name=c["name"], arguments=c["arguments"]) for c in reply.calls]
        results = [
            {"type": "tool_result", "tool_use_id": ids[call_id], "content": ran.result or wire.NO_OUTPUT}
            | ({} if ran.ok else {"is_error": True})
            for call_id, ran in round_.results.items()
        ]
        return [
            {"role": "assistant", "content": reply.raw if own else self.restate(None, reply.text, calls)},
            {"role": "user", "content": results + _texts(round_.said) or _texts(["Go on."])},
        ]

    def reply(self, body: Json, spec: ModelSpec) -> Replied:
        stop, blocks, usage = stop_of(body.get("stop_reason")), body["content"], body.get("usage")
        cached, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
        if (
            stop == "length"
            and blocks
            and blocks[-1]["type"] == "thinking"
            and not blocks[-1].get("signature")
        ):
            raw = blocks[:-1]  # cut before it was signed
        else:
            raw = blocks
        text = _text_in(blocks)
        if stop == "refusal":
            text = _reason_in(body.get("stop_details") or {}) or text
        return Replied(
            text=text,
            calls=[
                ToolCall(
                    id=block.get("id") or "",
                    name=block.get("name") or "",
                    arguments=wire.arguments_text(block.get("input")),
                )
                for block in blocks
                if block["type"] == "tool_use"
            ],
            model=spec.id,
            reasoning="".join(block.get("thinking", "") for block in blocks),
            stop=stop,
            protocol=spec.protocol,
            raw=raw,
            input_tokens=count(usage, "input_tokens") + cached + written,
            cached_tokens=cached,
            cache_write_tokens=written,
            output_tokens=count(usage, "output_tokens"),
        )

    def restate(self, raw: Any, text: str, calls: list[ToolCall]) -> list[Json]:
        blocks: list[Json] = raw or []
        if _text_in(blocks) != text:
            blocks = [block for block in blocks if block["type"] != "text"] + _texts([text])
        uses = (
            {"type": "tool_use", "id": c["id"], "name": c["name"], "input": wire.object_in(c["arguments"])}
            for c in map(wire.as_history, calls)
        )
        # Each block keeps its place, because thinking is signed together with what came before it.
        kept = [
            block | next(uses) if block["type"] == "tool_use" else block
            for block in blocks
            if block["type"] != "text" or block["text"].strip()
        ]
        return [*kept, *uses] if calls or text.strip() else kept + _texts([wire.NO_REPLY])


def _reason_in(stop_details: Json) -> str:
    return ": ".join(stop_details[key] for key in ("category", "explanation") if stop_details.get(key))


def _texts(texts: list[str]) -> list[Json]:
    return [{"type": "text", "text": text} for text in texts if text.strip()]


def _text_in(blocks: list[Json]) -> str:
    return "".join(block["text"] for block in blocks if block["type"] == "text")
