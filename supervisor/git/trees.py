"""Trees of the private repository, read and written in process, so no hook or filter can ever run."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

import pygit2
from pygit2.enums import DeltaStatus, DiffFind

from core.objects import FOLDER, Node
from core.trees import Change, Entry
from supervisor.git.large_folders import LargeFolders

_RENAME_CANDIDATES = 2_000
_LARGE_BLOB_BYTES = 1_000_000
_KEPT_LARGE_BLOBS = 4


class GitTrees:
    def __init__(self, store: Path) -> None:
        self.repo = pygit2.Repository(str(store))
        self._listing = lru_cache(maxsize=4)(self._list)
        self._comparison = lru_cache(maxsize=64)(self._compare)
        self._objects = LargeFolders(store / "objects")
        self._large_blobs: dict[str, bytes] = {}

    def entries(self, tree: str) -> Mapping[str, Entry]:
        return self._listing(tree)

    def changes(self, old: str, new: str) -> list[Change]:
        return list(self._comparison(old, new))

    def entry(self, tree: str, path: str) -> Entry | None:
        return _as_entry(self._find(tree, path))

    def is_folder(self, tree: str, path: str) -> bool:
        return _as_folder(self._find(tree, path)) is not None

    def files_above(self, tree: str, paths: Iterable[str], name: str) -> dict[str, Entry]:
        """The files called `name`, such as .gitignore, in the folders that hold any of `paths`."""
        folders = {""}
        for path in paths:
            folder = posixpath.dirname(path)
            while folder not in folders:
                folders.add(folder)
                folder = posixpath.dirname(folder)
        places = [posixpath.join(folder, name) for folder in folders]
        entries = {place: self.entry(tree, place) for place in places}
        return {place: entry for place, entry in entries.items() if entry}

    def blob(self, blob: str) -> bytes:
        content = self._large_blobs.get(blob)
        if content is None:
            content = self._objects.read(blob)
            if len(content) > _LARGE_BLOB_BYTES:
                # Each check reads both versions of a changed file, and unpacking a large one is slow.
                latest = list(self._large_blobs.items())[-_KEPT_LARGE_BLOBS + 1 :]
                self._large_blobs = dict([*latest, (blob, content)])
        return content

    def store(self, content: bytes) -> str:
        return str(self.repo.create_blob(content))

    def edit(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        return self._objects.edit(self._objects.tree_of(tree), edits, displace=True)

    def renames(self, old: str, new: str) -> dict[str, str]:
        changes = self.changes(old, new)
        gone = {change.path: change.old for change in changes if not change.new}
        added = {change.path: change.new for change in changes if not change.old}
        # Files that only changed folder are paired here: libgit2 tries each pair, and gives up on thousands.
        sources = defaultdict(list)
        for path in reversed(gone):
            sources[path.rpartition("/")[2], gone[path]].append(path)
        moved = {}
        for path in list(added):
            same = sources.get((path.rpartition("/")[2], added[path]))
            if same:
                source = same.pop()
                moved[source] = path
                del gone[source], added[path]
        if gone and added:
            empty = self._objects.write_tree({})
            deltas = self._diff(self.edit(empty, gone), self.edit(empty, added)).deltas
            for delta in (delta for delta in deltas if delta.status == DeltaStatus.RENAMED):
                moved[os.fsdecode(delta.old_file.raw_path)] = os.fsdecode(delta.new_file.raw_path)
        return moved

    def patch(self, old: str, new: str) -> str:
        return b"".join(patch.data for patch in self._diff(old, new) if patch).decode(errors="replace")

    def _tree(self, tree: str) -> pygit2.Tree:
        return self.repo[tree].peel(pygit2.Tree)

    def _find(self, tree: str, path: str) -> Node | None:
        node: Node | None = (self._objects.tree_of(tree), FOLDER)
        for name in path.split("/"):
            folder = _as_folder(node)
            node = self._objects.listing(folder).get(name) if folder else None
        return node

    def _diff(self, old: str, new: str) -> pygit2.Diff:
        diff = self._tree(old).diff_to_tree(self._tree(new))
        diff.find_similar(DiffFind.FIND_RENAMES, rename_limit=_RENAME_CANDIDATES)
        return diff

    def _list(self, tree: str) -> Mapping[str, Entry]:
        return {c.path: c.new for c in self._changes(None, self._objects.tree_of(tree), "") if c.new}

    def _compare(self, old: str, new: str) -> list[Change]:
        found = self._changes(self._objects.tree_of(old), self._objects.tree_of(new), "")
        return sorted(found, key=lambda change: change.path)

    def _changes(self, old: str | None, new: str | None, folder: str) -> Iterator[Change]:
        """Unlike libgit2's diff this skips equal folders, so its cost follows the change and not the tree."""
        before, after = (self._objects.listing(tree) if tree else {} for tree in (old, new))
        differing: Iterable[str] = before or after
        if before and after:
            differing = {name for name, _ in before.items() ^ after.items()}
        for name in differing:
            was, now = before.get(name), after.get(name)
            old_file, new_file = _as_entry(was), _as_entry(now)
            if old_file != new_file:
                yield Change(folder + name, old_file, new_file)
            if _as_folder(was) or _as_folder(now):
                yield from self._changes(_as_folder(was), _as_folder(now), f"{folder}{name}/")


def _as_entry(node: Node | None) -> Entry | None:
    return Entry(*node) if node and node[1] != FOLDER else None


def _as_folder(node: Node | None) -> str | None:
    return node[0] if node and node[1] == FOLDER else None
