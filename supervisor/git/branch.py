"""The two ways in which a result reaches the person's repository: a branch, and `apply`."""

import itertools
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from supervisor.git.process import UNCONFIGURED, git, git_text


def branch_name(goal: str, run: str) -> str:
    words = "-".join(re.findall(r"[a-z0-9]+", goal.lower())[:4])[:32].strip("-")
    return f"oxherd/{words}-{run}" if words else f"oxherd/{run}"


def free_branch(
    root: Path, wanted: str, current: str | None, ours: Collection[str | None]
) -> tuple[str, str]:
    """A branch that may be moved, and where it points now: `current`, unless the person has used it."""
    listing = git_text(
        root,
        "for-each-ref",
        "--format=%(refname:lstrip=2) %(objectname) %(worktreepath)",
        "refs/heads/oxherd*",
        "refs/heads/oxherd/",
    )
    branches = {
        name: (commit, used) for name, commit, used in (line.split(" ", 2) for line in listing.splitlines())
    }
    if current and current not in branches:
        return current, ""
    if current and branches[current][0] in ours and not branches[current][1]:
        return current, branches[current][0]
    # No branch can be under oxherd/ while one is called just that.
    stem = wanted.replace("/", "-") if "oxherd" in branches else wanted
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in branches), ""


def move_branch(root: Path, store: Path, branch: str, commit: str, previous: str, known: str) -> None:
    """Copy the objects that came after `known`, then compare and swap."""
    wanted = f"{commit}\n^{known}\n".encode()
    pack = git(store, "pack-objects", "--revs", "--stdout", "--quiet", stdin=wanted, env=UNCONFIGURED)
    git(root, "unpack-objects", "-q", stdin=pack)
    git(root, "update-ref", "-m", "oxherd: deliver", f"refs/heads/{branch}", commit, previous)


def patch_between(store: Path, old: str, new: str, *, binary: bool = False) -> bytes:
    return git(store, "diff-tree", "-p", "-M", *(["--binary"] if binary else []), old, new, env=UNCONFIGURED)


def patches_of(store: Path, commits: Sequence[str], *, binary: bool = False) -> bytes:
    """Each commit's own patch, from one git process however many there are."""
    options = ["--stdin", "--no-commit-id", "-p", "-M", *(["--binary"] if binary else [])]
    return git(store, "diff-tree", *options, stdin="\n".join([*commits, ""]).encode(), env=UNCONFIGURED)
