"""How many calls are in flight, and how long a failing one is retried."""

import asyncio
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from agents.gateway.failures import Failure


class Throttle:
    """At most `jobs` calls at once. A 429 halves that number, and every two replies add one back."""

    def __init__(self, jobs: int):
        self._jobs = jobs
        self._limit = float(jobs)
        self._halvings = 0
        self._in_flight = 0
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        async with self._queue:
            while self._in_flight >= int(self._limit):
                self._freed.clear()
                await self._freed.wait()
            self._in_flight += 1
        halvings = self._halvings
        try:
            yield
            self._limit = min(self._jobs, self._limit + 0.5)
        except Failure as failure:
            # Calls that set out together and are refused together are one signal.
            if failure.kind == "busy" and halvings == self._halvings:
                self._halvings += 1
                self._limit = max(1, self._limit / 2)
            raise
        finally:
            self._in_flight -= 1
            self._freed.set()


@dataclass(frozen=True)
class Patience:
    """Limits for one call to one model. Times are in seconds."""

    tries: int = 7
    first_wait: float = 0.2  # doubles each time
    failing: float = 15  # no further try after this long, once three have failed
    retry_after: float = 30  # the wait when a server asks for more than `rate_limited`
    rate_limited: float = 65  # takes the place of `failing` when the server asks for time
    rest: float = 60  # how long a model that was given up on is passed over for its fallback

    def wait(self, failure: Failure, failed: int, spent: float) -> float | None:
        """How long to wait after the `failed`th failure, `spent` seconds in. None means give up."""
        backoff = self.first_wait * 2.0 ** (failed - 1) * random.uniform(0.8, 1.2)
        told = failure.retry_after if failure.retry_after <= self.rate_limited else self.retry_after
        wait = max(backoff, told)
        asked = failure.kind == "busy" or failure.retry_after
        # Limits are mostly by the minute, so a 429 that names no time is tried for longer.
        tries = self.tries + 1 if failure.kind == "busy" and not failure.retry_after else self.tries
        if failed >= tries or (failed >= 3 and spent + wait > (self.rate_limited if asked else self.failing)):
            return None
        return wait
