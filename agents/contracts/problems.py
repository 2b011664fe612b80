"""Validation errors in words that a person or a model can act on."""

from pydantic import ValidationError

_SHOWN = 8
_UNION_TAGS = {"shell", "search"}


def explain(error: ValidationError) -> str:
    problems = []
    for problem in error.errors()[:_SHOWN]:
        parts = [part for part in problem["loc"] if part not in _UNION_TAGS]
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts).lstrip(".")
        causes = {"extra_forbidden": "unknown key", "missing": "is required"}
        cause = causes.get(problem["type"], problem["msg"].removeprefix("Value error, "))
        problems.append(f"{place}: {cause}" if place else cause)
    if error.error_count() > _SHOWN:
        problems.append(f"and {error.error_count() - _SHOWN} more")
    return "; ".join(problems)
