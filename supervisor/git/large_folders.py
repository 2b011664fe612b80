"""Keeps edits cheap in a folder of thousands of files, where git wants the whole listing again for each one."""

import os
import threading
from collections.abc import Mapping
from pathlib import Path

from pygit2.enums import ObjectType

from core.objects import FOLDER, Node, Objects
from supervisor.git.process import UNCONFIGURED, git
from supervisor.git.revised import revised

_LARGE_BYTES = 16_000  # about 400 names
_PACKED_AFTER_BYTES = 8_000_000
_MOST_REPLACEMENTS = 50


class LargeFolders(Objects):
    """Versions of a large folder are derived from one another, and stored as differences once many gather."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, for_disk=False)
        self._loose: dict[str, int] = {}
        self._lock = threading.Lock()

    def edit(self, tree: str, edits: Mapping[str, Node | None], *, displace: bool = False) -> str:
        return self._replaced(tree, edits) or super().edit(tree, edits, displace=displace)

    def write(self, kind: int, content: bytes) -> str:
        if kind != ObjectType.TREE or len(content) < _LARGE_BYTES:
            return super().write(kind, content)
        with self._lock:
            oid = super().write(kind, content)
            self._loose[oid] = len(content)
            if sum(self._loose.values()) > _PACKED_AFTER_BYTES:
                self._pack()
        return oid

    def _replaced(self, tree: str, edits: Mapping[str, Node | None]) -> str | None:
        """The usual edit, of files that exist, keeps every name in its place. None for any other."""
        before = self.listing(tree)
        nodes: dict[str, Node] = {}
        folders: dict[str, dict[str, Node | None]] = {}
        for path, node in edits.items():
            name, _, rest = path.partition("/")
            if not node or name not in before or (before[name][1] == FOLDER) != bool(rest):
                return None
            if rest:
                folders.setdefault(name, {})[rest] = node
            else:
                nodes[name] = (
                    node[0],
                    node[1],
                )  # Workspaces save these, and `marshal` takes only plain tuples.
        for name, inner in folders.items():
            subtree = self._replaced(before[name][0], inner)
            if subtree is None:
                return None
            nodes[name] = subtree, FOLDER
        return self._with_nodes(tree, nodes)

    def _with_nodes(self, tree: str, nodes: dict[str, Node]) -> str | None:
        before = self.listing(tree)
        # Each replacement scans the folder, so many at once are quicker the ordinary way.
        if len(nodes) > _MOST_REPLACEMENTS:
            return self.write_tree({**before, **nodes})
        content = self._read_tree(tree)
        for name, node in nodes.items():
            around = content.split(_record(name, before[name]))
            if len(around) != 2:
                return None
            content = _record(name, node).join(around)
        oid = self.write(ObjectType.TREE, content)
        self._memory.edited_listings.keep(oid, *revised(before, nodes))
        return oid

    def _pack(self) -> None:
        wanted = "".join(f"{oid}\n" for oid in self._loose).encode()
        # A reader keeps every link of a chain of differences in memory, so the chains are short.
        options = (
            "--quiet",
            "--window=2",
            "--depth=1",
            "--threads=1",
            "--compression=0",
            str(self.folder.absolute() / "pack/pack"),
        )
        git(self.folder.parent, "pack-objects", *options, stdin=wanted, env=UNCONFIGURED)
        for oid in self._loose:
            Path(self.loose_path(oid)).unlink(missing_ok=True)
        self._loose = {}


def _record(name: str, node: Node) -> bytes:
    return b"%o %s\0%s" % (node[1], os.fsencode(name), bytes.fromhex(node[0]))
