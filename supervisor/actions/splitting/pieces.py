"""The first cut of a result: by who owns a file, where it is, or which subtask changed it."""

import math
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from supervisor.git.store import Store
from supervisor.journal.state import TaskState

By = Literal["owner", "folder", "subtask"]


@dataclass(frozen=True, eq=False)
class Piece:
    name: str
    files: dict[str, int]  # each path, and the version of the result that it is brought to


class Versions:
    """The run's base, and then the tree after each of its commits."""

    def __init__(self, state: TaskState, store: Store) -> None:
        self.store, self.subtasks = store, state.committed()
        commits = [subtask.commit for subtask in self.subtasks if subtask.commit] or [state.run.tip]
        self.trees = [store.tree_of(commit) for commit in (state.run.base, *commits)]
        self.last = len(commits)
        self.changed: list[list[str]] = [[]]
        for old, new in zip(self.trees, self.trees[1:], strict=False):
            self.changed.append([change.path for change in store.changes(old, new)])

    def tree_with(self, pieces: Iterable[Piece]) -> str:
        newest: dict[str, int] = {}
        for piece in pieces:
            for path, version in piece.files.items():
                newest[path] = max(version, newest.get(path, 0))
        edits = {path: self.store.entry(self.trees[version], path) for path, version in newest.items()}
        return self.store.edit(self.trees[0], edits)

    def stages_of(self, piece: Piece) -> list[tuple[Piece, Piece]]:
        """The ways to take a piece in two steps, as the plan did: to add a name first, and drop the old one last."""
        owners = [subtask.parent or subtask.id for subtask in self.subtasks]
        ends = [version for version in range(1, len(owners)) if owners[version - 1] != owners[version]]
        stages = []
        for end in reversed(ends):
            early = {
                path: end for path, last in piece.files.items() if end < last and self._differ(path, 0, end)
            }
            late = {path: last for path, last in piece.files.items() if self._differ(path, end, last)}
            if early and late and all(end < last for last in piece.files.values()):
                stages.append((Piece(f"{piece.name}, preparing", early), Piece(piece.name, late)))
        return stages

    def _differ(self, path: str, one: int, other: int) -> bool:
        return self.store.entry(self.trees[one], path) != self.store.entry(self.trees[other], path)


def pieces_of(
    versions: Versions, by: By, owners: Callable[[str], tuple[str, ...]], most_files: int
) -> list[Piece]:
    """In the order in which the run came to them."""
    if by == "subtask" and versions.subtasks:
        pieces = []
        for version, subtask in enumerate(versions.subtasks, 1):
            files = _files_between(versions, version - 1, version)
            pieces += _within_limit(subtask.id, files, version, most_files)
        return pieces
    files = _files_between(versions, 0, versions.last)
    folders = {posixpath.dirname(paths[0]) for paths in files}
    by_name = defaultdict(list)
    for paths in files:
        if by == "owner":
            name = " ".join(sorted({owner for path in paths for owner in owners(path)})) or "no owner"
        else:
            name = _folder_of(paths[0], folders) if by == "folder" else "the change"
        by_name[name].append(paths)
    first_change: dict[str, int] = {}
    for version, changed in enumerate(versions.changed):
        for path in changed:
            first_change.setdefault(path, version)
    pieces = [
        piece
        for name, own in by_name.items()
        for piece in _within_limit(name, own, versions.last, most_files)
    ]
    return sorted(pieces, key=lambda piece: min(first_change[path] for path in piece.files))


def _files_between(versions: Versions, old: int, new: int) -> list[tuple[str, ...]]:
    """Each changed file's path. A moved file also has its old one, so that it is never cut in two."""
    trees = versions.trees[old], versions.trees[new]
    moved = versions.store.renames(*trees)
    sources = {path: (source,) for source, path in moved.items()}
    paths = [change.path for change in versions.store.changes(*trees) if change.path not in moved]
    return [(path, *sources.get(path, ())) for path in paths]


def _folder_of(path: str, changed_folders: set[str]) -> str:
    """The outermost that has a changed file of its own, so that a bare `src` does not hold everything."""
    parts = path.split("/")[:-1]
    folders = ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1))
    return next((folder for folder in folders if folder in changed_folders), "top folder")


def _within_limit(name: str, files: list[tuple[str, ...]], version: int, most_files: int) -> list[Piece]:
    count = math.ceil(len(files) / most_files)
    pieces = []
    for number in range(count):
        own = files[len(files) * number // count : len(files) * (number + 1) // count]
        label = f"{name}, part {number + 1}" if count > 1 else name
        pieces.append(Piece(label, {path: version for paths in own for path in paths}))
    return pieces
