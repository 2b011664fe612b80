"""Git itself, with nobody's configuration."""

import asyncio
import errno
import os
from pathlib import Path

from sandbox.api import SandboxLost

_NO_CONFIGURATION = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"}


async def git(folder: Path, *arguments: str | Path, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
    """Runs git in a repository of our own, never in a workspace."""
    pipe = asyncio.subprocess.PIPE
    env = {"PATH": os.environ.get("PATH", os.defpath), **_NO_CONFIGURATION}
    process = await asyncio.create_subprocess_exec(
        "git", "-C", folder, *arguments, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=True
    )
    try:
        output, errors = await process.communicate(stdin)
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode not in ok:
        message = errors.decode(errors="replace").strip()
        full = os.strerror(errno.ENOSPC)
        if full in message or "Out of diskspace" in message:  # Git reports it only in words.
            raise OSError(errno.ENOSPC, full)
        raise SandboxLost(f"git {arguments[0]} failed in {folder}: {message}")
    return output


def make_bare(folder: Path) -> None:
    """The least that git accepts as a repository."""
    for name in ("objects/pack", "objects/info", "refs"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    head = folder / "HEAD"
    if not head.exists() or not head.stat().st_size:
        head.write_text("ref: refs/heads/main\n")
