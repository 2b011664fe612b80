"""Copying what the person sees into the private repository, without writing to theirs."""

import os
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from core.errors import UsageError
from core.globs import Globs
from sandbox.workspace.disk import lstat
from sandbox.workspace.extras import DEPENDENCY_NAMES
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
_SHORTEST_KEY = 16  # a shorter one is a local server's stand-in, and may be any word
_CONFLICTED = ("DD", "AU", "UD", "UA", "DU", "AA", "UU")


@dataclass(frozen=True)
class Snapshot:
    commit: str
    untracked: list[str]


def take_snapshot(
    checkout: Checkout,
    store: Store,
    denied: Globs,
    leave_out: Sequence[Path] = (),
    keys: Collection[str] = (),
) -> Snapshot:
    """HEAD, or a commit on top of it. Untracked files under `leave_out`, or that hold a key, stay out."""
    root = checkout.root
    store.fetch(root, checkout.head, shallow=checkout.partial)
    status = git(root, "status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=dirty")
    removed: list[str] = []
    changed: list[str] = []
    others: list[str] = []
    for line in paths(status):
        code, path = line[:2], line[3:]
        if code in _CONFLICTED:
            raise UsageError(f"{path} has an unresolved conflict. Resolve it, then run this again.")
        if path not in denied:
            (others if code == "??" else removed if "D" in code else changed).append(path)
    untracked = _sources_among(others, root, leave_out)
    _refuse_bulk(root, untracked)
    untracked = [path for path in untracked if not _holds_a_key(root / path, keys)]
    if not (removed or changed or untracked):
        return Snapshot(checkout.head, [])
    tree = working_tree(root, store, checkout.head, removed, changed + untracked)
    if tree == store.tree_of(checkout.head):
        return Snapshot(checkout.head, [])
    return Snapshot(store.commit(tree, checkout.head, MESSAGE, checkout.author), untracked)


def working_tree(root: Path, store: Store, start: str, removed: list[str], present: list[str]) -> str:
    """The tree of `start` without `removed`, and with `present` as `git add` would take them now."""
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_OBJECT_DIRECTORY": str(store.path / "objects")}
        git(root, "read-tree", start, env=env)
        for how, names in ((["--force-remove"], removed), (["--add", "--remove", "--replace"], present)):
            if listed := b"".join(os.fsencode(path) + b"\0" for path in names):
                git(root, "update-index", *how, "-z", "--stdin", stdin=listed, env=env)
        return git_text(root, "write-tree", env=env)


def _sources_among(untracked: list[str], root: Path, leave_out: Sequence[Path]) -> list[str]:
    """Without caches and installed dependencies, which a repository with no .gitignore lists as well."""
    unwanted = {str(path.resolve()) for path in leave_out if root in path.resolve().parents}

    @cache
    def is_left_out(path: str) -> bool:
        folder, place = path.rpartition("/")[0], f"{root}/{path}"
        if folder and is_left_out(folder):
            return True
        return place in unwanted or (os.path.isdir(place) and _is_installed(place))

    # A name that ends in a slash is another repository.
    return [path for path in untracked if not (path.endswith("/") or is_left_out(path) or path in CACHES)]


def _holds_a_key(file: Path, keys: Collection[str]) -> bool:
    wanted = [os.fsencode(key) for key in keys if len(key) >= _SHORTEST_KEY]
    if not wanted or file.is_symlink() or not os.access(file, os.R_OK):
        return False
    content = file.read_bytes()
    return any(key in content for key in wanted)


def _is_installed(folder: str) -> bool:
    marked = any(os.path.exists(f"{folder}/{mark}") for mark in ("pyvenv.cfg", "conda-meta"))
    return marked or os.path.basename(folder) in DEPENDENCY_NAMES or folder.endswith(".egg-info")


def _refuse_bulk(root: Path, untracked: list[str]) -> None:
    # An editor's temporary file may have gone since git listed it.
    found = {path: lstat(root / path) for path in untracked[:MAX_UNTRACKED_FILES]}
    sizes = {path: status.st_size if status else 0 for path, status in found.items()}
    if len(untracked) > MAX_UNTRACKED_FILES or sum(sizes.values()) > MAX_UNTRACKED_BYTES:
        raise UsageError(
            f"{root} has more than {MAX_UNTRACKED_FILES:,} untracked files or {MAX_UNTRACKED_BYTES // 10**6} MB of "
            f"them, such as {max(sizes, key=sizes.__getitem__)}. Add what is not source to .gitignore."
        )
