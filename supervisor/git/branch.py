"""The two ways in which a result reaches the person's repository: a branch, and `apply`."""

import itertools
import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from core.errors import UsageError
from core.listing import counted
from supervisor.git.process import UNCONFIGURED, git, git_text
from supervisor.git.transfer import send

_OPERATION_RECORDS = (
    "rebase-merge/head-name",
    "rebase-merge/update-refs",
    "rebase-apply/head-name",
    "BISECT_START",
)


def branch_name(goal: str, run: str) -> str:
    words = "-".join(re.findall(r"[a-z0-9]+", goal.lower())[:4])[:32].strip("-")
    return f"oxherd/{words}-{run}" if words else f"oxherd/{run}"


def free_branch(
    root: Path, wanted: str, current: str | None, ours: Collection[str | None]
) -> tuple[str, str]:
    """A branch that may be moved, and where it points now: `current`, unless the person has used it."""
    common = _git_folder(root)
    fields = "--format=%(refname:lstrip=2) %(objectname) %(worktreepath)"
    listing = git_text(root, "for-each-ref", fields, "refs/heads/oxherd*", "refs/heads/oxherd/")
    branches, in_use = {}, _in_an_operation(common)
    for line in listing.splitlines():
        name, commit, checked_out = line.split(" ", 2)
        branches[name] = commit
        if checked_out:
            in_use.add(name)
    if current and current not in in_use and (current not in branches or branches[current] in ours):
        return current, branches.get(current, "")
    # No branch can be under oxherd/ while one is called just that.
    stem = wanted.replace("/", "-") if "oxherd" in branches else wanted
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in branches and name not in in_use), ""


def move_branch(root: Path, store: Path, branch: str, commit: str, previous: str, known: str) -> str | None:
    """Copies the objects, then compares and swaps. Returns what the person should know about the branch."""
    revived = send(store, root, commit, known)
    git(root, "update-ref", "-m", "oxherd: deliver", f"refs/heads/{branch}", commit, previous)
    if not revived:
        return None
    return (
        f"The run started on commit {known[:10]}, which none of your branches had any more, so {branch} "
        f"brings back {counted(len(revived), 'commit')} of yours. To leave them out: oxherd update RUN --onto HEAD"
    )


def new_branch(root: Path, store: Path, wanted: str, commit: str, known: str) -> tuple[str, str | None]:
    """Never moves a branch. One that an earlier call made for the same commit is used again."""
    patterns = [f"refs/heads/{name}*" for name in (wanted, wanted.replace("/", "-"))]
    listing = git_text(root, "for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", *patterns)
    for line in listing.splitlines():
        if line.startswith(commit):
            return line.partition(" ")[2], None
    branch, _ = free_branch(root, wanted, None, ())
    return branch, move_branch(root, store, branch, commit, "", known)


def _git_folder(root: Path) -> Path:
    """The one that all worktrees share. A folder that is no longer a repository may lie inside another."""
    answer = git_text(root, "rev-parse", "--show-toplevel", "--git-common-dir")
    top, _, common = answer.partition("\n")
    if not os.path.samefile(top, root):
        raise UsageError(f"{root} is no longer a git repository. Restore or clone it there, then resume.")
    return root / common


def _in_an_operation(common: Path) -> set[str]:
    """Branches that a rebase or a bisection will come back to. Git detaches HEAD meanwhile."""
    names: set[str] = set()
    for folder in (common, *common.glob("worktrees/*")):
        for record in _OPERATION_RECORDS:
            with suppress(FileNotFoundError, NotADirectoryError):
                lines = os.fsdecode((folder / record).read_bytes()).split()
                names.update(line.removeprefix("refs/heads/") for line in lines)
    return names


def patch_between(store: Path, old: str, new: str, *, binary: bool = False) -> bytes:
    return git(store, "diff-tree", "-p", "-M", *(["--binary"] if binary else []), old, new, env=UNCONFIGURED)


def patches_of(store: Path, commits: Sequence[str], *, binary: bool = False) -> bytes:
    """Each commit's own patch, from one git process however many there are."""
    options = ["--stdin", "--no-commit-id", "-p", "-M", *(["--binary"] if binary else [])]
    return git(store, "diff-tree", *options, stdin="\n".join([*commits, ""]).encode(), env=UNCONFIGURED)
