"""What tests need from the user's checkout beyond the tree: dependencies, generated files, submodules, LFS."""

import hashlib
import os
import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from sandbox.api import Project
from sandbox.globs import Globs
from sandbox.workspace.objects import FOLDER, SUBMODULE, Node, Objects

# Modes of our own beside git's. The id of a COPY is its source's size and time, and a MOUNT's is its source.
COPY, MOUNT, EXTRA_FOLDER = 1, 2, 3

DEPENDENCY_NAMES = frozenset({"node_modules", "bower_components", "__pypackages__"})
_DEPENDENCY_MARKS = ("pyvenv.cfg", "conda-meta", "modules.txt", "autoload.php")
IMPORTS_NEED = re.compile(
    r"(_version|__version__|version|_scm_version)\.pyi?|.*\.(egg-info|dist-info|so|pyd|dylib|node|mo)",
    re.DOTALL,
)
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\noid sha256:([0-9a-f]{64})\nsize \d+\n")


def is_dependency_folder(path: str) -> bool:
    name = os.path.basename(path)
    if name in DEPENDENCY_NAMES or name in (".venv", "venv"):
        return os.path.isdir(path)
    return any(os.path.exists(f"{path}/{mark}") for mark in _DEPENDENCY_MARKS)


class Extras:
    """Entries to add to each folder of a tree, keyed by the folder's path with its final slash."""

    def __init__(self, checkout: Path | None, denied: Globs) -> None:
        self.checkout = checkout
        self.folders: dict[str, dict[str, Node]] = defaultdict(dict)
        self.dependencies: dict[str, str] = {}
        self._denied = denied

    @classmethod
    def find(cls, project: Project, objects: Objects) -> "Extras":
        extras = cls(project.checkout, project.denied)
        extras._scan_tracked(project, objects, "", objects.tree_of(project.base))
        return extras

    def with_dependencies(self, dependencies: dict[str, str]) -> "Extras":
        """The same extras, with these folders in place of any at their paths."""
        other = Extras(self.checkout, self._denied)
        other.folders.update({prefix: dict(listing) for prefix, listing in self.folders.items()})
        other.dependencies = self.dependencies | dependencies
        for path, source in dependencies.items():
            other._add(path, (source, MOUNT), "")
        return other

    def lfs_content(self, path: str, blob: bytes) -> Path | None:
        """Where the user keeps the content that `blob` points to, if it is a pointer and they have it."""
        if not (self.checkout and (pointer := _LFS_POINTER.fullmatch(blob))):
            return None
        oid = pointer[1].decode()
        if (stored := self._git_folder / "lfs/objects" / oid[:2] / oid[2:4] / oid).is_file():
            return stored
        if (checked_out := self.checkout / path).is_file():
            with checked_out.open("rb") as file:
                return checked_out if hashlib.file_digest(file, "sha256").hexdigest() == oid else None
        return None

    @cached_property
    def excludes(self) -> bytes:
        """The checkout's private ignore rules."""
        file = self._git_folder / "info/exclude" if self.checkout else None
        return file.read_bytes() if file and file.is_file() else b""

    @cached_property
    def _git_folder(self) -> Path:
        assert self.checkout
        folder = self.checkout / ".git"
        if folder.is_file():
            folder = self.checkout / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()
        common = folder / "commondir"
        return folder / os.fsdecode(common.read_bytes()).strip() if common.is_file() else folder

    def _scan_tracked(self, project: Project, objects: Objects, prefix: str, tree: str) -> None:
        listing = objects.listing(tree)
        for entry in self._entries(prefix):
            oid, mode = listing.get(entry.name, ("", 0))
            if not mode:
                needed = bool(IMPORTS_NEED.fullmatch(entry.name))
                self._scan_untracked(project, entry, prefix + entry.name, prefix, needed)
            elif mode == FOLDER and entry.is_dir(follow_symlinks=False):
                self._scan_tracked(project, objects, f"{prefix}{entry.name}/", oid)
            elif mode == SUBMODULE and entry.is_dir(follow_symlinks=False):
                inside = f"{prefix}{entry.name}/"
                for inner in self._entries(inside):
                    self._scan_untracked(project, inner, inside + inner.name, inside, needed=True)

    def _scan_untracked(
        self, project: Project, entry: os.DirEntry[str], path: str, anchor: str, needed: bool
    ) -> None:
        if entry.name in (".git", "__pycache__") or path in self._denied:
            return
        if entry.is_dir() and is_dependency_folder(entry.path):
            source = os.path.realpath(entry.path)
            if not any(kept.resolve().is_relative_to(source) for kept in private_paths(project)):
                self.dependencies[path] = source
                self._add(path, (source, MOUNT), anchor)
        elif entry.is_dir(follow_symlinks=False):
            if (needed or project.include.patterns) and not project.scratch.is_relative_to(entry.path):
                for inner in self._entries(f"{path}/"):
                    self._scan_untracked(project, inner, f"{path}/{inner.name}", anchor, needed)
        elif (needed or path in project.include) and (entry.is_symlink() or entry.is_file()):
            with suppress(FileNotFoundError):
                found = entry.stat(follow_symlinks=False)
                self._add(path, (f"{self.checkout} {found.st_size} {found.st_ctime_ns}", COPY), anchor)

    def _add(self, path: str, node: Node, anchor: str) -> None:
        """Hangs it from `anchor`, a tracked folder, so that it goes if a refactor removes that folder."""
        while len(path) > len(anchor):
            parent, slash, name = path.rpartition("/")
            self.folders[parent + slash][name] = node
            path, node = parent, ("", EXTRA_FOLDER)

    def _entries(self, prefix: str) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(f"{self.checkout}/{prefix}"))
        except (FileNotFoundError, PermissionError):
            return []


def private_paths(project: Project) -> tuple[Path, ...]:
    """No mount may hold one of these."""
    return project.checkout, project.store, project.scratch, Path.home()
