"""Git's blobs and trees, read and written in process."""

import hashlib
import os
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from weakref import WeakValueDictionary

import pygit2
from pygit2.enums import ObjectType

from core.new_file import create_file
from core.recent import Recent
from core.trees import REGULAR

FOLDER = 0o40000  # The modes of files are in core.trees, which needs no git library.

Node = tuple[str, int]  # an object's id and its mode
Listing = Mapping[str, Node]  # in git's order

# Folders are read and written in git's own format, because pygit2's builder takes only UTF-8 names.
_RECORD = re.compile(rb"\d+ [^\0]*\0.{20}", re.DOTALL)
_CACHED_NAMES = 200_000
_CACHED_EDITED_NAMES = 60_000
_CACHED_TREES = 20_000
_CACHED_BYTES = 8_000_000
_CACHED_TREE_BYTES = 2_000_000
_BYTES_PER_ENTRY = 200
_CONVERTED_RECORDS = 8_192
_DISK_BLOCK = 4_096
# Early versions of git recorded a file's group write bit.
_USUAL_MODES = {b"100644": REGULAR, b"100664": REGULAR}
_KINDS: dict[int, bytes] = {kind: kind.name.lower().encode() for kind in ObjectType}

# Git does not hash what it reads either: a damaged object fails its checksum when it is unpacked.
pygit2.settings.enable_strict_hash_verification(False)
pygit2.settings.cache_max_size(_CACHED_TREE_BYTES)  # Unless told, libgit2 keeps 256 MB of trees and commits.


def is_storable(name: str) -> bool:
    return name.lower() not in ("", ".", "..", ".git", "git~1") and "/" not in name


class _Memory:
    """What was read lately from one folder of objects. All its readers share it."""

    def __init__(self) -> None:
        self.contents = Recent[str, bytes](_CACHED_BYTES)
        self.listings = Recent[str, Listing](_CACHED_NAMES)  # weighed in names
        # Each edit makes several trees, which would push out the files and folders that are read.
        self.tree_contents = Recent[str, bytes](_CACHED_TREE_BYTES)
        self.edited_listings = Recent[str, Listing](_CACHED_EDITED_NAMES)
        self.is_storable = Recent[str, bool](_CACHED_TREES)  # whether all of a tree's names are

    def listing(self, tree: str) -> Listing | None:
        listing = self.listings.get(tree)
        return self.edited_listings.get(tree) if listing is None else listing


_MEMORIES = WeakValueDictionary[Path, _Memory]()


class Objects:
    def __init__(self, folder: Path, *, for_disk: bool = True) -> None:
        """Listings `for_disk` leave out names such as .git, which must never be written to one."""
        self.folder = folder
        self._for_disk = for_disk
        self.odb = pygit2.Odb(str(folder))
        self._memory = _MEMORIES.setdefault(folder, _Memory())

    def read(self, oid: str) -> bytes:
        """The checks read the same few files again and again, so the latest are kept."""
        return self._read(oid, self._memory.contents)

    def _read_tree(self, oid: str) -> bytes:
        return self._read(oid, self._memory.tree_contents)

    def _read(self, oid: str, recent: Recent[str, bytes]) -> bytes:
        content = recent.get(oid)
        return _keep(recent, oid, self.odb.read(oid)[1]) if content is None else content

    def write(self, kind: int, content: bytes) -> str:
        """As a loose object. Libgit2 takes three times as long, and every edit writes one for each folder above it."""
        stored = b"%s %d\0%s" % (_KINDS[kind], len(content), content)
        oid = hashlib.sha1(stored, usedforsecurity=False).hexdigest()
        path = self.loose_path(oid)
        try:
            os.utime(path)  # Git prunes by age.
        except FileNotFoundError:
            # Compressing a listing, which is half hashes, saves little, and compressing a small file nothing.
            is_worth_it = kind != ObjectType.TREE and len(stored) > _DISK_BLOCK
            _create(path, _deflated(stored, level=int(is_worth_it)))
        _keep(self._memory.tree_contents if kind == ObjectType.TREE else self._memory.contents, oid, content)
        return oid

    def loose_path(self, oid: str) -> str:
        return f"{self.folder}/{oid[:2]}/{oid[2:]}"

    def tree_of(self, oid: str) -> str:
        """The tree of a commit, or the tree itself."""
        if self._memory.listing(oid) is not None:
            return oid
        content = self._read_tree(oid)
        return (
            content[5:45].decode() if content.startswith(b"tree ") else oid
        )  # A listing starts with a mode.

    def listing(self, tree: str) -> Listing:
        listing = self._memory.listing(tree)
        if listing is None:
            listing = dict(map(_parsed, _RECORD.findall(self._read_tree(tree))))
            self._memory.listings.keep(tree, listing, len(listing))
        known = self._memory.is_storable
        if not self._for_disk or known.get(tree) or known.keep(tree, all(map(is_storable, listing)), 1):
            return listing
        return {name: node for name, node in listing.items() if is_storable(name)}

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


def _keep(recent: Recent[str, bytes], oid: str, content: bytes) -> bytes:
    return recent.keep(oid, content, len(content) + _BYTES_PER_ENTRY)


# The versions of a folder share nearly all of their records, so each is converted once.
@lru_cache(maxsize=_CONVERTED_RECORDS)
def _parsed(record: bytes) -> tuple[str, Node]:
    digits, _, name = record[:-21].partition(b" ")
    return os.fsdecode(name), (record[-20:].hex(), _USUAL_MODES.get(digits) or int(digits, 8))


@lru_cache(maxsize=_CONVERTED_RECORDS)
def _record(item: tuple[str, Node]) -> tuple[bytes, bytes]:
    """Its place in git's order, and its bytes."""
    name, (oid, mode) = os.fsencode(item[0]), item[1]
    place = name + b"/" if mode == FOLDER else name
    return place, b"%o %s\0%s" % (mode, name, bytes.fromhex(oid))


def _deflated(stored: bytes, level: int) -> bytes:
    # Setting up zlib's usual tables takes longer than copying a small object.
    packer = zlib.compressobj(level) if level else zlib.compressobj(0, wbits=9, memLevel=1)
    return packer.compress(stored) + packer.flush()


def _create(path: str, content: bytes) -> None:
    """A reader sees all of it or none. Git removes what a killed process left under this temporary name."""
    folder = os.path.dirname(path)
    partial = f"{folder}/tmp_obj_{os.urandom(8).hex()}"
    try:
        try:
            create_file(partial, content, mode=0o444)
        except FileNotFoundError:
            os.makedirs(folder, exist_ok=True)
            create_file(partial, content, mode=0o444)
        os.replace(partial, path)
    except OSError:
        with suppress(FileNotFoundError):
            os.unlink(partial)
        raise
