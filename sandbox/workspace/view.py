"""Reads a tree by path."""

from collections.abc import Iterator

from core.objects import FOLDER, Listing, Objects
from core.trees import EXECUTABLE, REGULAR


class View:
    def __init__(self, objects: Objects, tree: str) -> None:
        self._objects = objects
        self.tree = objects.tree_of(tree)

    def listing(self, folder: str) -> Listing:
        """Empty where there is no such folder."""
        listing = self._objects.listing(self.tree)
        for name in folder.split("/"):
            if name not in ("", "."):
                oid, mode = listing.get(name, ("", 0))
                listing = self._objects.listing(oid) if mode == FOLDER else {}
        return listing

    def has(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return name in self.listing(folder)

    def text(self, path: str) -> str:
        """Empty where there is no such file."""
        folder, _, name = path.rpartition("/")
        oid, mode = self.listing(folder).get(name, ("", 0))
        if mode not in (REGULAR, EXECUTABLE):
            return ""
        return self._objects.read(oid).decode("utf-8-sig", errors="replace")

    def changes_since(self, other: "View") -> dict[str, str]:
        """Each file that differs, with its blob here, which is empty for one that is gone."""
        return dict(self._differences("", other.listing(""), self.listing("")))

    def _differences(self, prefix: str, old: Listing, new: Listing) -> Iterator[tuple[str, str]]:
        for name in sorted(old.keys() | new.keys()):
            sides = old.get(name, ("", 0)), new.get(name, ("", 0))
            if sides[0] == sides[1]:
                continue
            inner = [self._objects.listing(oid) if mode == FOLDER else {} for oid, mode in sides]
            yield from self._differences(f"{prefix}{name}/", *inner)
            if any(mode not in (0, FOLDER) for _, mode in sides):
                yield prefix + name, "" if sides[1][1] == FOLDER else sides[1][0]
