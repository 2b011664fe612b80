"""Trees of the private repository, read and written in process, so no hook or filter can ever run."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

import pygit2
from pygit2.enums import DeltaStatus, DiffFind, ObjectType

from agents.contracts.trees import REGULAR, Change, Entry

_RENAME_CANDIDATES = 2_000
# Folders are read and written in git's own format, because pygit2's builder takes only UTF-8 names.
_RECORD = re.compile(rb"0*([0-7]+) ([^\0]+)\0(.{20})", re.DOTALL)
_FOLDER = b"40000"
_Item = tuple[bytes, bytes]  # a mode and an object's id


class GitTrees:
    def __init__(self, store: Path) -> None:
        self.repo = pygit2.Repository(str(store))
        self._listing = lru_cache(maxsize=4)(self._list)
        self._comparison = lru_cache(maxsize=64)(self._compare)
        self._items = lru_cache(maxsize=128)(self._read_folder)

    def entries(self, tree: str) -> Mapping[str, Entry]:
        return self._listing(tree)

    def changes(self, old: str, new: str) -> list[Change]:
        return list(self._comparison(old, new))

    def entry(self, tree: str, path: str) -> Entry | None:
        found = self._find(tree, path)
        if found is None or isinstance(found, pygit2.Tree):
            return None
        return Entry(str(found.id), int(found.filemode))

    def is_folder(self, tree: str, path: str) -> bool:
        return isinstance(self._find(tree, path), pygit2.Tree)

    def blob(self, blob: str) -> bytes:
        return self.repo.odb.read(blob)[1]

    def store(self, content: bytes) -> str:
        return str(self.repo.create_blob(content))

    def edit(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        return (self._edit(self._tree(tree).id.raw, edits) or self._write_folder({})).hex()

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
            if same := sources.get((path.rpartition("/")[2], added[path])):
                moved[source := same.pop()] = path
                del gone[source], added[path]
        if gone and added:
            deltas = self._diff(*((self._edit(None, side) or b"").hex() for side in (gone, added))).deltas
            for delta in (delta for delta in deltas if delta.status == DeltaStatus.RENAMED):
                moved[os.fsdecode(delta.old_file.raw_path)] = os.fsdecode(delta.new_file.raw_path)
        return moved

    def patch(self, old: str, new: str) -> str:
        return b"".join(patch.data for patch in self._diff(old, new) if patch).decode(errors="replace")

    def _tree(self, tree: str) -> pygit2.Tree:
        return self.repo[tree].peel(pygit2.Tree)

    def _find(self, tree: str, path: str) -> pygit2.Object | None:
        try:
            return self._tree(tree)[path]
        except KeyError:
            return None

    def _diff(self, old: str, new: str) -> pygit2.Diff:
        diff = self._tree(old).diff_to_tree(self._tree(new))
        diff.find_similar(DiffFind.FIND_RENAMES, rename_limit=_RENAME_CANDIDATES)
        return diff

    def _list(self, tree: str) -> Mapping[str, Entry]:
        return {c.path: c.new for c in self._changes(None, self._tree(tree).id.raw, "") if c.new}

    def _compare(self, old: str, new: str) -> list[Change]:
        found = self._changes(self._tree(old).id.raw, self._tree(new).id.raw, "")
        return sorted(found, key=lambda change: change.path)

    def _changes(self, old: bytes | None, new: bytes | None, folder: str) -> Iterator[Change]:
        """Unlike libgit2's diff this skips equal folders, so its cost follows the change and not the tree."""
        before, after = self._items(old), self._items(new)
        for name in {**before, **after}:
            if (was := before.get(name)) == (now := after.get(name)):
                continue
            path = folder + os.fsdecode(name)
            if (old_file := _as_entry(was)) != (new_file := _as_entry(now)):
                yield Change(path, old_file, new_file)
            if _as_folder(was) or _as_folder(now):
                yield from self._changes(_as_folder(was), _as_folder(now), f"{path}/")

    def _edit(self, tree: bytes | None, edits: Mapping[str, Entry | None]) -> bytes | None:
        items = dict(self._items(tree))
        folders: dict[bytes, dict[str, Entry | None]] = defaultdict(dict)
        files = {}
        for path, entry in edits.items():
            first, _, rest = path.partition("/")
            name = os.fsencode(first)
            if rest:
                folders[name][rest] = entry
            elif entry:
                files[name] = (b"%o" % entry.mode, bytes.fromhex(entry.blob))
            elif _as_entry(items.get(name)):
                del items[name]
        for name, inner in folders.items():
            before = _as_folder(items.get(name))
            if after := self._edit(before, inner):
                items[name] = (_FOLDER, after)
            elif before:
                del items[name]
        # Files go last, because one may take the place of a folder that was just emptied.
        items |= files
        return self._write_folder(items) if items else None

    def _read_folder(self, tree: bytes | None) -> Mapping[bytes, _Item]:
        records = _RECORD.findall(self.blob(tree.hex())) if tree else []
        return {name: (mode, oid) for mode, name, oid in records}

    def _write_folder(self, items: Mapping[bytes, _Item]) -> bytes:
        names = sorted(items, key=lambda name: name + b"/" if items[name][0] == _FOLDER else name)
        content = b"".join(b"%b %b\0%b" % (items[name][0], name, items[name][1]) for name in names)
        return self.repo.odb.write(ObjectType.TREE, content).raw


def _as_entry(item: _Item | None) -> Entry | None:
    if item is None or item[0] == _FOLDER:
        return None
    # Early versions of git recorded a file's group write bit.
    return Entry(item[1].hex(), REGULAR if item[0] == b"100664" else int(item[0], 8))


def _as_folder(item: _Item | None) -> bytes | None:
    return item[1] if item and item[0] == _FOLDER else None
