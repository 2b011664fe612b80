"""Copying what the person sees into the private repository, without writing to theirs."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from agents.contracts.errors import UsageError
from sandbox.globs import Globs
from supervisor.git.checkout import Checkout
from supervisor.git.process import git, git_text, paths
from supervisor.git.store import Store

MESSAGE = (
    "Snapshot of uncommitted work\n\nThese changes were in the working tree when the Oxherd run started.\n"
)
MAX_UNTRACKED_FILES = 10_000
MAX_UNTRACKED_BYTES = 500_000_000
CACHES = Globs(
    ["__pycache__", "*.py[co]", ".*_cache", ".hypothesis", ".coverage", ".DS_Store", ".nyc_output"],
    loose=True,
)
_CONFLICTED = ("DD", "AU", "UD", "UA", "DU", "AA", "UU")


@dataclass(frozen=True)
class Snapshot:
    commit: str
    untracked: list[str]


def take_snapshot(checkout: Checkout, store: Store, denied: Globs, leave_out: Path | None = None) -> Snapshot:
    """HEAD, or a commit on top of it. `leave_out` is a plan file, which would match its own searches."""
    root = checkout.root
    store.fetch(root, checkout.head, shallow=checkout.partial)
    status = git(root, "status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=dirty")
    changed, untracked = [], []
    for line in paths(status):
        code, path = line[:2], line[3:]
        if code in _CONFLICTED:
            raise UsageError(f"{path} has an unresolved conflict. Resolve it, then run this again.")
        if path in denied:
            continue
        if code != "??":
            changed.append(path)
        # A name that ends in a slash is another repository.
        elif not path.endswith("/") and path not in CACHES and root / path != leave_out:
            untracked.append(path)
    _refuse_bulk(root, untracked)
    tree = _write_tree(checkout, store, changed + untracked) if changed or untracked else None
    if tree in (None, store.tree_of(checkout.head)):
        return Snapshot(checkout.head, [])
    return Snapshot(store.commit(tree, checkout.head, MESSAGE, checkout.author), untracked)


def _write_tree(checkout: Checkout, store: Store, changed: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_OBJECT_DIRECTORY": str(store.path / "objects")}
        git(checkout.root, "read-tree", checkout.head, env=env)
        names = b"".join(os.fsencode(path) + b"\0" for path in changed)
        git(
            checkout.root,
            "update-index",
            "--add",
            "--remove",
            "--replace",
            "-z",
            "--stdin",
            stdin=names,
            env=env,
        )
        return git_text(checkout.root, "write-tree", env=env)


def _refuse_bulk(root: Path, untracked: list[str]) -> None:
    sizes = {path: (root / path).lstat().st_size for path in untracked[:MAX_UNTRACKED_FILES]}
    if len(untracked) > MAX_UNTRACKED_FILES or sum(sizes.values()) > MAX_UNTRACKED_BYTES:
        raise UsageError(
            f"{root} has more than {MAX_UNTRACKED_FILES:,} untracked files or {MAX_UNTRACKED_BYTES // 10**6} MB of "
            f"them, such as {max(sizes, key=sizes.__getitem__)}. Add what is not source to .gitignore."
        )
