"""How many changes to test at once, when a failure says nothing of which one is wrong."""

from collections import Counter
from collections.abc import Sequence

# A run tells most when it is as likely to pass as to fail.
_WANTED_CHANCE = 0.45


class FailureRates:
    """First tries are counted apart from mended ones, which fail far less often, or far more."""

    def __init__(self) -> None:
        self._refused: set[str] = set()
        self._judged: Counter[bool] = Counter()
        self._failed: Counter[bool] = Counter()

    def note(self, subtask: str, *, passed: bool) -> None:
        is_mended = subtask in self._refused
        self._judged[is_mended] += 1
        if not passed:
            self._failed[is_mended] += 1
            self._refused.add(subtask)

    def batch_size(self, subtasks: Sequence[str]) -> int:
        """How many of these, from the first on. It is all of them until one has failed."""
        chance = 1.0
        for size, subtask in enumerate(subtasks):
            is_mended = subtask in self._refused
            chance *= 1 - self._failed[is_mended] / (self._judged[is_mended] + 2)
            if size and chance < _WANTED_CHANCE:
                return size
        return len(subtasks)
