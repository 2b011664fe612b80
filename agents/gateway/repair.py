"""Tool calls that a server failed to parse, and so passed on as text or inside a tool's name.

A repair is all or nothing. A reply that was cut, names an unknown tool, or only talks about markup is left
as it is, and the loop tells the model that it called no tool.
"""

import json
import re
from collections.abc import Collection, Sequence
from typing import Any

from agents.gateway.protocols.registry import restated
from agents.gateway.protocols.wire import arguments_text, object_in
from core.steps import Replied, ToolCall, Turn

_DSML = r"(?:\s?[｜|]{1,2}\s?DSML\s?[｜|]{1,2}\s?)?"
_WRAPPER = rf"</?{_DSML}(?:function_calls|tool_calls|calls)>|<｜tool▁calls▁(?:begin|end)｜>"
_OPENING = rf"<tool_call>|<{_DSML}invoke\s|<function=|<｜tool▁call▁begin｜>"
# The closing tag of the last call is often taken for a stop word and left off.
_BLOCKS = (
    r"<tool_call>(?P<inside>.*?)(?:</tool_call>|(?<=[>}\]])\s*\Z)",
    rf'<{_DSML}invoke\s+name="(?P<name>[^"]*)"\s*>(?P<inside>.*?)</{_DSML}invoke>',
    r"<function=(?P<name>[^>]*)>(?P<inside>.*?)</function>",
    r"<｜tool▁call▁begin｜>(?P<name>[\w-]+)<｜tool▁sep｜>(?P<inside>.*?)<｜tool▁call▁end｜>",
)
_PARAMETERS = (
    r"<arg_key>(?P<key>[^<]*)</arg_key>\s*<arg_value>(?P<value>.*?)</arg_value>",
    rf'<{_DSML}parameter\s+name="(?P<key>[^"]*)"(?:\s+string="(?P<string>true|false)")?\s*>'
    rf"(?P<value>.*?)</{_DSML}parameter>",
    r"<parameter=(?P<key>[^>]*)>\n?(?P<value>.*?)\n?</parameter>",
)
Parsed = tuple[str, dict[str, Any]]


def repair_calls(reply: Replied, tool_names: Collection[str]) -> Replied:
    if reply.stop != "end":
        return reply
    if reply.calls:
        calls = [_from_name(call, tool_names) for call in reply.calls]
        return reply if calls == reply.calls else restated(reply, reply.text, calls)
    prose, found = _from_text(reply.text)
    if not found or any(name not in tool_names for name, _ in found):
        return reply
    calls = [
        ToolCall(id=f"repaired_{index}", name=name, arguments=arguments_text(arguments))
        for index, (name, arguments) in enumerate(found)
    ]
    return restated(reply, prose, calls)


def with_unique_ids(reply: Replied, conversation: Sequence[Turn]) -> Replied:
    taken = {call["id"] for turn in conversation if isinstance(turn, Replied) for call in turn.calls} | {""}
    calls = []
    for call in reply.calls:
        call_id, number = str(call["id"]), len(taken)
        while call_id in taken:
            call_id, number = f"call_{number}", number + 1
        taken.add(call_id)
        calls.append(ToolCall(id=call_id, name=call["name"], arguments=call["arguments"]))
    return restated(reply, reply.text, calls)


def _from_name(call: ToolCall, tool_names: Collection[str]) -> ToolCall:
    if call["name"] in tool_names:
        return call
    written = re.sub(r"^(?:\s|<tool_call>|functions\.)+|</tool_call>\s*$", "", call["name"])
    found = _from_text(written)[1] or _inside_tool_call(written)
    if not found:
        debris = re.fullmatch(r"([\w-]+)(?:\s|</?[^<>]+>|<\|channel\|>\w*|:\d+)*", written)
        found = [(debris[1], {})] if debris else []
    if len(found) != 1 or found[0][0] not in tool_names:
        return call
    name, in_name = found[0]
    if not in_name:
        return ToolCall(id=call["id"], name=name, arguments=call["arguments"])
    given = object_in(call["arguments"])
    if given is None or any(given.get(key, value) != value for key, value in in_name.items()):
        return call
    return ToolCall(id=call["id"], name=name, arguments=arguments_text(in_name | given))


def _from_text(text: str) -> tuple[str, list[Parsed]]:
    """The prose and the calls of a text that ends in nothing but whole calls."""
    start = re.search(f"{_WRAPPER}|{_OPENING}", text)
    if not start:
        return "", _json_calls(re.sub(r"\A```(?:json)?\n|\n```\Z", "", text.strip()))
    prose = text[: start.start()]
    if prose.count("`") % 2:  # inside a code span or fence
        return text, []
    found: list[Parsed] = []
    for block in _sequence(_BLOCKS, text[start.start() :], rf"(?:\s|{_WRAPPER})*") or ():
        if "name" not in block.groupdict():
            calls = _inside_tool_call(block["inside"])
        else:
            arguments = _arguments(block["inside"])
            calls = [] if arguments is None else [(block["name"], arguments)]
        if not calls:
            return text, []
        found += calls
    return prose.rstrip(), found


def _inside_tool_call(inside: str) -> list[Parsed]:
    """Hermes writes JSON here, Qwen a <function=…> block, and GLM a name and then its arguments."""
    inside = inside.strip()
    if inside.startswith("<function="):
        return _from_text(inside)[1]
    named = re.match(r"[\w-]+", inside)
    if named:
        arguments = _arguments(inside[named.end() :])
        return [] if arguments is None else [(named[0], arguments)]
    return _json_calls(inside)


def _json_calls(text: str) -> list[Parsed]:
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return []
    found = []
    for call in value if isinstance(value, list) else [value]:
        if not isinstance(call, dict) or not isinstance(call.get("name"), str):
            return []
        arguments = object_in(arguments_text(call.get("arguments", call.get("parameters", ()))))
        if arguments is None:
            return []
        found.append((call["name"], arguments))
    return found


def _arguments(inside: str) -> dict[str, Any] | None:
    """Values stay text unless the markup types them; the tool's schema converts the rest."""
    parameters = _sequence(_PARAMETERS, inside, r"\s*")
    if parameters is None:
        return object_in(inside)
    arguments = {}
    for parameter in parameters:
        value = parameter["value"]
        if parameter.groupdict().get("string") == "false":
            value = (object_in(f'{{"value": {value}}}') or {}).get("value", value)
        arguments[parameter["key"].strip()] = value
    return arguments if len(arguments) == len(parameters) else None


def _sequence(patterns: Sequence[str], text: str, filler: str) -> list[re.Match[str]] | None:
    """The matches that make up all of `text`, with only `filler` between them."""
    matches: list[re.Match[str]] = []
    position = 0
    while (gap := re.compile(filler).match(text, position)) and gap.end() < len(text):
        tried = (re.compile(pattern, re.DOTALL).match(text, gap.end()) for pattern in patterns)
        match = next(filter(None, tried), None)
        if not match:
            return None
        matches.append(match)
        position = match.end()
    return matches
