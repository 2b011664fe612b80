"""Git's blobs and trees, read and written in process."""

import errno
import os
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import pygit2
from pygit2.enums import ObjectType

from core.trees import REGULAR

FOLDER = 0o40000  # The modes of files are in core.trees, which needs no git library.

Node = tuple[str, int]  # an object's id and its mode
Listing = Mapping[str, Node]  # in git's order

# Folders are read and written in git's own format, because pygit2's builder takes only UTF-8 names.
_RECORD = re.compile(rb"\d+ [^\0]*\0.{20}", re.DOTALL)
_CACHED_NAMES = 200_000
_CACHED_BYTES = 8_000_000
_LARGEST_CACHED = 1_000_000
_BYTES_PER_ENTRY = 150


def is_storable(name: str) -> bool:
    return name.lower() not in ("", ".", "..", ".git", "git~1") and "/" not in name


class Objects:
    def __init__(self, folder: Path, *, for_disk: bool = True) -> None:
        """Listings `for_disk` leave out names such as .git, which must never be written to one."""
        self.folder = folder
        self._for_disk = for_disk
        self.odb = pygit2.Odb(str(folder))
        self._listings: dict[str, Listing] = {}
        self._cached_names = 0
        self._contents: dict[str, bytes] = {}
        self._cached_bytes = 0

    def read(self, oid: str) -> bytes:
        """The checks read the same few files again and again, so the latest small ones are kept."""
        content = self._contents.get(oid)
        if content is None:
            content = self.odb.read(oid)[1]
            if len(content) <= _LARGEST_CACHED:
                if self._cached_bytes > _CACHED_BYTES:
                    self._contents, self._cached_bytes = {}, 0
                self._contents[oid] = content
                self._cached_bytes += len(content) + _BYTES_PER_ENTRY
        return content

    def write(self, kind: int, content: bytes) -> str:
        try:
            return str(self.odb.write(kind, content))
        except (OSError, pygit2.GitError) as error:
            raise_if_full(str(error))
            raise

    def tree_of(self, oid: str) -> str:
        """The tree of a commit, or the tree itself."""
        if oid in self._listings:
            return oid
        kind, content = self.odb.read(oid)[:2]
        return content[5:45].decode() if kind == ObjectType.COMMIT else oid

    def listing(self, tree: str) -> Listing:
        listing = self._listings.get(tree)
        if listing is None:
            parsed = map(_parsed, _RECORD.findall(self.read(tree)))
            listing = {name: node for name, node, storable in parsed if storable or not self._for_disk}
            # Counted in names, because each change to a folder of thousands of files is a new listing.
            if self._cached_names > _CACHED_NAMES:
                self._listings, self._cached_names = {}, 0
            self._listings[tree] = listing
            self._cached_names += len(listing)
        return listing

    def write_tree(self, listing: Listing) -> str:
        return self.write(
            ObjectType.TREE, b"".join(record for _, record in sorted(map(_record, listing.items())))
        )

    def edit(self, tree: str, edits: Mapping[str, Node | None], *, displace: bool = False) -> str:
        """Unless `displace`, a file that no edit removes keeps a folder out of its place, and the reverse."""
        return self.write_tree(self._edited(self.listing(tree), edits, displace)) if edits else tree

    def _edited(self, before: Listing, edits: Mapping[str, Node | None], displace: bool) -> Listing:
        listing = dict(before)
        folders: dict[str, dict[str, Node | None]] = {}
        for path, node in edits.items():
            name, _, rest = path.partition("/")
            if rest:
                folders.setdefault(name, {})[rest] = node
            elif not node and name in listing and listing[name][1] != FOLDER:
                del listing[name]
        for name, inner in folders.items():
            oid, mode = listing.pop(name, ("", 0))
            after = self._edited(self.listing(oid) if mode == FOLDER else {}, inner, displace)
            if mode not in (0, FOLDER) and not (displace and after):
                listing[name] = oid, mode
            elif after:
                listing[name] = self.write_tree(after), FOLDER
        # Files go last, because one may take the place of a folder that was just emptied.
        for name, node in edits.items():
            if node and "/" not in name and (displace or listing.get(name, node)[1] != FOLDER):
                listing[name] = node
        return listing


# The versions of a folder share nearly all of their records, so each is converted once.
@lru_cache(maxsize=65536)
def _parsed(record: bytes) -> tuple[str, Node, bool]:
    digits, _, raw_name = record[:-21].partition(b" ")
    name, mode = os.fsdecode(raw_name), int(digits, 8)
    # Early versions of git recorded a file's group write bit.
    return name, (record[-20:].hex(), REGULAR if mode == 0o100664 else mode), is_storable(name)


@lru_cache(maxsize=65536)
def _record(item: tuple[str, Node]) -> tuple[bytes, bytes]:
    """Its place in git's order, and its bytes."""
    name, (oid, mode) = os.fsencode(item[0]), item[1]
    place = name + b"/" if mode == FOLDER else name
    return place, b"%o %s\0%s" % (mode, name, bytes.fromhex(oid))


def raise_if_full(message: str) -> None:
    """Git and its library report a full disk only in words."""
    full = os.strerror(errno.ENOSPC)
    if full in message or "Out of diskspace" in message:
        raise OSError(errno.ENOSPC, full)
