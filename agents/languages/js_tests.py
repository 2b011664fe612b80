"""How the test runners of JavaScript declare tests: `describe`, `it`, `test` and their variants."""

import re

from ast_grep_py import SgNode

from agents.languages.nodes import field_text, find, kinds, parts
from agents.languages.protocol import TestCase

FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_TEST = re.compile(r"(?:t\.)?([xf]?)(?:test|it|specify)((?:\.\w+)*)")
_GROUP = re.compile(r"(?:test\.)?([xf]?)(?:describe|context|suite)((?:\.\w+)*)")
_NOT_TESTS = re.compile(r"\.(before|after|use|step|extend|set)")
_PREFIXES = {"x": "skip", "f": "only"}


def tests_under(root: SgNode) -> list[TestCase]:
    tests = []
    around: list[TestCase] = []
    for call in find(root, kinds("call_expression")):
        callee = _callee(call)
        group = _GROUP.fullmatch(callee)
        match = group or _TEST.fullmatch(callee)
        arguments = arguments_of(call)
        if not match or not arguments or _NOT_TESTS.match(match[2]) or _is_called(call):
            continue
        while around and around[-1].node.range().end.index <= call.range().start.index:
            around.pop()
        around.append(_test(call, match, arguments, around[-1] if around else None))
        if not group:
            tests.append(around[-1])
    return tests


def arguments_of(call: SgNode) -> list[SgNode]:
    arguments = call.field("arguments")
    return parts(arguments) if arguments and arguments.kind() == "arguments" else []


def _callee(call: SgNode) -> str:
    """`it.each` for `it.each(table)(…)`."""
    function = call.field("function")
    if function and function.kind() == "call_expression":
        function = function.field("function")
    return "".join(function.text().split()) if function else ""


def _is_called(call: SgNode) -> bool:
    parent = call.parent()
    return parent is not None and parent.kind() == "call_expression"


def _test(call: SgNode, callee: re.Match[str], arguments: list[SgNode], group: TestCase | None) -> TestCase:
    title = arguments[0].text()
    if arguments[0].kind() in ("string", "template_string"):
        title = re.sub(r"\\(.)", r"\1", title[1:-1])
    elif arguments[0].kind() in FUNCTIONS:
        title = field_text(arguments[0], "name")
    marks = tuple(filter(None, [_PREFIXES.get(callee[1], ""), *callee[2].split(".")]))
    bodies = [argument.field("body") for argument in arguments if argument.kind() in FUNCTIONS]
    body = bodies[-1] if bodies else None
    if group is None:
        return TestCase((title,), call, body, marks)
    return TestCase((*group.titles, title), call, body, marks + group.marks)
