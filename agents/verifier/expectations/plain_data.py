"""Calls that only wrap, convert or list data which a test states. What they give is still the test's own."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agents.verifier.expectations.values import UNKNOWN, Value, collection, constant

_ROW = re.compile(r"(pytest\.)?param|(Arguments\.)?arguments|Arguments\.of")
_LIST = re.compile(r"vec|listOf|(Arrays\.)?asList|(List|Set|\w*Stream)\.of")
_WRAPPER = re.compile(
    r"(pytest\.)?approx|is|equal_?[tT]o|Some|Ok|u?int\d*|float\d*|list|tuple|(textwrap\.)?dedent|RegExp"
    r"|(String|Vec)\.from|Optional\.of|(Integer|Long|Double|Boolean)\.valueOf|re\.(escape|compile)"
)
_CONVERSION = re.compile(r"to_(string|owned|vec)|(into_)?iter|into|stream|values|copied|cloned|clone")


def plain_data(callee: str, receiver: Value | None, arguments: Sequence[Value]) -> Value | None:
    """`callee` is dotted, as in `List.of`. None for any other call."""
    name = callee.rpartition(".")[2]
    positional = [argument for argument in arguments if argument.key is None]
    if _ROW.fullmatch(callee):
        return replace(collection(positional), operator="row")
    if _LIST.fullmatch(callee) or callee == "dict":
        return collection(arguments)
    data = arguments[0] if arguments else receiver
    if data is None or not data.stated:
        return None
    if name in ("items", "entries", "enumerate") and data.items is not None:
        return collection([entry(row) for row in data.items])
    is_plain = _WRAPPER.fullmatch(callee) if arguments else _CONVERSION.fullmatch(name)
    return data if is_plain else None


def entry(row: Value) -> Value:
    """A row beside its key or index."""
    return collection([constant(row.key) if row.key else UNKNOWN, replace(row, key=None)])
