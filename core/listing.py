"""Counts and long lists, in words that a person or a model will read."""

from collections.abc import Collection
from itertools import islice


def capped(items: Collection[str], limit: int) -> list[str]:
    """The first `limit` items, and one more that counts the rest."""
    rest = [f"and {len(items) - limit} more"] if len(items) > limit else []
    return [*islice(items, limit), *rest]


def in_a_row(names: Collection[str], limit: int) -> str:
    """As in `a, b and 3 more`."""
    shown = capped(names, limit)
    return " ".join([", ".join(shown[:limit]), *shown[limit:]])


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")


def first_line(script: str) -> str:
    """What names a command of many lines."""
    first, _, rest = script.strip().partition("\n")
    return f"{first} …" if rest else first
