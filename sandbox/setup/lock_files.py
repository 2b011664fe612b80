"""The files of a tree that decide what `setup` installs."""

import re
from collections.abc import Iterable
from functools import lru_cache

from core.objects import FOLDER, Objects
from core.trees import SUBMODULE
from sandbox.locking.manifests import MANIFESTS_AND_LOCKS


class LockFiles:
    """Manifests and lock files in any folder, and any file that the commands name, such as a script."""

    def __init__(self, objects: Objects, commands: Iterable[str]) -> None:
        self._objects = objects
        words = [word for command in commands for word in re.findall(r"[\w./@+-]+", command)]
        self._named = {word.removeprefix("./") for word in words}
        if "make" in words:
            self._named.add("Makefile")
        self._folder = lru_cache(maxsize=16384)(self._find)

    def of(self, tree: str) -> tuple[tuple[str, str], ...]:
        return self._folder("", tree)

    def _find(self, prefix: str, tree: str) -> tuple[tuple[str, str], ...]:
        found: list[tuple[str, str]] = []
        for name, (oid, mode) in self._objects.listing(tree).items():
            if mode == FOLDER:
                found += self._folder(f"{prefix}{name}/", oid)
            elif mode != SUBMODULE and (prefix + name in self._named or prefix + name in MANIFESTS_AND_LOCKS):
                found.append((prefix + name, oid))
        return tuple(found)
