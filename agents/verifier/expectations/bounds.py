"""Limits such as `size <= 3000`, which a tighter limit can stand for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from agents.verifier.expectations.values import Value

_UPPER = frozenset(["<", "<=", "less", "below", "most", "lt", "lte"])
_LOWER = frozenset([">", ">=", "greater", "above", "least", "gt", "gte"])


@dataclass(frozen=True)
class Bound:
    subject: int  # its shape
    is_upper: bool
    limit: float

    def is_tighter_than(self, other: "Bound") -> bool:
        if (self.subject, self.is_upper) != (other.subject, other.is_upper):
            return False
        return self.limit < other.limit if self.is_upper else self.limit > other.limit


def bound_of(words: Collection[str], operands: Sequence[Value], holds: bool) -> Bound | None:
    """`words` are those of an assertion's name, or an operator."""
    says_less, says_more = not _UPPER.isdisjoint(words), not _LOWER.isdisjoint(words)
    if says_less == says_more or len(operands) != 2:
        return None
    comes_first = operands[0].computed
    subject, limit = operands if comes_first else operands[::-1]
    if not subject.shape:  # nothing is known of it
        return None
    try:
        return Bound(subject.shape, (says_less == holds) == comes_first, float(limit.text or ""))
    except ValueError:
        return None
