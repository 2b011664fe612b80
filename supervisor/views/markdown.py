"""Markdown in which text from users, repositories and models stays text."""

import re
from collections.abc import Iterable, Sequence

_MARKUP = re.compile(r"[\\`*\[\]<>|~#!&$]|(?<![^\W_])_|_(?![^\W_])")
_STARTS_A_LIST = re.compile(r"^(?:(?=[-+])|\d+(?=[.)](?: |$)))")


def table(head: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    if not rows:
        return ""
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (head, ["---"] * len(head), *rows))


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {text(item)}" for item in items)


def text(words: str) -> str:
    """Keeps `code` spans, and makes all other markup plain."""
    parts = re.split(r"(?<!`)`([^`|]+)`(?!`)", " ".join(words.split()))
    line = "".join(
        code(part) if index % 2 else _MARKUP.sub(r"\\\g<0>", part) for index, part in enumerate(parts)
    )
    return _STARTS_A_LIST.sub(r"\g<0>\\", line)


def _fence(words: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(ticks) + 1 for ticks in re.findall("`+", words))])


def code(words: str, *, in_table: bool = False) -> str:
    line, fence = " ".join(words.split()), _fence(words, 1)
    line = line.replace("|", "\\|") if in_table else line
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def block(words: str) -> str:
    return f"{_fence(words, 3)}\n{words}\n{_fence(words, 3)}"
