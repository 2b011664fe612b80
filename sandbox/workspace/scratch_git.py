"""Writes a workspace's throwaway `.git`. The host never reads it back."""

import hashlib
import io
import os
import struct
from pathlib import Path

from core.new_file import Owner, create_file
from core.objects import Node
from sandbox.workspace import disk
from sandbox.workspace.history import Refs

_CONFIG = b"""[core]
repositoryformatversion = 0
checkStat = minimal
[user]
name = Oxherd
email = oxherd@localhost
[gc]
auto = 0
[maintenance]
auto = false
"""
_ROW = struct.Struct(">10I20sH")


def index_row(path: str, node: Node, found: os.stat_result) -> bytes:
    """One entry of a version 2 index. Rows are kept between sessions, so a current index costs one write."""
    name = os.fsencode(path)
    times = (*divmod(found.st_ctime_ns, 10**9), *divmod(found.st_mtime_ns, 10**9))
    numbers = (*times, found.st_dev, found.st_ino, node[1], found.st_uid, found.st_gid, found.st_size)
    row = _ROW.pack(*[n & 0xFFFFFFFF for n in numbers], bytes.fromhex(node[0]), min(len(name), 0xFFF)) + name
    return row + b"\0" * (8 - len(row) % 8)


def write_scratch_git(
    folder: Path, head: str, refs: Refs, rows: list[bytes], objects: str, excludes: bytes, owner: Owner
) -> None:
    packed = {"refs/heads/main": head, **refs.tags}
    files = {
        "HEAD": b"ref: refs/heads/main\n",
        "config": _CONFIG,
        "index": _index(rows),
        "packed-refs": "".join(f"{oid} {name}\n" for name, oid in packed.items()).encode(),
        "shallow": "".join(f"{oid}\n" for oid in refs.shallow).encode(),
        "objects/info/alternates": os.fsencode(objects),
        "info/exclude": excludes,
    }
    for name in ("", "objects", "objects/info", "refs", "info"):
        disk.make_folder(f"{folder}/{name}".rstrip("/"), owner)
    for name, content in files.items():
        if content:
            create_file(f"{folder}/{name}", content, owner)


def _index(rows: list[bytes]) -> bytes:
    """Written piece by piece, since joining would hold a large tree's index three times over."""
    index = io.BytesIO()
    index.write(b"DIRC" + struct.pack(">II", 2, len(rows)))
    index.writelines(rows)
    index.write(hashlib.sha1(index.getbuffer(), usedforsecurity=False).digest())
    return index.getvalue()
