"""Files under a git filter, such as git-crypt or LFS. Trees hold them as stored, and Oxherd applies no filter."""

import os
import posixpath
import re
import tempfile
from collections.abc import Collection
from functools import cache
from pathlib import Path

from core.listing import in_a_row
from core.trees import EXECUTABLE, LFS_POINTER, REGULAR, Entry, read
from core.verdict import Finding
from supervisor.git.process import git, git_text, nul_separated
from supervisor.git.store import Store

_RULES_FILE = ".gitattributes"
_NO_FILTER = ("unspecified", "unset", "set")
# These matter even where they are not set up, as in a clone that has not been unlocked.
_ENCRYPTS = re.compile(r"crypt|sops|secret|vault|\bage\b", re.IGNORECASE)
_SHOWN_NAMES = 5


def filter_faults(root: Path, store: Store, old: str, new: str) -> list[Finding]:
    """A refusal for each file that `git add` would have stored otherwise than the tree `new` does."""
    changes = store.changes(old, new)
    files = {change.path: change.new for change in changes if change.new}
    if any(posixpath.basename(change.path) == _RULES_FILE for change in changes):
        files = dict(store.entries(new))
    gone = [change.path for change in changes if not change.new]
    were = _filters(root, store, old, [*files, *gone])
    are = _filters(root, store, new, files)
    stored_by = {}
    for path, name in were.items():
        earlier = store.entry(old, path)
        if earlier:
            stored_by[earlier.blob] = name
    found = []
    for path, entry in files.items():
        is_as_before = were.get(path) == are.get(path) and store.entry(old, path) == entry
        if (
            entry.mode not in (REGULAR, EXECUTABLE)
            or is_as_before
            or stored_by.get(entry.blob) == are.get(path)
        ):
            continue
        why = _fault(root, store, path, entry, are.get(path), stored_by.get(entry.blob))
        if why:
            found.append(Finding("git filter", path, "refuse", f"{path} {why}"))
    return found


def filter_notes(root: Path, store: Store, tree: str) -> list[str]:
    """A sentence for each filter under which commands see other bytes than the person does."""
    by_filter: dict[str, list[str]] = {}
    for path, name in _filters(root, store, tree, store.entries(tree)).items():
        if name != "lfs" and _differs_on_disk(root / path, read(store, tree, path)):
            by_filter.setdefault(name, []).append(path)
    return [
        f"Git's {name} filter is not applied in the sandbox, so commands see these as they are committed, "
        f"not as in your checkout: {in_a_row(names, _SHOWN_NAMES)}. A test that needs them cannot pass there."
        for name, names in by_filter.items()
    ]


def _fault(
    root: Path, store: Store, path: str, entry: Entry, now: str | None, before: str | None
) -> str | None:
    content = store.blob(entry.blob)
    if not content:
        return None
    if before and (before == "lfs" or _ENCRYPTS.search(before)):
        is_converted = before != "lfs" or content.startswith(LFS_POINTER)
        if is_converted:
            return (
                f"was stored through git's {before} filter, which would no longer apply to it, so it could "
                f"not be read. Keep it under a pattern of {_RULES_FILE} that has that filter."
            )
    if now is None or _passes_unchanged(root, path, now, entry, content):
        return None
    return (
        f"is under git's {now} filter, which Oxherd cannot apply, so it would be committed unfiltered. "
        "Leave that file to a person."
    )


def _passes_unchanged(root: Path, path: str, name: str, entry: Entry, content: bytes) -> bool:
    if name == "lfs":
        return content.startswith(LFS_POINTER)
    if _ENCRYPTS.search(name):
        return False
    # A filter that only tidies, such as one that strips a notebook's output, may have nothing to do.
    cleaned = git(root, "hash-object", "--stdin", f"--path={path}", stdin=content)
    return cleaned.decode().strip() == entry.blob


def _differs_on_disk(file: Path, stored: bytes | None) -> bool:
    return file.is_file() and os.access(file, os.R_OK) and file.read_bytes() != stored


def _filters(root: Path, store: Store, tree: str, names: Collection[str]) -> dict[str, str]:
    """The filter of each path that has one, by the tree's own attributes and those that the person keeps."""
    rules = store.files_above(tree, names, _RULES_FILE)
    in_tree = any(b"filter" in store.blob(entry.blob) for entry in rules.values())
    if not names or not (in_tree or _has_private_filters(root)):
        return {}
    listing = b"".join(b"%o %s\t%s\0" % (e.mode, e.blob.encode(), os.fsencode(p)) for p, e in rules.items())
    asked = nul_separated(names)
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_OBJECT_DIRECTORY": str(store.path / "objects")}
        whole = ["core.sparseCheckout=false"]
        git(root, "update-index", "-z", "--index-info", stdin=listing, env=env, settings=whole)
        answer = git(
            root, "check-attr", "--cached", "-z", "--stdin", "filter", stdin=asked, env=env, settings=whole
        )
    fields = os.fsdecode(answer).split("\0")
    return {
        path: name for path, name in zip(fields[::3], fields[2::3], strict=False) if name not in _NO_FILTER
    }


@cache
def _has_private_filters(root: Path) -> bool:
    """In .git/info/attributes, or in the attributes that the person has for every repository."""
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    files = [
        git_text(root, "rev-parse", "--git-path", "info/attributes"),
        git_text(root, "config", "--path", "core.attributesFile", ok=(0, 1)) or settings / "git/attributes",
    ]
    return any((root / file).is_file() and b"filter" in (root / file).read_bytes() for file in files)
