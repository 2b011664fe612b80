"""File operations that are safe in a folder where a command may have left anything."""

import asyncio
import marshal
import os
import shutil
import stat
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from core.new_file import Owner, create_file

_SLICE_SECONDS = 0.005
_LONG_PATH = 700


class Pace:
    """Shares the event loop during long work.

    A thread would be slower: it waits for the interpreter's lock after each of thousands of system calls.
    """

    def __init__(self) -> None:
        self._until = time.monotonic() + _SLICE_SECONDS

    async def breathe(self) -> None:
        if time.monotonic() > self._until:
            await asyncio.sleep(0)
            self._until = time.monotonic() + _SLICE_SECONDS


def lstat(path: str | Path) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


async def remove(path: str | Path) -> None:
    """Like `rm -rf`, and also for folders that are read-only or nested beyond the longest path."""
    found = lstat(path)
    if not found:
        return
    if not stat.S_ISDIR(found.st_mode):
        os.unlink(path)
        return
    pace, folders = Pace(), [os.fspath(path)]
    os.chmod(path, 0o700)
    for folder in folders:
        for entry in list(os.scandir(folder)):
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry.path)
            else:
                inner = entry.path
                os.chmod(inner, 0o700)
                if len(os.fsencode(inner)) > len(folders[0]) + _LONG_PATH:
                    inner = f"{path}/{uuid.uuid4().hex}"
                    os.rename(entry.path, inner)
                folders.append(inner)
            await pace.breathe()
    for folder in reversed(folders):
        os.rmdir(folder)


def make_folder(path: str | Path, owner: Owner = None) -> None:
    """Leaves a real, usable folder at `path`, whose parent must be one already."""
    found = lstat(path)
    if not (found and stat.S_ISDIR(found.st_mode)):
        if found:
            os.unlink(path)
        os.mkdir(path)
        found = os.lstat(path)
    if stat.S_IMODE(found.st_mode) != 0o755:
        os.chmod(path, 0o755)
    if owner and found.st_uid != owner[0]:
        os.chown(path, *owner)


def make_folders(root: str | Path, relative: str, owner: Owner = None) -> None:
    make_folder(root, owner)
    for name in filter(None, relative.split("/")):
        root = f"{root}/{name}"
        make_folder(root, owner)


async def empty_folder(path: Path, owner: Owner = None) -> None:
    make_folder(path, owner)
    for name in os.listdir(path):
        await remove(path / name)


async def copy_files(source: Path, target: Path, paths: Iterable[str], owner: Owner) -> None:
    """Copies regular files with their dates. The caller has seen that no link lies on the way to them."""
    pace, made = Pace(), set()
    for path in paths:
        folder = os.path.dirname(path)
        if folder not in made:
            make_folders(target, folder, owner)
            made.add(folder)
        old, new = f"{source}/{path}", f"{target}/{path}"
        found = os.lstat(old)
        if not found.st_mode & stat.S_IRUSR:
            os.chmod(old, found.st_mode | stat.S_IRUSR)
        await remove(new)
        shutil.copyfile(old, new)
        os.chmod(new, found.st_mode & 0o755 | 0o600)
        if owner:
            os.chown(new, *owner)
        os.utime(new, ns=(found.st_mtime_ns, found.st_mtime_ns))
        await pace.breathe()


def read(path: str | Path) -> bytes:
    """A regular file's content or a link's target. The caller has seen that it is one of the two."""
    mode = os.lstat(path).st_mode
    if stat.S_ISLNK(mode):
        return os.fsencode(os.readlink(path))
    if not mode & stat.S_IRUSR:
        os.chmod(path, mode | stat.S_IRUSR)
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return file.read()


def text_or_empty(file: Path) -> str:
    """One of the user's own settings files, which may be missing or unreadable."""
    try:
        return file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
    except OSError:
        return ""


def load_record(path: Path) -> Any:
    """What we saved with `marshal`. None if it is missing or damaged, which costs only time."""
    try:
        return marshal.loads(path.read_bytes())
    except (FileNotFoundError, EOFError, ValueError, TypeError):
        return None


def replace(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Writes one of our own files so that a reader sees all of it or none."""
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}")
    try:
        create_file(partial, content, mode=mode)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


async def let_others_read(root: Path) -> None:
    """Only for a folder that no command can write."""
    pace = Pace()
    for name, found in [("", root.stat()), *walk(root)]:
        needed = 0o055 if stat.S_ISDIR(found.st_mode) else 0o044
        if found.st_mode & needed != needed:
            with suppress(FileNotFoundError):
                os.chmod(root / name, found.st_mode | needed)
        await pace.breathe()


def walk(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """All that can be reached under `root` without following a link, even while a command changes it."""
    prefixes = [""]
    while prefixes:
        prefix = prefixes.pop()
        with suppress(OSError), os.scandir(f"{root}/{prefix}") as entries:
            for entry in entries:
                with suppress(OSError):
                    found = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(found.st_mode):
                        prefixes.append(f"{prefix}{entry.name}/")
                    yield prefix + entry.name, found
