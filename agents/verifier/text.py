"""Keeps what is shown to a person or a model within bounds."""

from collections.abc import Collection

from core.listing import capped


def head_and_tail(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    head = limit // 4
    return f"{text[:head]}\n[{len(text) - limit} characters left out]\n{text[head - limit :]}"


def listed(items: Collection[str], limit: int = 30, between: str = "\n  ") -> str:
    return between.join(capped(items, limit))
