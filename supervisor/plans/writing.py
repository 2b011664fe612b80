"""A plan as a TOML file."""

import tomli_w

from core.codec import Json, encode
from core.plan import Plan


def plan_toml(plan: Plan) -> str:
    """Each subtask is a table of its own, with its checks inline, as a person would write it."""
    tables = encode([plan.terms, *plan.subtasks], defaults=False)
    return "\n[[subtasks]]\n".join(map(_table, tables))


def _table(fields: Json) -> str:
    return "".join(f"{key} = {_value(value)}\n" for key, value in fields.items())


def _value(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_value(part)}" for key, part in value.items()) + " }"
    if isinstance(value, list):
        items = [_value(item) for item in value]
        if sum(map(len, items)) < 90:
            return f"[{', '.join(items)}]"
        return "[\n" + "".join(f"    {item},\n" for item in items) + "]"
    multiline = isinstance(value, str) and "\r" not in value
    return tomli_w.dumps({"v": value}, multiline_strings=multiline).removeprefix("v = ").removesuffix("\n")
