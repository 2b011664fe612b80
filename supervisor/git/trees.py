"""Trees of the private repository, read and written in process, so no hook or filter can ever run."""

import os
import posixpath
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

import pygit2
from pygit2.enums import DeltaStatus, DiffFind, ObjectType

from core.objects import FOLDER, Node
from core.recent import Recent
from core.trees import Change, Entry
from supervisor.git.large_folders import LargeFolders
from supervisor.git.revised import names_that_may_differ

_RENAME_CANDIDATES = 2_000
_CACHED_CHANGES = 20_000


class GitTrees:
    def __init__(self, store: Path) -> None:
        self.repo = pygit2.Repository(str(store))
        self._listing = lru_cache(maxsize=2)(self._list)
        self._listed_last: tuple[str, Mapping[str, Entry]] | None = None
        self._comparisons = Recent[tuple[str, str], list[Change]](_CACHED_CHANGES)
        self._objects = LargeFolders(store / "objects")

    def entries(self, tree: str) -> Mapping[str, Entry]:
        return self._listing(tree)

    def changes(self, old: str, new: str) -> list[Change]:
        changes = self._comparisons.get((old, new))
        if changes is None:
            changes = self._compare(old, new)
            self._comparisons.keep((old, new), changes, 1 + len(changes))
        return list(changes)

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
        return self._objects.read(blob)

    def store(self, content: bytes) -> str:
        return self._objects.write(ObjectType.BLOB, content)

    def edit(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        tree = self._objects.tree_of(tree)
        return self._objects.edit(tree, edits, displace=True) if edits else tree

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
        """Two trees of a run differ in little, so one with no new path starts as a copy of the other."""
        last = self._listed_last
        changes = self.changes(last[0], tree) if last else []
        if last and all(change.old for change in changes):
            files = dict(last[1])
            for path, _, new in changes:
                if new:
                    files[path] = new
                else:
                    del files[path]
        else:
            files = {c.path: c.new for c in self._changes(None, self._objects.tree_of(tree), "") if c.new}
        self._listed_last = tree, files
        return files

    def _compare(self, old: str, new: str) -> list[Change]:
        found = self._changes(self._objects.tree_of(old), self._objects.tree_of(new), "")
        return sorted(found, key=lambda change: change.path)

    def _changes(self, old: str | None, new: str | None, folder: str) -> Iterator[Change]:
        """Unlike libgit2's diff this skips equal folders, so its cost follows the change and not the tree."""
        before, after = (self._objects.listing(tree) if tree else {} for tree in (old, new))
        for name in names_that_may_differ(before, after) if before and after else before or after:
            was, now = before.get(name), after.get(name)
            if was == now:
                continue
            old_file, new_file = _as_entry(was), _as_entry(now)
            if old_file != new_file:
                yield Change(sys.intern(folder + name), old_file, new_file)
            if _as_folder(was) or _as_folder(now):
                yield from self._changes(_as_folder(was), _as_folder(now), f"{folder}{name}/")


def _as_entry(node: Node | None) -> Entry | None:
    return Entry(*node) if node and node[1] != FOLDER else None


def _as_folder(node: Node | None) -> str | None:
    return node[0] if node and node[1] == FOLDER else None
