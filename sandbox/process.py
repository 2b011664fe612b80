"""Runs a job's process on this machine and sees it to its end."""

import asyncio
import errno
import subprocess
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TypeVar

from sandbox.api import Limit
from sandbox.runner import DidNotStart, Exit, Job

T = TypeVar("T")

_DRAIN_SECONDS = 2


class _Listener(asyncio.SubprocessProtocol):
    def __init__(self, job: Job) -> None:
        self._job = job
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._job.receive(fd, data)

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def uninterrupted(work: Awaitable[T]) -> T:
    """Finishes `work` however often the caller is cancelled, then lets the cancellation through."""
    task, cancelled = asyncio.ensure_future(work), None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        task.exception()
        raise cancelled
    return task.result()


async def to_the_end(work: Callable[[asyncio.Event], Awaitable[T]]) -> T:
    """A cancellation sets the event and waits, so there is no instant at which `work` is abandoned."""
    stop = asyncio.Event()
    task = asyncio.ensure_future(work(stop))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        stop.set()
        await uninterrupted(asyncio.gather(task, return_exceptions=True))
        raise


async def supervise(
    job: Job,
    arguments: Sequence[str],
    watch: Callable[[int], Awaitable[Limit]],
    kill: Callable[[int, bool], None],
    cwd: Path | None = None,
    stdin: int = subprocess.DEVNULL,
) -> Exit:
    """`watch` returns when a limit is passed. `kill` gets the process id, and whether it has exited."""

    async def see_through(stop: asyncio.Event) -> Exit:
        transport, listener = await _spawn(job, arguments, cwd, stdin)
        watching = asyncio.ensure_future(watch(transport.get_pid()))
        waits = [watching, *(asyncio.ensure_future(event.wait()) for event in (listener.exited, stop))]
        done, _ = await asyncio.wait(waits, timeout=job.timeout, return_when=asyncio.FIRST_COMPLETED)
        for wait in waits:
            wait.cancel()
        while True:
            exited = listener.exited.is_set()
            kill(transport.get_pid(), exited)
            if exited:
                break
            await _wait(listener.exited, 0.1)
        await _wait(listener.drained, _DRAIN_SECONDS)
        transport.close()
        if watching in done:
            return Exit(137, watching.result())
        code = transport.get_returncode() or 0
        return Exit(code if code >= 0 else 128 - code) if done else Exit(124, "time")

    ended = await to_the_end(see_through)
    if not job.started and not ended.limit:
        raise DidNotStart(job.stderr.text().strip() or f"{arguments[0]} exited with {ended.code}")
    return ended


async def _spawn(
    job: Job, arguments: Sequence[str], cwd: Path | None, stdin: int
) -> tuple[asyncio.SubprocessTransport, _Listener]:
    try:
        return await asyncio.get_running_loop().subprocess_exec(
            lambda: _Listener(job), *arguments, stdin=stdin, env={}, cwd=cwd, start_new_session=True
        )
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise
        raise DidNotStart(str(error)) from error


async def _wait(event: asyncio.Event, seconds: float) -> None:
    try:
        async with asyncio.timeout(seconds):
            await event.wait()
    except TimeoutError:
        return
