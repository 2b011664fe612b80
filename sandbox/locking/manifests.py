"""The manifests and lock files of a tree, and what differs between those of two trees."""

import posixpath
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from core.globs import Globs
from sandbox.locking.managers import MANAGERS, Manager, Summary

MANIFESTS_AND_LOCKS = Globs(
    (
        *("*.lock", "*.lockb", "*.lockfile", "*-lock.{json,yaml}", "pylock*.toml"),
        *("*{requirements,constraints}*.{txt,in}", "**/requirements/*.{txt,in}"),
        *("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "environment.{yml,yaml}", ".python-version"),
        *("package.json", "npm-shrinkwrap.json", "pnpm-workspace.yaml", ".yarnrc.yml"),
        *("go.{mod,sum,work}", "Cargo.toml", "Gemfile", "*.gemspec", "composer.json"),
        *("pom.xml", "*.gradle", "*.gradle.kts", "*.versions.toml", "gradle-wrapper.properties"),
    ),
    loose=True,
)
# These hold other people's projects, or ones that are broken on purpose.
NOT_OUR_PACKAGES = re.compile(r"(^|/)(_*fixtures?_*|test_?data|vendor|node_modules)/")


@dataclass(frozen=True)
class Lock:
    manager: Manager
    folder: str  # with its final slash; empty at the top
    name: str

    @property
    def path(self) -> str:
        return self.folder + self.name

    def in_its_folder(self, script: str) -> str:
        return f"cd {shlex.quote(f'./{self.folder}')} && {script}" if self.folder else script


class Manifests:
    def __init__(self, blobs: Mapping[str, str], read: Callable[[str], bytes]) -> None:
        """`blobs` gives the blob of each of a tree's MANIFESTS_AND_LOCKS."""
        self.blobs = {path: blob for path, blob in blobs.items() if not NOT_OUR_PACKAGES.search(path)}
        self._read = read

    def text(self, path: str) -> str:
        return self._read(self.blobs[path]).decode("utf-8-sig", errors="replace")

    @cached_property
    def locks(self) -> list[Lock]:
        found = []
        for manager in MANAGERS:
            for path in self.blobs:
                folder, name = _split(path)
                if name in manager.marks and folder + manager.manifest in self.blobs:
                    found.append(Lock(manager, folder, name))
        return found

    def locks_over(self, path: str) -> list[Lock]:
        """The nearest ones that a manifest or a file beside it belongs to."""
        name = _split(path)[1]
        over = [
            lock
            for lock in self.locks
            if path.startswith(lock.folder)
            and name in (lock.name, lock.manager.manifest, *lock.manager.also_reads)
        ]
        return [lock for lock in over if len(lock.folder) == max(len(other.folder) for other in over)]

    def stale_since(self, before: "Manifests") -> list[Lock]:
        """The locks that may no longer agree with their manifests."""
        if self.blobs == before.blobs:
            return []
        return [lock for lock in self.locks if self.state(lock) != before.state(self._earlier(lock, before))]

    def to_install_since(self, before: "Manifests", *, unlocked_too: bool = False) -> list[Lock]:
        """The locks whose packages may differ from those that are installed for `before`.

        With `unlocked_too`, also where a manifest has changed and its lock file has not followed yet.
        """
        found: dict[tuple[str, str], Lock] = {}
        for lock in self.stale_since(before):
            earlier = self._earlier(lock, before)
            needs, identity, blob = self.state(lock)
            needed, identity_before, blob_before = before.state(earlier)
            if blob and blob == blob_before:
                differs = unlocked_too and needs != needed
            elif lock.manager.packages and earlier:
                differs = not self.pins_the_same(lock, before)
            else:
                differs = needs != needed or identity == identity_before  # A new name alone changes none.
            if differs:
                found.setdefault((lock.folder, lock.manager.manifest), lock)
        return list(found.values())

    def pins_the_same(self, lock: Lock, before: "Manifests") -> bool:
        """Whether it is known to hold the outside packages that it held before, and no others."""
        earlier = self._earlier(lock, before)
        if not earlier or not lock.manager.packages:
            return False
        return self._packages(lock) == before._packages(earlier)

    def formats_changed_since(self, before: "Manifests") -> list[tuple[Lock, str, str]]:
        """Each with the old and the new version of its format."""
        found = []
        for lock in self.stale_since(before):
            earlier = self._earlier(lock, before)
            if earlier and lock.manager.format:
                old, new = before._format(earlier), self._format(lock)
                if old and new and old != new:
                    found.append((lock, old, new))
        return found

    def _format(self, lock: Lock) -> str:
        version = re.search(lock.manager.format, self.text(lock.path), re.MULTILINE)
        return version[1] if version else ""

    def _packages(self, lock: Lock) -> object:
        try:
            return lock.manager.packages and lock.manager.packages(self.text(lock.path))
        except (ValueError, TypeError, AttributeError, RecursionError):
            return self.blobs[lock.path]

    def _earlier(self, lock: Lock, before: "Manifests") -> Lock | None:
        if lock in before.locks:
            return lock
        moved = (old for old in before.locks if old not in self.locks and old.manager == lock.manager)
        return next(moved, None)

    def state(self, lock: Lock | None) -> tuple[dict[str, object], dict[str, object], str]:
        """What its manifests need, what else it records of them, and its own blob."""
        needs: dict[str, object] = {}
        identity: dict[str, object] = {}
        if not lock:
            return needs, identity, ""
        for path, blob in self.blobs.items():
            inside, name = path.removeprefix(lock.folder), _split(path)[1]
            if not path.startswith(lock.folder) or lock not in self.locks_over(path):
                continue
            if name == lock.manager.manifest:
                needs[inside], identity[inside] = self._summary(lock.manager, path)
            elif name != lock.name:
                needs[inside] = blob
        is_its_own_manifest = lock.name == lock.manager.manifest
        return needs, identity, "" if is_its_own_manifest else self.blobs[lock.path]

    def _summary(self, manager: Manager, path: str) -> Summary:
        try:
            return manager.summarise(self.text(path))
        except (ValueError, TypeError, RecursionError):  # The package manager will say what is wrong with it.
            return self.blobs[path], None


def _split(path: str) -> tuple[str, str]:
    name = posixpath.basename(path)
    return path.removesuffix(name), name
