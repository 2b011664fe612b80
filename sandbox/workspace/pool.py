"""Workspaces that sessions, runs and processes take in turn."""

import asyncio
import itertools
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from core.new_file import Owner, create_file
from core.objects import Objects, is_storable
from sandbox.workspace import disk
from sandbox.workspace.files import Files
from sandbox.workspace.locks import try_lock

_MOST_OUTPUT_BYTES = 256 * 1024**2


class Workspace:
    def __init__(self, folder: Path, objects: Objects, owner: Owner) -> None:
        self.folder = folder
        self.owner = owner
        self.root = folder / "files"
        self.tmp = folder / "tmp"
        self.shm = folder / "shm"
        self.sockets = folder / "sockets"
        self.home = folder / "home"
        self.exchange = folder / "exchange"
        self.control = folder / "control"  # read-only to commands
        self.files = Files(self.root, objects, owner)
        self.preparing = asyncio.Lock()

    async def clear(self) -> None:
        """Removes what the last session left beside the files."""
        for folder in (self.tmp, self.shm, self.sockets, self.home):
            await disk.empty_folder(folder, self.owner)
        disk.make_folder(self.control)

    async def put_inputs(self, inputs: Mapping[str, bytes]) -> None:
        await disk.empty_folder(self.exchange, self.owner)
        for name, content in inputs.items():
            if not all(map(is_storable, name.split("/"))):
                raise ValueError(f"{name!r} is not a path inside the exchange folder")
            disk.make_folders(self.exchange, os.path.dirname(name), self.owner)
            create_file(self.exchange / name, content, self.owner)

    def take_outputs(self, inputs: Mapping[str, bytes]) -> dict[str, bytes]:
        outputs, room = {}, _MOST_OUTPUT_BYTES
        for name, found in disk.walk(self.exchange):
            if name not in inputs and stat.S_ISREG(found.st_mode) and found.st_size <= room:
                outputs[name] = disk.read(self.exchange / name)
                room -= found.st_size
        return outputs


class Pool:
    def __init__(self, folder: Path, objects: Objects, owner: Owner) -> None:
        self._folder = folder
        self._objects = objects
        self._owner = owner
        self._known: dict[int, Workspace] = {}
        self._locks: dict[Workspace, BinaryIO] = {}
        self._soon_free: dict[Workspace, asyncio.Event] = {}

    async def take(self, *, briefly: bool) -> Workspace:
        """`briefly`: for one command. Filling another workspace of a large tree may take longer than that one."""
        if self._soon_free and not self._has_a_filled_one_to_spare():
            workspace, freed = next(iter(self._soon_free.items()))
            async with workspace.preparing:
                pass  # Filling another meanwhile would only slow both.
            with suppress(TimeoutError):
                await asyncio.wait_for(freed.wait(), workspace.files.seconds_to_fill)
        workspace = self._first_free()
        if briefly:
            self._soon_free[workspace] = asyncio.Event()
        return workspace

    def _has_a_filled_one_to_spare(self) -> bool:
        return len(os.listdir(self._folder)) > len(self._locks)

    def _first_free(self) -> Workspace:
        for number in itertools.count():
            if self._known.get(number) in self._locks:
                continue
            folder = self._folder / str(number)
            folder.mkdir(0o700, parents=True, exist_ok=True)
            lock = try_lock(folder / "lock")
            if lock:
                if number not in self._known:
                    self._known[number] = Workspace(folder, self._objects, self._owner)
                self._locks[self._known[number]] = lock
                break
        return self._known[number]

    def give_back(self, workspace: Workspace) -> None:
        self._locks.pop(workspace).close()
        if workspace in self._soon_free:
            self._soon_free.pop(workspace).set()

    def close(self) -> None:
        for workspace in self._known.values():
            with suppress(OSError):  # Unsaved records cost the next run some time and nothing else.
                workspace.files.save()
