"""What tests need from the checkout beyond the tree: dependencies, generated files, submodules, LFS."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from core.objects import FOLDER, Node, Objects
from core.trees import REGULAR, SUBMODULE
from sandbox.api import Project
from sandbox.workspace.line_ends import LineEnds

# Modes of our own beside git's. A MOUNT's id is its source; a COPY's also has the source's size and time.
COPY, MOUNT, EXTRA_FOLDER = 1, 2, 3

DEPENDENCY_NAMES = frozenset({"node_modules", "bower_components", "__pypackages__"})
_DEPENDENCY_MARKS = ("pyvenv.cfg", "conda-meta", "modules.txt", "autoload.php")
IMPORTS_NEED = re.compile(
    r"(_version|__version__|version|_scm_version)\.pyi?|.*\.(egg-info|dist-info|so|pyd|dylib|node|mo)|Cargo\.lock",
    re.DOTALL,
)
_CACHES = re.compile(
    r"(^|/)(__pycache__|\.\w+_cache|\.cache|\.hypothesis|\.tox|\.nox|\.gradle|\.turbo|node_modules|\.?venv)/"
    r"|\.egg-info/|\.(pyc|tsbuildinfo)$"
)
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\noid sha256:([0-9a-f]{64})\nsize \d+\n")


def is_dependency_folder(path: str) -> bool:
    name = os.path.basename(path)
    if name in DEPENDENCY_NAMES or name in (".venv", "venv"):
        return os.path.isdir(path)
    return any(os.path.exists(f"{path}/{mark}") for mark in _DEPENDENCY_MARKS)


def is_cache(path: str) -> bool:
    """Whether a tool keeps this for itself. A folder's path ends with a slash."""
    return bool(_CACHES.search(path))


def points_to(blob: bytes, content: bytes) -> bool:
    pointer = _LFS_POINTER.fullmatch(blob)
    return bool(pointer and pointer[1].decode() == hashlib.sha256(content).hexdigest())


def copy_source(oid: str) -> str:
    return oid.split(" ", 2)[2]


class Extras:
    """Entries to add to each folder of a tree, keyed by the folder's path with its final slash."""

    def __init__(self, checkout: Path) -> None:
        self.checkout = checkout
        self.folders: dict[str, dict[str, Node]] = defaultdict(dict)
        self.line_ends: LineEnds | None = None  # only where some file needs them converted

    @classmethod
    def find(cls, project: Project, objects: Objects, checkout: Path) -> "Extras":
        extras = cls(checkout)
        _Scan(extras, project, objects, checkout, trusted=True).tracked("", objects.tree_of(project.base))
        return extras

    def add_installed(self, root: Path, project: Project, objects: Objects, tree: str) -> None:
        """Adds what setup commands left in a workspace of `tree`."""
        _Scan(self, project, objects, root, trusted=False).tracked("", tree)

    def of_kind(self, kind: int) -> dict[str, str]:
        listings = self.folders.items()
        return {
            p + name: oid for p, listing in listings for name, (oid, mode) in listing.items() if mode == kind
        }

    @property
    def dependencies(self) -> dict[str, str]:
        return self.of_kind(MOUNT)

    def copy(self) -> "Extras":
        other = Extras(self.checkout)
        other.line_ends = self.line_ends
        other.folders.update({prefix: dict(listing) for prefix, listing in self.folders.items()})
        return other

    def without_dependencies(self, unwanted: Callable[[str], bool] = bool) -> "Extras":
        """Without those whose path is `unwanted`, which by default all are."""
        return self.without(filter(unwanted, self.dependencies))

    def without(self, paths: Iterable[str]) -> "Extras":
        other = self.copy()
        for path in paths:
            parent, slash, name = path.rpartition("/")
            del other.folders[parent + slash][name]
        return other

    def mount(self, path: str, source: str) -> None:
        self.add(path, (source, MOUNT), path[: path.rfind("/") + 1])

    def add_copy(self, path: str, source: str, anchor: str) -> None:
        found = os.lstat(source)
        self.add(path, (f"{found.st_size} {found.st_ctime_ns} {source}", COPY), anchor)

    def add(self, path: str, node: Node, anchor: str) -> None:
        """Hangs it from `anchor`, a tracked folder, so that it goes if a refactor removes that folder."""
        while len(path) > len(anchor):
            parent, slash, name = path.rpartition("/")
            self.folders[parent + slash][name] = node
            path, node = parent, ("", EXTRA_FOLDER)

    def lfs_content(self, path: str, blob: bytes) -> Path | None:
        """Where the user keeps the content that `blob` points to, if it is a pointer and they have it."""
        pointer = _LFS_POINTER.fullmatch(blob)
        if not pointer:
            return None
        oid = pointer[1].decode()
        stored = self._git_folder / "lfs/objects" / oid[:2] / oid[2:4] / oid
        if stored.is_file():
            return stored
        checked_out = self.checkout / path
        if checked_out.is_file():
            with checked_out.open("rb") as file:
                return checked_out if hashlib.file_digest(file, "sha256").hexdigest() == oid else None
        return None

    @cached_property
    def excludes(self) -> bytes:
        """The checkout's private ignore rules."""
        file = self._git_folder / "info/exclude"
        return file.read_bytes() if file.is_file() else b""

    @cached_property
    def _git_folder(self) -> Path:
        folder = self.checkout / ".git"
        if folder.is_file():
            folder = self.checkout / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()
        common = folder / "commondir"
        return folder / os.fsdecode(common.read_bytes()).strip() if common.is_file() else folder


@dataclass
class _Scan:
    """Compares a folder with a tree, so it needs neither git nor the ignore rules."""

    extras: Extras
    project: Project
    objects: Objects
    root: Path
    trusted: bool  # whether a link to a dependency folder may be followed

    def tracked(self, prefix: str, tree: str) -> None:
        listing = self.objects.listing(tree)
        rules = listing.get(".gitattributes")
        if rules and rules[1] == REGULAR and b"eol=crlf" in self.objects.read(rules[0]):
            self.extras.line_ends = self.extras.line_ends or LineEnds(self.project)
        for entry in self._entries(prefix):
            oid, mode = listing.get(entry.name, ("", 0))
            if not mode:
                self._untracked(entry, prefix + entry.name, prefix, bool(IMPORTS_NEED.fullmatch(entry.name)))
            elif mode == FOLDER and entry.is_dir(follow_symlinks=False):
                self.tracked(f"{prefix}{entry.name}/", oid)
            elif mode == SUBMODULE and entry.is_dir(follow_symlinks=False):
                inside = f"{prefix}{entry.name}/"
                for inner in self._entries(inside):
                    self._untracked(inner, inside + inner.name, inside, needed=True)

    def _untracked(self, entry: os.DirEntry[str], path: str, anchor: str, needed: bool) -> None:
        project = self.project
        # A virtual environment may be named like the file of secrets.
        is_environment = entry.name == ".env" and os.path.isfile(f"{entry.path}/pyvenv.cfg")
        if entry.name in (".git", "__pycache__") or (path in project.denied and not is_environment):
            return
        if entry.is_dir(follow_symlinks=self.trusted) and is_dependency_folder(entry.path):
            source = os.path.realpath(entry.path)
            if not any(kept.resolve().is_relative_to(source) for kept in private_paths(project)):
                self.extras.add(path, (source, MOUNT), anchor)
        elif entry.is_dir(follow_symlinks=False):
            if (needed or project.include.patterns) and not project.scratch.is_relative_to(entry.path):
                for inner in self._entries(f"{path}/"):
                    self._untracked(inner, f"{path}/{inner.name}", anchor, needed)
        elif (needed or path in project.include) and (entry.is_symlink() or entry.is_file()):
            with suppress(FileNotFoundError):
                self.extras.add_copy(path, entry.path, anchor)

    def _entries(self, prefix: str) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(f"{self.root}/{prefix}"))
        except (FileNotFoundError, PermissionError):
            return []


def private_paths(project: Project) -> tuple[Path, ...]:
    """No mount may hold one of these."""
    return project.checkout, project.store, project.scratch, Path.home()
