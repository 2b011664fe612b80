"""Trees of the private repository, read and written in process, so no hook or filter can ever run."""

import os
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

import pygit2
from pygit2.enums import DeltaStatus, DiffFind, FileMode

from agents.contracts.trees import Change, Entry

_RENAME_CANDIDATES = 2_000


class GitTrees:
    def __init__(self, store: Path) -> None:
        self.repo = pygit2.Repository(str(store))
        self._listing = lru_cache(maxsize=4)(self._list)
        self._comparison = lru_cache(maxsize=64)(self._compare)

    def entries(self, tree: str) -> Mapping[str, Entry]:
        return self._listing(tree)

    def changes(self, old: str, new: str) -> list[Change]:
        return list(self._comparison(old, new))

    def entry(self, tree: str, path: str) -> Entry | None:
        return _as_entry(self._find(tree, path))

    def is_folder(self, tree: str, path: str) -> bool:
        return _as_folder(self._find(tree, path)) is not None

    def blob(self, blob: str) -> bytes:
        return self.repo.odb.read(blob)[1]

    def store(self, content: bytes) -> str:
        return str(self.repo.create_blob(content))

    def edit(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        return str(self._edit(self._tree(tree), edits) or self.repo.TreeBuilder().write())

    def _compare(self, old: str, new: str) -> list[Change]:
        return sorted(_changes(self._tree(old), self._tree(new), ""), key=lambda change: change.path)

    def renames(self, old: str, new: str) -> dict[str, str]:
        changes = self.changes(old, new)
        if all(change.old for change in changes) or all(change.new for change in changes):
            return {}
        deltas = self._diff(old, new).deltas
        return {d.old_file.path: d.new_file.path for d in deltas if d.status == DeltaStatus.RENAMED}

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
        return {change.path: change.new for change in _changes(None, self._tree(tree), "") if change.new}

    def _edit(self, tree: pygit2.Tree | None, edits: Mapping[str, Entry | None]) -> pygit2.Oid | None:
        builder = self.repo.TreeBuilder(tree) if tree else self.repo.TreeBuilder()
        folders: dict[str, dict[str, Entry | None]] = {}
        files: dict[str, Entry] = {}
        for path, entry in edits.items():
            name, _, rest = path.partition("/")
            if rest:
                folders.setdefault(name, {})[rest] = entry
            elif entry:
                files[name] = entry
            elif _as_entry(builder.get(name)):
                builder.remove(name)
        for name, inner in folders.items():
            before = _as_folder(builder.get(name))
            if after := self._edit(before, inner):
                builder.insert(name, after, FileMode.TREE)
            elif before is not None:
                builder.remove(name)
        # Files go last, because one may take the place of a folder that was just emptied.
        for name, entry in files.items():
            builder.insert(name, entry.blob, entry.mode)
        return builder.write() if len(builder) else None


def _as_entry(found: pygit2.Object | None) -> Entry | None:
    return (
        None
        if found is None or found.filemode == FileMode.TREE
        else Entry(str(found.id), int(found.filemode))
    )


def _as_folder(found: pygit2.Object | None) -> pygit2.Tree | None:
    return found if isinstance(found, pygit2.Tree) else None


def _changes(old: pygit2.Tree | None, new: pygit2.Tree | None, folder: str) -> Iterator[Change]:
    """Unlike libgit2's diff this skips equal folders, so its cost follows the change and not the tree."""
    before, after = ({item.raw_name or b"": item for item in tree or ()} for tree in (old, new))
    for name in before | after:
        was, now = before.get(name), after.get(name)
        if was is not None and now is not None and (was.id, was.filemode) == (now.id, now.filemode):
            continue
        path = folder + os.fsdecode(name)
        if _as_entry(was) or _as_entry(now):
            yield Change(path, _as_entry(was), _as_entry(now))
        if _as_folder(was) or _as_folder(now):
            yield from _changes(_as_folder(was), _as_folder(now), f"{path}/")
