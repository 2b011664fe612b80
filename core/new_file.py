"""Making a file in as few system calls as it takes, since a large run makes hundreds of thousands."""

import os
from pathlib import Path

Owner = tuple[int, int] | None  # who must own what we create, when commands run as another user


def create_file(path: str | Path, content: bytes, owner: Owner = None, mode: int = 0o644) -> None:
    """Fails if anything is at `path`, so it cannot write through a link."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        while content:
            content = content[os.write(descriptor, content) :]
        os.fchmod(descriptor, mode)
        if owner:
            os.fchown(descriptor, *owner)
    finally:
        os.close(descriptor)
