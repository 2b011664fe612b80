"""What travels between the supervisor and a node: history once, then only the objects of each change."""

import os
import stat
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path

from core.new_file import create_file
from core.objects import FOLDER, Listing, Objects
from core.trees import SUBMODULE
from sandbox.api import Command, Project, SandboxUnavailable
from sandbox.policy import Policy
from sandbox.workspace import disk
from sandbox.workspace.extras import COPY, Extras, copy_source

Delta = dict[str, tuple[int, bytes]]  # id: kind and content, each tree after what it holds
Carried = dict[str, tuple[int, bytes]]  # path: mode and content


@dataclass(frozen=True)
class Assignment:
    """All that a node learns of a run. It holds no key and nothing of the supervisor's environment."""

    policy: Policy
    project: Project
    tags: dict[str, str]
    shallow: list[str]
    carried: str  # names the set of untracked files that commands need
    version: str


@dataclass(frozen=True)
class Request:
    ticket: str
    session: str
    sees_denied: bool
    tree: str
    command: Command
    delta: Delta


async def delta(objects: Objects, tree: str, against: str, known: Container[str] = ()) -> Delta:
    """The objects of `tree` for a store that holds the tree `against` and the `known` objects."""
    found: Delta = {}
    pace = disk.Pace()

    def missing(oid: str, mode: int, before: Listing) -> Iterator[str]:
        if oid in known or oid in found or mode == SUBMODULE:
            return
        for name, node in objects.listing(oid).items() if mode == FOLDER else ():
            old = before.get(name, ("", 0))
            if node != old:
                yield from missing(*node, objects.listing(old[0]) if old[1] == FOLDER else {})
        yield oid

    for oid in missing(tree, FOLDER, objects.listing(against)) if tree != against else ():
        kind, content = objects.odb.read(oid)[:2]
        found[oid] = int(kind), content
        await pace.breathe()
    return found


async def store(objects: Objects, received: Delta) -> None:
    pace = disk.Pace()
    for kind, content in received.values():
        objects.write(kind, content)
        await pace.breathe()


def gather_carried(extras: Extras, most_bytes: int) -> Carried:
    """Generated files, submodules and `include`d files. Dependency folders stay behind."""
    sources = {path: copy_source(oid) for path, oid in sorted(extras.of_kind(COPY).items())}
    stats = {path: os.lstat(source) for path, source in sources.items()}
    if sum(found.st_size for found in stats.values()) > most_bytes:
        raise SandboxUnavailable(
            f"The untracked files that nodes need hold more than {most_bytes >> 20} MiB. "
            "Narrow `include`, build them with `setup`, or raise sandbox.capture_size."
        )
    carried = {path: (stats[path].st_mode, disk.read(source)) for path, source in sources.items()}
    return carried | {".git/info/exclude": (stat.S_IFREG | 0o644, extras.excludes)}


def unpack_carried(folder: Path, carried: Carried) -> None:
    disk.make_folder(folder)
    for path, (mode, content) in carried.items():
        disk.make_folders(folder, os.path.dirname(path))
        if stat.S_ISLNK(mode):
            os.symlink(content, folder / path)
        else:
            create_file(folder / path, content, mode=mode & 0o755)
