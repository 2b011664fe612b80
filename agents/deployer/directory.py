"""A folder that holds `releases/<version>/` and the link `current`."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from agents.deployer.ledger import write_whole
from agents.deployer.settings import DirectoryTarget
from agents.deployer.site import MANIFEST, Files, read_files, sha256
from core.errors import UsageError
from sandbox.workspace.locks import try_lock


class Directory:
    refresh: Callable[[], str] | None = None

    def __init__(self, target: DirectoryTarget) -> None:
        self._root = Path(target.place)
        self._releases, self._current = self._root / "releases", self._root / "current"
        self._incoming = self._root / ".incoming"

    def admit(self, files: Files) -> None:
        current = self._current
        if not current.is_symlink() and (current.is_file() or any(current.glob("*"))):
            raise UsageError(f"{current} must be a link, and it holds files. Move it out of the way.")

    @contextmanager
    def claim(self) -> Iterator[bool]:
        self._releases.mkdir(parents=True, exist_ok=True)
        with try_lock(self._root / ".lock") or nullcontext() as lock:
            if lock:
                shutil.rmtree(self._incoming, ignore_errors=True)
                self._incoming.mkdir()
            yield bool(lock)

    def fingerprint(self, content: bytes) -> str:
        return sha256(content)

    def listing(self, version: str) -> dict[str, str]:
        return {name: sha256(content) for name, content in read_files(self._releases / version).items()}

    def put(self, version: str, name: str, content: bytes) -> None:
        write_whole(self._releases / version / name, content, self._incoming)

    def live(self) -> str | None:
        """A link that someone else made, to a folder outside `releases`, is known by that folder's path."""
        if not self._current.is_symlink():
            return None
        folder = self._current.resolve()
        return folder.name if folder.parent == self._releases.resolve() else str(folder)

    def switch(self, version: str | None) -> None:
        if not self._current.is_symlink() and self._current.is_dir():
            self._current.rmdir()
        if version is None:
            self._current.unlink(missing_ok=True)
            return
        if (self._releases / version / MANIFEST).exists():
            self._date_as_newest(self._releases / version)
        link = self._incoming / "current"
        link.unlink(missing_ok=True)
        link.symlink_to(Path("releases", version))
        os.replace(link, self._current)

    def _date_as_newest(self, release: Path) -> None:
        """Web servers answer 304 by whole seconds of a file's date, which would hide a rollback."""
        newest = max(manifest.stat().st_mtime for manifest in self._releases.glob(f"*/{MANIFEST}"))
        date = max(int(time.time()), int(newest) + 1)
        for path in release.rglob("*"):
            os.utime(path, (date, date))
