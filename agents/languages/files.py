"""The files of a project, indexed for following imports."""

import posixpath
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Hashable
from functools import cached_property
from typing import Any, TypeVar

from core.trees import Trees, read

_T = TypeVar("_T")


def extension(path: str) -> str:
    stem, _, last = path.rpartition("/")[2].rpartition(".")
    return last.lower() if stem else ""


def joined(*pieces: str) -> str:
    """A normal path, which is empty for the root."""
    path = posixpath.normpath(posixpath.join(*pieces))
    return "" if path == "." else path


def folders_above(path: str) -> list[str]:
    """From the file's own folder to the root, which is empty."""
    names = path.split("/")[:-1]
    return ["/".join(names[:length]) for length in range(len(names), -1, -1)]


def nearest(paths: Collection[str], to: str) -> str:
    return max(paths, key=lambda path: (len(posixpath.commonpath([path, to])), -path.count("/")))


class Files:
    def __init__(self, paths: Collection[str], content: Callable[[str], bytes | None]) -> None:
        self.paths = paths
        self._content = content
        self._derived: dict[Hashable, Any] = {}

    @classmethod
    def of_tree(cls, trees: Trees, tree: str) -> "Files":
        return cls(trees.entries(tree), lambda path: read(trees, tree, path))

    def __contains__(self, path: str) -> bool:
        return path in self.paths

    def text(self, path: str) -> str:
        """For manifests such as go.mod. Empty if there is no such file."""
        content = self._content(path) if path in self.paths else None
        return (content or b"").decode("utf-8-sig", "replace")

    def inside(self, folder: str) -> list[str]:
        """The files directly in a folder."""
        return _having(self._by_folder, _folder, folder)

    def named(self, name: str) -> list[str]:
        return _having(self._by_name, _name, name)

    def derived(self, build: Callable[..., _T], *arguments: Hashable) -> _T:
        """`build(self, *arguments)`, worked out once. A language keeps its own indexes here."""
        key = (build, *arguments)
        if key not in self._derived:
            self._derived[key] = build(self, *arguments)
        result: _T = self._derived[key]
        return result

    @cached_property
    def _by_folder(self) -> list[str]:
        return sorted(self.paths, key=_folder)

    @cached_property
    def _by_name(self) -> list[str]:
        return sorted(self.paths, key=_name)


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _having(ordered: list[str], key: Callable[[str], str], wanted: str) -> list[str]:
    """A sorted list takes a twentieth of the memory that a dictionary of lists would."""
    return ordered[bisect_left(ordered, wanted, key=key) : bisect_right(ordered, wanted, key=key)]
