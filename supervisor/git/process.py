"""Running the git program on a repository that we trust, with no hook, prompt or index refresh."""

import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from core.errors import UsageError

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "protocol.file.allow=always",
)
# Set when Oxherd is started from a git hook or alias; they would point every call at one repository.
_REDIRECTS = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"),
    *("GIT_NAMESPACE", "GIT_QUARANTINE_PATH", "GIT_LITERAL_PATHSPECS", "GIT_DIFF_OPTS"),
)
# For the private repository, which the person's settings could only break: safe.bareRepository, fsckObjects.
UNCONFIGURED = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class GitFailed(UsageError):
    def __init__(self, folder: Path, verb: str, stderr: str) -> None:
        self.detail = " ".join(stderr.split())
        super().__init__(f"git {verb} failed in {folder}: {self.detail}")


def git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    env: Mapping[str, str] = {},
    ok: tuple[int, ...] = (0,),
    settings: Sequence[str] = (),
) -> bytes:
    inherited = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    quiet = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    command = [
        "git",
        "-C",
        str(folder),
        *(part for setting in (*_SETTINGS, *settings) for part in ("-c", setting)),
        *arguments,
    ]
    try:
        # A session of its own, so that a signal meant for us does not leave git's lock files behind.
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            env={**inherited, **quiet, **env},
            start_new_session=True,
        )
    except FileNotFoundError:
        raise UsageError("git is not installed. Install it with your package manager.") from None
    if done.returncode not in ok:
        raise GitFailed(folder, arguments[0], done.stderr.decode(errors="replace"))
    return done.stdout


def git_text(folder: Path, *arguments: str, env: Mapping[str, str] = {}, ok: tuple[int, ...] = (0,)) -> str:
    return os.fsdecode(git(folder, *arguments, env=env, ok=ok)).rstrip("\n")


def nul_separated(names: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\0" for name in names)


def paths(output: bytes) -> list[str]:
    return [os.fsdecode(path) for path in output.split(b"\0") if path]
