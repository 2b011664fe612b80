"""Brings a folder to a tree, writing only what differs."""

import marshal
import os
import shutil
import stat
import struct
import time
from dataclasses import dataclass, field
from pathlib import Path

from core.new_file import Owner, create_file
from core.objects import FOLDER, Listing, Node, Objects
from core.trees import EXECUTABLE, SUBMODULE, SYMLINK
from sandbox.workspace import disk
from sandbox.workspace.extras import COPY, EXTRA_FOLDER, MOUNT, Extras, copy_source
from sandbox.workspace.scratch_git import index_row

Stamp = bytes  # packed, since a large tree has one for each file in each workspace
Record = tuple[Node, Stamp, bytes]  # a file with this stamp holds this node; then its row of the index

_FOLDER_MODES = frozenset({FOLDER, SUBMODULE, MOUNT, EXTRA_FOLDER})
_WORTH_SAVING = 500
_WITHOUT_REFERENCES = 2  # the version of marshal's format that keeps no table of every object
_STAMP = struct.Struct("qqQQ")


def stamp_of(found: os.stat_result) -> Stamp:
    """No command can choose a file's change time, so none can change a file and keep its stamp."""
    try:
        return _STAMP.pack(found.st_ctime_ns, found.st_mtime_ns, found.st_size, found.st_ino)
    except struct.error:  # dated centuries away
        return _STAMP.pack(found.st_ctime_ns, 0, found.st_size, found.st_ino)


def date_in(stamp: Stamp) -> int:
    date: int = _STAMP.unpack(stamp)[1]
    return date


def kept_by_a_move(stamp: Stamp) -> tuple[int, ...]:
    """All but the change time."""
    return _STAMP.unpack(stamp)[1:]


@dataclass
class Synced:
    rows: list[bytes] = field(default_factory=list)
    dependencies: dict[str, str] = field(default_factory=dict)  # path in the workspace: source
    submodules: list[str] = field(default_factory=list)
    added_or_removed: list[str] = field(default_factory=list)
    folders: set[str] = field(default_factory=set)  # each with its final slash


class Files:
    """Records are only ever trusted together with a matching stamp, so old or lost ones cost only time."""

    def __init__(self, root: Path, objects: Objects, owner: Owner) -> None:
        self.root = f"{root}/"
        self.objects = objects
        self.owner = owner
        self.extras: Extras
        self._saved = root.with_name("stamps")
        self._unsaved = 0
        self._pace = disk.Pace()
        self._fresh = True
        self._second = 0
        self.seconds_to_fill = 0.0  # known only where this process did
        self.records: dict[str, dict[str, Record]] = disk.load_record(self._saved) or {}

    async def sync(self, tree: str, extras: Extras, *, fresh: bool) -> Synced:
        """With `fresh`, nothing else is left. Without, what commands made and no tree has held stays."""
        self.extras, self._fresh, self._pace = extras, fresh, disk.Pace()
        # Bytecode and type caches compare whole seconds, so each round of writes gets a second of its own.
        self._second = int(time.time()) - 2 if fresh else max(int(time.time()), self._second + 1)
        synced, was_empty, began = Synced(), not self.records, time.monotonic()
        await self._sync_folder("", self.objects.listing(tree), synced)
        if was_empty:
            self.seconds_to_fill = time.monotonic() - began
        for removed_by_a_command in self.records.keys() - synced.folders:
            self._forget_folder(removed_by_a_command, synced)
        if self._unsaved > max(_WORTH_SAVING, len(synced.rows) // 4):
            self.save()
        return synced

    def save(self) -> None:
        if self._unsaved:
            disk.replace(self._saved, marshal.dumps(self.records, _WITHOUT_REFERENCES))
            self._unsaved = 0

    def wanted(self, prefix: str, listing: Listing) -> Listing:
        extra = self.extras.folders.get(prefix)
        return {**listing, **{n: node for n, node in extra.items() if n not in listing}} if extra else listing

    def record(self, path: str, node: Node) -> Record:
        """Notes that the file at `path` holds `node`, and dates it apart from what it held before."""
        parent, slash, name = path.rpartition("/")
        records = self.records.get(parent + slash) or self._start_records(parent + slash)
        second = self._second
        if name in records and date_in(records[name][1]) // 10**9 == second:
            second += -1 if self._fresh else 1
        nanoseconds = second * 10**9 if self._fresh else max(second * 10**9, time.time_ns())
        return self.set_date(path, node, nanoseconds)

    def set_date(self, path: str, node: Node, nanoseconds: int) -> Record:
        parent, slash, name = path.rpartition("/")
        records = self.records[parent + slash]
        os.utime(self.root + path, ns=(nanoseconds, nanoseconds), follow_symlinks=False)
        found = os.lstat(self.root + path)
        records[name] = node, stamp_of(found), b"" if node[1] == COPY else index_row(path, node, found)
        self._unsaved += 1
        return records[name]

    def is_untouched(self, path: str) -> bool:
        parent, slash, name = path.rpartition("/")
        record, found = self.records.get(parent + slash, {}).get(name), disk.lstat(self.root + path)
        return bool(record and found and record[1] == stamp_of(found))

    def start_capture(self) -> None:
        self._fresh, self._second = False, max(int(time.time()), self._second + 1)

    def _start_records(self, prefix: str) -> dict[str, Record]:
        parent = prefix[: prefix.rfind("/", 0, -1) + 1]
        if prefix and parent not in self.records:
            self._start_records(parent)
        return self.records.setdefault(prefix, {})

    async def _sync_folder(self, prefix: str, listing: Listing, synced: Synced) -> None:
        folder, wanted = self.root + prefix, self.wanted(prefix, listing)
        disk.make_folder(folder[:-1], self.owner)
        synced.folders.add(prefix)
        records = self.records.setdefault(prefix, {})
        present = set(os.listdir(folder))
        for name in (present | records.keys()) - wanted.keys():
            if self._fresh or name in records or f"{prefix}{name}/" in self.records:
                await self._remove(prefix, name, synced)
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for name, node in wanted.items():
                record = records.get(name)
                if record and record[0] == node and name in present:
                    if record[1] == stamp_of(os.lstat(name, dir_fd=descriptor)):
                        synced.rows.append(record[2])
                        continue
                elif not record and node[1] not in _FOLDER_MODES and node[1] != COPY:
                    synced.added_or_removed.append(prefix + name)
                await self._place(prefix, name, node, name in present, synced)
        finally:
            os.close(descriptor)
        await self._pace.breathe()

    async def _place(self, prefix: str, name: str, node: Node, present: bool, synced: Synced) -> None:
        path, (oid, mode) = prefix + name, node
        if mode not in _FOLDER_MODES:
            if present:
                await disk.remove(self.root + path)
                self._forget_folder(f"{path}/", synced)
            if self._write(path, node):
                synced.rows.append(self.record(path, node)[2])
            await self._pace.breathe()
            return
        self.records[prefix].pop(name, None)
        await self._sync_folder(f"{path}/", self.objects.listing(oid) if mode == FOLDER else {}, synced)
        if mode == MOUNT:
            synced.dependencies[path] = oid
        elif mode == SUBMODULE:
            synced.submodules.append(path)
            synced.rows.append(index_row(path, node, os.lstat(self.root + path)))

    async def _remove(self, prefix: str, name: str, synced: Synced) -> None:
        await disk.remove(self.root + prefix + name)
        if self.records[prefix].pop(name, None):
            synced.added_or_removed.append(prefix + name)
        self._forget_folder(f"{prefix}{name}/", synced)

    def _forget_folder(self, prefix: str, synced: Synced) -> None:
        if prefix in self.records:
            for inner in [known for known in self.records if known.startswith(prefix)]:
                synced.added_or_removed += [inner + name for name in self.records.pop(inner)]

    def _write(self, path: str, node: Node) -> bool:
        target, (oid, mode) = self.root + path, node
        if mode == COPY:
            source = copy_source(oid)
            found = disk.lstat(source)
            if not found:
                return False
            self._copy(source, target, bool(found.st_mode & stat.S_IXUSR), follow=False)
        elif mode == SYMLINK:
            os.symlink(self.objects.read(oid), target)
        else:
            self._write_file(path, self.objects.read(oid), mode == EXECUTABLE)
        return True

    def _write_file(self, path: str, content: bytes, executable: bool) -> None:
        large = self.extras.lfs_content(path, content)
        if large:
            self._copy(large, self.root + path, executable, follow=True)
            return
        if self.extras.line_ends:
            content = self.extras.line_ends.checked_out(path, content)
        create_file(self.root + path, content, self.owner, 0o755 if executable else 0o644)

    def _copy(self, source: str | Path, target: str, executable: bool, *, follow: bool) -> None:
        shutil.copyfile(source, target, follow_symlinks=follow)
        if not os.path.islink(target):
            os.chmod(target, 0o755 if executable else 0o644)
            if self.owner:
                os.chown(target, *self.owner)
