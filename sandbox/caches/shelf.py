"""A cache on disk that no command can reach, and the private copies that workspaces get of it."""

import marshal
import os
import stat
import time
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from core.new_file import Owner
from sandbox.caches.dates import Sources
from sandbox.workspace import disk
from sandbox.workspace.files import Stamp, stamp_of
from sandbox.workspace.locks import locked


@dataclass(frozen=True)
class Contents:
    """What a shelf holds, and what it was built from."""

    edition: str = ""
    # For each path, the edition that wrote it and its size.
    files: dict[str, tuple[str, int]] = field(default_factory=dict)
    sources: Sources = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)  # Gradle notices if an empty one is missing
    finished: int = 0  # in nanoseconds; nothing on the shelf is newer


class Copy:
    """A workspace's copy. Commands may do anything to it, but cannot change a file and keep its stamp."""

    def __init__(self, folder: Path, owner: Owner) -> None:
        self.folder = folder
        self.owner = owner
        self._ledger = folder.with_suffix(".ledger")
        self.known: dict[str, tuple[str, Stamp]] = disk.load_record(self._ledger) or {}

    def edition_of(self, path: str, found: os.stat_result) -> str | None:
        """The edition that a file came from, unless a command has touched it."""
        edition, stamp = self.known.get(path, ("", None))
        return edition if stamp == stamp_of(found) else None

    def note(self, path: str, edition: str) -> None:
        self.known[path] = edition, stamp_of(os.lstat(self.folder / path))

    def save(self) -> None:
        disk.replace(self._ledger, marshal.dumps(self.known))

    async def prune(self, contents: Contents) -> set[str]:
        """Removes all that is not exactly as on the shelf, and returns the files that are left."""
        folders, left, pace = _folders_of(contents), set(), disk.Pace()
        prefixes = [""]
        for prefix in prefixes:
            disk.make_folder(self.folder / prefix, self.owner)
            for entry in list(os.scandir(self.folder / prefix)):
                path, found = prefix + entry.name, entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(found.st_mode) and path in folders:
                    prefixes.append(f"{path}/")
                elif path in contents.files and self.edition_of(path, found) == contents.files[path][0]:
                    left.add(path)
                else:
                    await disk.remove(entry.path)
            await pace.breathe()
        self.known = {path: self.known[path] for path in left}
        return left


class Shelf:
    def __init__(self, folder: Path, most_bytes: int) -> None:
        self._files = folder / "files"
        self._index = folder / "contents"
        self._lock = folder / "lock"
        self._most_bytes = most_bytes

    def is_empty(self) -> bool:
        return not self._index.exists()

    async def lend(self, copy: Copy) -> Contents:
        """Makes the copy equal to the shelf, writing only what differs."""
        if self.is_empty():
            await copy.prune(Contents())
            return Contents()
        async with locked(self._lock, shared=True):
            contents = self._contents()
            missing = contents.files.keys() - await copy.prune(contents)
            await disk.copy_files(self._files, copy.folder, missing, copy.owner)
        for path in missing:
            copy.note(path, contents.files[path][0])
        for folder in contents.folders:
            if not (copy.folder / folder).is_dir():
                disk.make_folders(copy.folder, folder, copy.owner)
        if missing:
            copy.save()
        return contents

    async def keep(self, copy: Copy, found: dict[str, os.stat_result], sources: Sources, lent: str) -> str:
        """Puts what was `found` in the copy on the shelf. `lent` is the edition that it had; the new one is returned."""
        edition = uuid.uuid4().hex[:12]
        folders = [path for path, entry in found.items() if stat.S_ISDIR(entry.st_mode)]
        kept = {
            path: (copy.edition_of(path, entry) or edition, entry.st_size)
            for path, entry in found.items()
            if stat.S_ISREG(entry.st_mode)
        }
        async with locked(self._lock):
            before = self._contents()
            if before.edition != lent and _same_content(before.sources, sources):
                # Another command has built the same tree meanwhile, perhaps with another tool.
                kept = before.files | {path: file for path, file in kept.items() if file[0] == edition}
                folders = list({*folders, *before.folders})
                sources = {path: min(source, before.sources[path]) for path, source in sources.items()}
            if sum(size for _, size in kept.values()) > self._most_bytes:
                kept = {}  # The next build starts afresh, and leaves only what is still in use.
            await self._write(copy, before, Contents(edition, kept, sources, folders, time.time_ns()))
        for path, (written_by, _) in kept.items():
            if written_by == edition:
                copy.note(path, edition)
        copy.save()
        return edition

    async def _write(self, copy: Copy, before: Contents, after: Contents) -> None:
        # Without its index a shelf counts as empty, so one that is left half written is never lent.
        self._index.unlink(missing_ok=True)
        same = {path for path, file in after.files.items() if before.files.get(path) == file}
        if same:
            for path in before.files.keys() - same:
                os.unlink(self._files / path)
        else:
            await disk.empty_folder(self._files)
        await disk.copy_files(copy.folder, self._files, after.files.keys() - same, None)
        if after.files:
            disk.replace(self._index, marshal.dumps(vars(after)))

    def _contents(self) -> Contents:
        return Contents(**disk.load_record(self._index) or {})


def _folders_of(contents: Contents) -> set[str]:
    folders: set[str] = set()
    for path in (*contents.files, *(f"{folder}/" for folder in contents.folders)):
        folder = path.rpartition("/")[0]
        while folder and folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    return folders


def _same_content(one: Sources, other: Sources) -> bool:
    return one.keys() == other.keys() and all(other[path][0] == content for path, (content, _) in one.items())
