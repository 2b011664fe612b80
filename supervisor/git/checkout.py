"""The person's repository, which is only read here."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from core.errors import UsageError
from supervisor.git.process import GitFailed, git, git_text

_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


@dataclass(frozen=True)
class Checkout:
    root: Path
    head: str
    author: list[str]
    partial: bool  # a clone that fetches old file contents on demand


def find_root(folder: Path) -> Path:
    return Path(_ask(folder, "--show-toplevel")[0])


def inspect(folder: Path) -> Checkout:
    """The repository around `folder`, if a run can start from it."""
    top, git_dir, object_format, *head = _ask(
        folder, "--show-toplevel", "--absolute-git-dir", "--show-object-format", "--verify", "--quiet", "HEAD"
    )
    root = Path(top)
    if not head:
        raise UsageError(f"{root} has no commits yet. Make a first commit, then run this again.")
    if object_format != "sha1":
        raise UsageError(
            f"{root} uses {object_format} object names, and Oxherd reads only SHA-1 repositories."
        )
    for marker, operation in _UNFINISHED.items():
        if Path(git_dir, marker).exists():
            raise UsageError(
                f"A git {operation} is in progress in {root}. Finish it, or run: git {operation} --abort"
            )
    listed = git_text(root, "config", "--null", "--list").split("\0")
    config = dict(item.partition("\n")[::2] for item in listed)
    _require_filter_programs(root, config)
    name = os.environ.get("GIT_AUTHOR_NAME") or config.get("user.name") or "Oxherd"
    email = os.environ.get("GIT_AUTHOR_EMAIL") or config.get("user.email") or "oxherd@localhost"
    return Checkout(root, head[0], [name, email], any(key.endswith(".promisor") for key in config))


def resolve_commit(root: Path, name: str) -> str:
    found = git_text(
        root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}", ok=(0, 1)
    )
    if not found:
        raise UsageError(f"{name!r} is not a branch, tag or commit of {root}.")
    return found


def _ask(folder: Path, *questions: str) -> list[str]:
    if re.search(r"[\n\ud800-\udfff]", str(folder)):
        raise UsageError(f"The path {str(folder)!a} is not UTF-8, or holds a line break. Rename that folder.")
    try:
        return git_text(folder, "rev-parse", *questions, ok=(0, 1)).split("\n")
    except GitFailed as error:
        if "not a git repository" in error.detail or "work tree" in error.detail:
            raise UsageError(
                f"{folder} is not inside a git repository's working tree. Change to one first."
            ) from None
        raise


def _require_filter_programs(root: Path, config: dict[str, str]) -> None:
    programs = {"lfs": "git-lfs"}
    for key, command in config.items():
        found = re.fullmatch(r"filter\.([\w.-]+)\.(?:clean|process)", key)
        if found:
            programs[found[1]] = _program_of(command)
    for name, program in programs.items():
        place = str(root / os.path.expanduser(program)) if "/" in program else program
        missing = program and not shutil.which(place)
        if missing and git(root, "ls-files", "-z", f":(attr:filter={name})"):
            raise UsageError(
                f"{root} has files under git's {name} filter, but {program} is not installed. Install it."
            )


def _program_of(command: str) -> str:
    """Empty where only a shell could tell."""
    try:
        first, second, *_ = *shlex.split(command), "", ""
    except ValueError:
        return ""
    if (first, second) == ("git", "lfs"):
        return "git-lfs"
    return "" if re.search(r"[=$(`{]|^(if|cd|exec|command)$", first) else first
