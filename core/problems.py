"""Validation errors in words that a person or a model can act on."""

import difflib
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

_SHOWN = 8
_NAME_CHARS, _CAUSE_CHARS = 60, 300
_UNION_TAGS = {"shell", "search"}
_CAUSES = {
    "missing": "is required",
    "string_type": "must be text, in quotes",
    **dict.fromkeys(["list_type", "tuple_type"], "must be a list"),
    **dict.fromkeys(["dict_type", "model_type"], "must be a table of keys and values"),
    **dict.fromkeys(["int_type", "int_parsing", "int_from_float"], "must be a whole number, without quotes"),
    **dict.fromkeys(["float_type", "float_parsing"], "must be a number, without quotes"),
    **dict.fromkeys(["bool_type", "bool_parsing"], "must be true or false, without quotes"),
}


def explain(error: ValidationError, shape: type[BaseModel] | None = None) -> str:
    """With the `shape` that was validated, an unknown key comes with what may have been meant."""
    problems = []
    for problem in error.errors(include_input=False, include_url=False)[:_SHOWN]:
        where = problem["loc"]
        cause = _CAUSES.get(problem["type"], problem["msg"].removeprefix("Value error, "))
        if problem["type"] == "extra_forbidden":
            cause = "unknown key" + (_advice(shape, where) if shape else "")
        elif problem["type"] == "model_type" and where[-1:] == ("search",) and len(where) > 2:
            cause = "must be a command in quotes, or a table with `absent`"
        place, cause = _place(where), _short(cause, _CAUSE_CHARS)
        problems.append(f"{place}: {cause}" if place else cause)
    if error.error_count() > _SHOWN:
        problems.append(f"and {error.error_count() - _SHOWN} more")
    return "; ".join(problems)


def _place(where: Sequence[int | str]) -> str:
    place = ""
    for part in where:
        if isinstance(part, int):
            place += f"[{part}]"
        elif not (part in _UNION_TAGS and place.endswith("]")):
            place += "." + _short(part if part.isprintable() else repr(part), _NAME_CHARS)
    return place.removeprefix(".")


def _short(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}...{text[-limit // 2 :]}"


def _advice(shape: type[BaseModel], where: Sequence[int | str]) -> str:
    known, key = _fields(shape), str(where[-1])
    for part in where[:-1]:
        inner = next(_tables_in(known.get(str(part))), None)
        if inner:
            known = _fields(inner)
    near = difflib.get_close_matches(key[:_NAME_CHARS].lower().replace("-", "_"), known, 1, 0.7)
    if near:
        return f" (did you mean {near[0]}?)"
    if key in _fields(shape):
        return " (it belongs at the top level, before the first table)"
    return f" (the keys here are {', '.join(known)})"


def _fields(shape: type[BaseModel]) -> dict[str, Any]:
    return {field.alias or name: field.annotation for name, field in shape.model_fields.items()}


def _tables_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _tables_in(inner)
