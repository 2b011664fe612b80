"""Calls that only wrap, convert or list data which a test states. What they give is still the test's own."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agents.verifier.expectations.values import UNKNOWN, Value, collection, constant

_ROW = re.compile(r"(pytest\.)?param|(Arguments\.)?arguments|Arguments\.of")
_LIST = re.compile(r"vec|listOf|(Arrays\.)?asList|(List|Set|\w*Stream)\.of")
_WRAPPER = re.compile(
    r"(pytest\.)?approx|is|equal_?[tT]o|Some|Ok|u?int\d*|float\d*|list|tuple|(textwrap\.)?dedent|RegExp"
    r"|(String|Vec)\.from|Object\.values|(Collections\.)?singleton(List)?|Optional\.of|(Integer|Long|Double|Boolean)\.valueOf|re\.(escape|compile)"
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
    if callee == "all" and len(arguments) == 1 and arguments[0].operator:
        return arguments[0]
    data = arguments[0] if arguments else receiver
    if data is None or not data.stated:
        return None
    if length_of(name, data):
        return length_of(name, data)
    if name == "zip" and all(argument.items for argument in positional):
        columns = (argument.items or () for argument in positional)
        return collection([collection(row) for row in zip(*columns, strict=False)])
    if name in ("join", "Join"):
        return _joined([receiver, *arguments] if receiver and len(arguments) == 1 else arguments)
    if name == "keys" and data.items and all(row.key for row in data.items):
        return collection([constant(row.key or "") for row in data.items])
    if name in ("items", "entries", "enumerate") and data.items is not None:
        return collection([entry(row) for row in data.items])
    is_plain = _WRAPPER.fullmatch(callee) if arguments else _CONVERSION.fullmatch(name)
    return data if is_plain else None


def length_of(name: str, data: Value) -> Value | None:
    """Only of a helper's further arguments. Any other list may have been changed by the code under test."""
    if name in ("len", "length") and data.operator == "rest":
        return constant(str(len(data.items or ())))
    return None


def _joined(operands: Sequence[Value]) -> Value | None:
    """A list of texts and a separator, in either order."""
    lists = [operand.items for operand in operands if operand.items]
    separators = [
        operand.spaced for operand in operands if operand.items is None and operand.text is not None
    ]
    if len(lists) != 1 or len(separators) != 1 or any(item.text is None for item in lists[0]):
        return None
    return constant(re.sub(" +", " ", separators[0].join(item.spaced for item in lists[0])))


def entry(row: Value) -> Value:
    """A row beside its key or index."""
    return collection([constant(row.key) if row.key else UNKNOWN, replace(row, key=None)])
