"""Keeps what is shown to a person or a model within bounds."""

import re
from collections.abc import Collection

from core.listing import capped

_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")


def head_and_tail(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    head = limit // 4
    return f"{text[:head]}\n[{len(text) - limit} characters left out]\n{text[head - limit :]}"


def listed(items: Collection[str], limit: int = 30, between: str = "\n  ") -> str:
    return between.join(capped(items, limit))


def without_colours(text: str) -> str:
    return _TERMINAL_CODE.sub("", text) if "\x1b" in text else text
