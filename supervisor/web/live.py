"""Server-sent events. One poller serves every viewer, and renders each view once however many watch it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field

from starlette.responses import StreamingResponse

from supervisor.journal.state import ACTIVE
from supervisor.releases.records import LEDGER
from supervisor.web.site import Caller, Site
from supervisor.web.visit import Visit

RUNS_A_PAGE = 50
_POLL_SECONDS = 0.4
_CLOCK_SECONDS = 3  # a run's clock moves on even when nothing happens
_HEARTBEAT_SECONDS = 15
# The poller rests this many times as long as it worked, so that watching takes little from the runs.
_REST_FACTOR = 30
Render = Callable[[Visit], str]  # gives one line of JSON


@dataclass
class _Feed:
    caller: Caller
    run: str | None  # None: the list of runs
    render: Render
    ends_on: tuple[str, ...]
    viewers: set[asyncio.Event] = field(default_factory=set)
    version: object = None
    message: bytes = b""
    over: bool = False


class Feeds:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._feeds: dict[tuple[str | None, str], _Feed] = {}
        self._closed = False

    def stream(
        self, caller: Caller, view: str, run: str | None, render: Render, ends_on: tuple[str, ...] = ()
    ) -> StreamingResponse:
        """Callers of one tenant who name the same `view` share its rendering. A page's stream never ends."""
        key = (caller.tenant.name if caller.tenant else None, view)
        messages = self._messages(caller, key, _Feed(caller, run, render, ends_on))
        return StreamingResponse(
            messages, media_type="text/event-stream", headers={"x-accel-buffering": "no"}
        )

    def close(self) -> None:
        self._closed = True
        for feed in self._feeds.values():
            _wake(feed)

    async def poll(self) -> None:
        while True:
            feeds = list(self._feeds.values())
            changed, worked = await asyncio.to_thread(self._refresh, feeds) if feeds else ([], 0.0)
            for feed, message, over in changed:
                feed.message, feed.over = message, over
                _wake(feed)
            await asyncio.sleep(max(_POLL_SECONDS, _REST_FACTOR * worked))

    def _refresh(self, feeds: list[_Feed]) -> tuple[list[tuple[_Feed, bytes, bool]], float]:
        began, changed = time.thread_time(), []
        for feed in feeds:
            try:
                update = self._update(feed)
                if update:
                    changed.append((feed, *update))
            except Exception:
                # One view that fails, say of a run that was just forgotten, must not stop the others.
                logging.getLogger(__name__).exception("A live view failed")
                changed.append((feed, b"", True))
        return changed, time.thread_time() - began

    def _update(self, feed: _Feed) -> tuple[bytes, bool] | None:
        with closing(Visit(self._site, feed.caller)) as visit:
            reader = visit.reader
            runs = [reader.run(feed.run)] if feed.run else reader.runs(RUNS_A_PAGE)
            ticking = any(run.status in ACTIVE for run in runs) and time.time() // _CLOCK_SECONDS
            # A rollback is in a target's ledger, and not in the journal.
            deploys = [
                path.stat().st_mtime_ns for path in reader.home.data.glob(f"deploy/targets/*/{LEDGER}")
            ]
            positions = [(run.id, run.status, reader.position(run.id)) for run in runs]
            version = (ticking, deploys, positions)
            if version == feed.version:
                return None
            feed.version = version
            is_over = any(run.status in feed.ends_on for run in runs)
            return f"data: {feed.render(visit)}\n\n".encode(), is_over

    async def _messages(
        self, caller: Caller, key: tuple[str | None, str], new: _Feed
    ) -> AsyncIterator[bytes]:
        if key not in self._feeds or self._feeds[key].over:
            self._feeds[key] = new
        feed, woken, sent = self._feeds[key], asyncio.Event(), b""
        feed.viewers.add(woken)
        try:
            # A token that is revoked loses its streams too.
            while not self._closed and await asyncio.to_thread(self._site.identify, caller.token) is not None:
                woken.clear()
                message, over = feed.message, feed.over
                yield b": alive\n\n" if message is sent else message
                sent = message
                if over:
                    yield b"event: end\ndata: {}\n\n"
                    return
                with suppress(TimeoutError):
                    await asyncio.wait_for(woken.wait(), _HEARTBEAT_SECONDS)
        finally:
            feed.viewers.discard(woken)
            if not feed.viewers and self._feeds.get(key) is feed:
                del self._feeds[key]


def _wake(feed: _Feed) -> None:
    for viewer in feed.viewers:
        viewer.set()
