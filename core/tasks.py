"""Concurrent work that never outlives its callers."""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Hashable, Iterable
from contextlib import asynccontextmanager
from typing import Any, Generic, TypeVar

T = TypeVar("T")


async def together(work: Iterable[Awaitable[T]]) -> list[T]:
    """Unlike a task group this raises the first error as it is, and unlike `gather` it ends the rest."""
    tasks = [asyncio.ensure_future(one) for one in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        await cancel_all(*tasks)


@asynccontextmanager
async def in_background(work: Awaitable[T]) -> AsyncIterator[Awaitable[T]]:
    task = asyncio.ensure_future(work)
    try:
        yield task
    finally:
        await cancel_all(task)


async def cancel_all(*tasks: "asyncio.Future[T]") -> None:
    """Waits, too, so that a command's processes are gone when its caller is."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


class SharedResults(Generic[T]):
    """A bounded cache of results, in which callers share work that is still in flight."""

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
                await cancel_all(task)

    def _keep(self, key: Hashable, result: T) -> None:
        weight = self._weigh(result)
        if weight is None or key in self._kept:
            return
        self._kept[key] = result, weight
        self._weight += weight
        while self._weight > self._capacity and len(self._kept) > 1:
            self._weight -= self._kept.popitem(last=False)[1][1]
