"""A cache for values of very different sizes."""

from collections.abc import Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Recent(Generic[K, V]):
    """Keeps what was used lately, up to a total weight. Threads may share it, and at worst lose an entry."""

    def __init__(self, capacity: int) -> None:
        self._half = capacity // 2
        self._young: dict[K, tuple[V, int]] = {}
        self._old: dict[K, tuple[V, int]] = {}
        self._weight_of_young = 0

    def get(self, key: K) -> V | None:
        kept = self._young.get(key)
        if kept:
            return kept[0]
        kept = self._old.get(key)
        return self.keep(key, *kept) if kept else None

    def keep(self, key: K, value: V, weight: int) -> V:
        # Dropping the older half at once spares each lookup the work of keeping an order.
        if self._weight_of_young > self._half:
            self._old, self._young, self._weight_of_young = self._young, {}, 0
        self._young[key] = value, weight
        self._weight_of_young += weight
        return value
