"""A full disk makes anything fail, and none of that is the work's fault."""

import errno
import shutil

from core.errors import Paused
from supervisor.home import Home

# What failed for want of space may have given a little back on its way out.
_LEAST_FREE_BYTES = 512 * 1024
_NO_SPACE = ("No space left on device", "database or disk is full", "Disk quota exceeded")


def full_disk(home: Home, error: BaseException | None = None) -> str:
    """What to tell the person, or nothing when there is room."""
    full = (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or any(text in str(error) for text in _NO_SPACE)
        or shutil.disk_usage(home.data).free < _LEAST_FREE_BYTES
    )
    return f"The disk that holds {home.data} is full. Free some space, then resume." if full else ""


def require_room(home: Home) -> None:
    reason = full_disk(home)
    if reason:
        raise Paused(reason)
