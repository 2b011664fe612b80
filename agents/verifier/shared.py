"""A bounded cache of coroutine results, in which callers share work that is still in flight."""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class SharedResults(Generic[T]):
    def __init__(self, capacity: int, weigh: Callable[[T], int | None]) -> None:
        """`weigh` gives a result's share of the capacity, or None for one that must not be kept."""
        self._capacity, self._weigh = capacity, weigh
        self._kept: OrderedDict[Hashable, tuple[T, int]] = OrderedDict()
        self._weight = 0
        self._running: dict[Hashable, asyncio.Task[T]] = {}
        self._waiting: Counter[Hashable] = Counter()

    async def get(self, key: Hashable, compute: Callable[[], Coroutine[Any, Any, T]]) -> tuple[T, bool]:
        """The result, and whether another caller paid for it."""
        if key in self._kept:
            self._kept.move_to_end(key)
            return self._kept[key][0], True
        shared = key in self._running
        if not shared:
            self._running[key] = asyncio.create_task(compute())
        task = self._running[key]
        self._waiting[key] += 1
        try:
            result = await asyncio.shield(task)
            self._keep(key, result)
            return result, shared
        finally:
            self._waiting[key] -= 1
            if not self._waiting[key]:
                del self._waiting[key], self._running[key]
                if task.cancel():
                    await asyncio.wait([task])  # so that its processes are gone when the caller is

    def _keep(self, key: Hashable, result: T) -> None:
        weight = self._weigh(result)
        if weight is None or key in self._kept:
            return
        self._kept[key] = result, weight
        self._weight += weight
        while self._weight > self._capacity and len(self._kept) > 1:
            self._weight -= self._kept.popitem(last=False)[1][1]
