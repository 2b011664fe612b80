"""Keeps denied files out of the trees that commands see."""

from functools import lru_cache

from core.globs import Globs
from core.objects import FOLDER, Objects


class Censor:
    """Gives trees without their denied paths."""

    def __init__(self, objects: Objects, denied: Globs) -> None:
        self._objects = objects
        self._denied = denied
        self._folder = lru_cache(maxsize=65536)(self._censored)

    def __call__(self, tree: str) -> str:
        if not self._denied.patterns:
            return tree
        return self._folder("", tree) or self._objects.write_tree({})

    def _censored(self, prefix: str, tree: str) -> str | None:
        listing, kept = self._objects.listing(tree), {}
        for name, (oid, mode) in listing.items():
            if mode != FOLDER:
                if prefix + name not in self._denied:
                    kept[name] = oid, mode
                continue
            inner = self._folder(f"{prefix}{name}/", oid)
            if inner:
                kept[name] = inner, mode
        if kept == listing:
            return tree
        return self._objects.write_tree(kept) if kept else None
