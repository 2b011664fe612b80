"""Compares the context that a transcript reports with a request, without the gateway's own encoders."""

import json

from core.steps import Opened, Replied, Said, ToolRan
from supervisor.home import Home
from supervisor.journal.reader import Reader
from supervisor.views.steps import step_in_context


def coders_replies(oxherd):
    return [entry for entry in oxherd.entries(Replied) if entry.role == "coder"]


def assert_reported_as_sent(oxherd, requests):
    """`requests` are those that the latest run's coders had replies to, in order."""
    reader = Reader(Home(oxherd.home, oxherd.home / "config.toml"))
    try:
        for entry, request in zip(coders_replies(oxherd), requests, strict=True):
            _, lines = step_in_context(reader, request.run, entry.seq)
            steps = [line.step for line in lines]
            assert [part for step in steps for part in _reported(step)] == list(_sent(request))
            assert [list(tool.values()) for tool in steps[0].tools] == _tools(request)
    finally:
        reader.close()


def _reported(step):
    match step:
        case Opened():
            parts = [("system", step.system), ("user", step.shared + step.text)]
        case Said():
            parts = [("user", step.text)]
        case Replied():
            parts = [("reasoning", step.reasoning), ("assistant", step.text)]
            parts += [(made["id"], made["name"], json.loads(made["arguments"])) for made in step.calls]
        case ToolRan():
            parts = [(step.call_id, step.result)]
    return [part for part in parts if part[1]]


def _tools(request):
    tools = [tool.get("function", tool) for tool in request.body.get("tools", [])]
    return [[t["name"], t["description"], t.get("parameters") or t["input_schema"]] for t in tools]


def _sent(request):
    system = request.body.get("instructions") or request.body.get("system")
    if system:
        yield "system", _text(system)
    first = 1 if request.messages[0]["role"] == "system" else 0
    for position, message in enumerate(request.messages):
        content = message.get("content")
        if position == first and isinstance(content, list):
            # The shared part and the coder's own are two blocks, so that a cache can end between them.
            opening = 2 if len(content) > 1 and any("cache" in key for key in content[0]) else 1
            message = message | {"content": [{"text": _text(content[:opening])}, *content[opening:]]}
        yield from _parts(message, message.get("role"))


def _text(content):
    return content if isinstance(content, str) else "".join(block["text"] for block in content)


def _parts(item, role):
    match item:
        case {"role": "tool"}:
            yield item["tool_call_id"], item["content"]
        case {"type": "tool_result"}:
            yield item["tool_use_id"], item["content"]
        case {"type": "function_call_output"}:
            yield item["call_id"], item["output"]
        case {"type": "function"}:
            yield item["id"], item["function"]["name"], json.loads(item["function"]["arguments"])
        case {"type": "tool_use"}:
            yield item["id"], item["name"], item["input"]
        case {"type": "function_call"}:
            yield item["call_id"], item["name"], json.loads(item["arguments"])
        case {"type": "thinking"}:
            yield "reasoning", item["thinking"]
        case {"type": "reasoning"}:
            yield "reasoning", _text(item["summary"])
        case {"text": text}:
            yield role, text
        case {"content": list(blocks)}:
            for block in blocks:
                yield from _parts(block, role)
        case _:
            if item.get("reasoning_content"):
                yield "reasoning", item["reasoning_content"]
            if item["content"]:
                yield role, item["content"]
            for made in item.get("tool_calls", ()):
                yield from _parts(made, role)
