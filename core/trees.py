"""Immutable file trees, named by their git id. Roles read and derive them without touching git or a disk."""

import os
import posixpath
from collections.abc import Hashable, Mapping
from typing import NamedTuple, Protocol

REGULAR, EXECUTABLE, SYMLINK, SUBMODULE = 0o100644, 0o100755, 0o120000, 0o160000
MAX_LINKS = 20
LFS_POINTER = b"version https://git-lfs"  # how the stand-in for a file in Git LFS begins


class Entry(NamedTuple):
    blob: str
    mode: int


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


class Trees(Hashable, Protocol):
    def entries(self, tree: str) -> Mapping[str, Entry]:
        """Every file by path, in order. It costs a walk of the tree, so prefer `entry` for a known path."""

    def entry(self, tree: str, path: str) -> Entry | None:
        """None for a folder, too."""

    def is_folder(self, tree: str, path: str) -> bool: ...

    def blob(self, blob: str) -> bytes: ...

    def store(self, content: bytes) -> str: ...

    def edit(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        """The tree with these paths set, or removed where None."""

    def changes(self, old: str, new: str) -> list[Change]: ...

    def renames(self, old: str, new: str) -> dict[str, str]:
        """Old path to new path, for files that moved, with or without edits."""

    def patch(self, old: str, new: str) -> str: ...


def read(trees: Trees, tree: str, path: str) -> bytes | None:
    return content_of(trees, trees.entry(tree, path))


def content_of(trees: Trees, entry: Entry | None) -> bytes | None:
    return trees.blob(entry.blob) if entry and entry.mode != SUBMODULE else None


def through_first_link(trees: Trees, tree: str, path: str) -> str | None:
    """`path` with its first symbolic link replaced by where that leads. None if it has no link."""
    parts = path.split("/")
    for depth in range(1, len(parts) + 1):
        entry = trees.entry(tree, "/".join(parts[:depth]))
        if entry and entry.mode == SYMLINK:
            target = os.fsdecode(trees.blob(entry.blob))
            return posixpath.normpath(posixpath.join(*parts[: depth - 1], target, *parts[depth:]))
    return None


def followed(trees: Trees, tree: str, path: str) -> str | None:
    """The file or folder that `path` leads to through any links. None if the tree has no such thing."""
    for _ in range(MAX_LINKS):
        further = through_first_link(trees, tree, path)
        if further is None:
            return path if trees.entry(tree, path) or trees.is_folder(tree, path) else None
        path = further
    return None
