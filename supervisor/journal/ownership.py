"""One process owns a run at a time. The lock is the kernel's, so it dies with its holder."""

import fcntl
import os
import time

from supervisor.home import Home

_TRIES = 5


def take(home: Home, run: str) -> int | None:
    """The descriptor that holds the lock, or None when another process has it."""
    descriptor = _open(home, run)
    # Someone who only looks holds the lock for an instant, so one refusal proves nothing.
    for _ in range(_TRIES):
        if _locks(descriptor, fcntl.LOCK_EX):
            return descriptor
        time.sleep(0.01)
    os.close(descriptor)
    return None


def is_owned(home: Home, run: str) -> bool:
    descriptor = _open(home, run)
    try:
        return not _locks(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)


def _open(home: Home, run: str) -> int:
    return os.open(home.folder("locks") / run, os.O_RDWR | os.O_CREAT, 0o600)


def _locks(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
