"""Copying what the person sees into the private repository, without writing to theirs."""

import os
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from agents.guard.committed import CommittedText
from agents.guard.secrets import Redactor
from agents.guard.uncommitted import secret_in
from core.errors import UsageError
from core.globs import Globs
from core.trees import read
from sandbox.workspace.disk import lstat
from sandbox.workspace.extras import DEPENDENCY_NAMES
from supervisor.git.checkout import Checkout
from supervisor.git.process import git, nul_separated, paths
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
    notes: list[str] = field(default_factory=list)  # what of the person's work the run does not see, and why


def take_snapshot(
    checkout: Checkout,
    store: Store,
    denied: Globs,
    leave_out: Sequence[Path] = (),
    keys: Collection[str] = (),
) -> Snapshot:
    """HEAD, or a commit on top of it. Untracked files under `leave_out` stay out, and so do new secrets."""
    root, head = checkout.root, checkout.head
    store.fetch(root, head, shallow=checkout.partial)
    removed, changed, others = _uncommitted(root, denied)
    untracked = _sources_among(others, root, leave_out)
    _refuse_bulk(root, untracked)
    # Looked for on disk, because whatever enters the store can be read in a sandbox.
    secrets = _secrets(root, store, head, changed + untracked, denied, keys)
    notes = [_left_out(path, secret, bool(store.entry(head, path))) for path, secret in secrets.items()]
    changed = [path for path in changed if path not in secrets]
    untracked = [path for path in untracked if path not in secrets]
    if not (removed or changed or untracked):
        return Snapshot(head, [], notes)
    tree = working_tree(root, store, head, removed, changed + untracked)
    if tree == store.tree_of(head):
        return Snapshot(head, [], notes)
    return Snapshot(store.commit(tree, head, MESSAGE, checkout.author), untracked, notes)


def working_tree(root: Path, store: Store, start: str, removed: list[str], present: list[str]) -> str:
    """The tree of `start` without `removed`, and with `present` as `git add` would take them now."""
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_OBJECT_DIRECTORY": str(store.path / "objects")}
        # The private index is whole, whatever part of it the person's checkout shows.
        run = partial(git, root, env=env, settings=["core.sparseCheckout=false", "index.sparse=false"])
        run("read-tree", start)
        if removed:
            run("update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(removed))
        if present:
            listed = nul_separated(present)
            run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listed)
        return run("write-tree").decode().strip()


def _uncommitted(root: Path, denied: Globs) -> tuple[list[str], list[str], list[str]]:
    """Files that are removed, changed and untracked."""
    status = git(root, "status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=dirty")
    removed, changed, untracked = [], [], []
    for line in paths(status):
        code, path = line[:2], line[3:]
        if code in _CONFLICTED:
            raise UsageError(f"{path} has an unresolved conflict. Resolve it, then run this again.")
        if path in denied:
            continue
        if code == "??":
            untracked.append(path)
        elif "D" in code:
            removed.append(path)
        else:
            changed.append(path)
    return removed, changed, untracked


def _secrets(
    root: Path, store: Store, head: str, names: list[str], denied: Globs, keys: Collection[str]
) -> dict[str, str]:
    if not names:
        return {}
    committed = CommittedText(store, head, denied)
    # The .env beside a file is seldom committed, and is where a pasted value most often comes from.
    folders = {root, *((root / name).parent for name in names)}
    private = [_content(file) for folder in folders for file in folder.glob(".env*") if file.name in denied]
    long_keys = [key for key in keys if len(key) >= _SHORTEST_KEY]
    redactor = Redactor(long_keys, [*committed.contents(denied=True), *private], committed.shows)
    found = {
        name: secret_in(redactor, name, read(store, head, name), _content(root / name)) for name in names
    }
    return {name: secret for name, secret in found.items() if secret}


def _content(file: Path) -> bytes:
    if file.is_symlink() or not file.is_file() or not os.access(file, os.R_OK):
        return b""
    return file.read_bytes()


def _left_out(path: str, secret: str, is_committed: bool) -> str:
    what = f"Your uncommitted changes to {path} are" if is_committed else f"The uncommitted file {path} is"
    return f"{what} left out of this run, for what looks like a secret ({secret}). If it is none, commit it first."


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
