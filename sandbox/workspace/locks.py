"""Locks between processes. The kernel releases them when their holder dies."""

import asyncio
import fcntl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import BinaryIO


def try_lock(path: Path, *, shared: bool = False) -> BinaryIO | None:
    """The lock, held until the file is closed, or None if another has it."""
    file = path.open("ab")
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


@asynccontextmanager
async def locked(path: Path, *, shared: bool = False) -> AsyncIterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = try_lock(path, shared=shared)
    while not lock:
        await asyncio.sleep(0.02)
        lock = try_lock(path, shared=shared)
    with lock:
        yield
