"""Reads what a command changed, without following a link or asking the workspace's git."""

import os
import stat
import tempfile
from pathlib import Path

from pygit2.enums import ObjectType

from core.globs import Globs
from core.objects import FOLDER, Listing, Node, is_storable
from core.trees import EXECUTABLE, REGULAR, SUBMODULE, SYMLINK
from sandbox.workspace import disk
from sandbox.workspace.extras import COPY, MOUNT, is_cache, points_to
from sandbox.workspace.files import Files, kept_by_a_move, stamp_of
from sandbox.workspace.own_git import git, make_bare

MOST_NEW_FILES = 50_000
_DEEPEST = 100
_LONGEST_PATH = 2_000
_LARGEST_IGNORE_FILE = 1_000_000


class TooMuchChanged(Exception):
    pass


class Capture:
    def __init__(self, files: Files, denied: Globs, keep: Globs, most_bytes: int) -> None:
        self._files = files
        self._denied = denied
        self._keep = keep
        self._most_bytes = most_bytes
        self._pace = disk.Pace()
        self._changed: dict[str, os.stat_result] = {}
        self._before: dict[str, str] = {}
        self._new: dict[str, os.stat_result] = {}
        self._gone: dict[str, Node] = {}
        self._ignore_files: list[str] = []

    async def edits(self, tree: str) -> dict[str, Node | None]:
        """`tree` is what the files held before the command."""
        await self._scan("", self._files.objects.listing(tree))
        moved = self._moved()
        new = {path: self._new[path] for path in await self._worth_keeping(moved)}
        kept = {path: found for path, found in (self._changed | new).items() if path not in self._denied}
        self._check_size({path: found for path, found in kept.items() if path not in moved}, len(new))
        edits: dict[str, Node | None] = {path: None for path in self._gone if path not in self._denied}
        self._files.start_capture()
        for path, found in kept.items():
            before = self._gone[moved[path]][0] if path in moved else self._before.get(path)
            edits[path] = node = self._store(path, before), _mode(found)
            if node[1] != SYMLINK:  # Permissions that a tree cannot hold must not reach a later session.
                os.chmod(self._files.root + path, stat.S_IMODE(node[1]))
            self._files.record(path, node)
            await self._pace.breathe()
        return edits

    async def _scan(self, prefix: str, listing: Listing) -> None:
        folder = self._files.root + prefix
        if os.lstat(folder).st_mode & 0o700 != 0o700:
            os.chmod(folder, 0o755)
        wanted, records = self._files.wanted(prefix, listing), self._files.records.get(prefix, {})
        missing = dict(listing)
        for name in os.listdir(folder):
            found, record = os.lstat(folder + name), records.get(name)
            if record and record[1] == stamp_of(found) and name != ".gitignore":
                missing.pop(name, None)
                continue
            path, (oid, mode) = prefix + name, wanted.get(name, ("", 0))
            if mode in (COPY, MOUNT, SUBMODULE) or not is_storable(name) or _is_lent(folder + name, found):
                missing.pop(name, None)
                continue
            if stat.S_ISDIR(found.st_mode):
                if path.count("/") >= _DEEPEST or len(os.fsencode(path)) > _LONGEST_PATH:
                    raise TooMuchChanged(f"it nested folders too deeply under {path[:60]}")
                if mode == FOLDER:
                    del missing[name]
                await self._scan(f"{path}/", self._files.objects.listing(oid) if mode == FOLDER else {})
            elif stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
                if name not in listing or mode == FOLDER:
                    self._new[path] = found
                elif missing.pop(name) and not (record and record[1] == stamp_of(found)):
                    self._changed[path], self._before[path] = found, oid
                if name == ".gitignore" and _mode(found) != SYMLINK and found.st_size < _LARGEST_IGNORE_FILE:
                    self._ignore_files.append(path)
        for name, node in missing.items():
            self._note_gone(prefix + name, node)
        await self._pace.breathe()

    def _note_gone(self, path: str, node: Node) -> None:
        if node[1] != FOLDER:
            self._gone[path] = node
            return
        for name, inner in self._files.objects.listing(node[0]).items():
            self._note_gone(f"{path}/{name}", inner)

    def _moved(self) -> dict[str, str]:
        """Files that were renamed and not edited, with their old paths."""
        stamps = {}
        for path in self._gone:
            parent, slash, name = path.rpartition("/")
            record = self._files.records.get(parent + slash, {}).get(name)
            if record:
                stamps[kept_by_a_move(record[1])] = path
        found = {
            path: stamps.get(kept_by_a_move(stamp_of(now)))
            for path, now in (self._new | self._changed).items()
        }
        return {path: old for path, old in found.items() if old}

    async def _worth_keeping(self, moved: dict[str, str]) -> list[str]:
        """New files that git would not ignore, and tracked ones that it would in their new place."""
        unexplained = [path for path in self._new if path not in moved and not self._is_planned(path)]
        if not unexplained:
            return list(self._new)
        lost = self._gone.keys() - moved.values()
        ignored = await self._ignored([*unexplained, *lost])
        # An edit after the move may have replaced the file, and then only its name is left to go by.
        names = {os.path.basename(path) for path in lost & ignored}
        return [path for path in self._new if path not in ignored or os.path.basename(path) in names]

    def _is_planned(self, path: str) -> bool:
        """A glob such as `shop/**` does not mean the caches that tools leave there."""
        return path in self._keep and not is_cache(path)

    async def _ignored(self, paths: list[str]) -> set[str]:
        """Asks git in a folder that holds copies of the ignore rules and nothing else."""
        excludes = self._files.extras.excludes
        if not paths or not (self._ignore_files or excludes):
            return set()
        with tempfile.TemporaryDirectory(prefix="rules", dir=Path(self._files.root).parent) as name:
            rules = Path(name)
            make_bare(rules / ".git")
            for path in self._ignore_files:
                (rules / path).parent.mkdir(parents=True, exist_ok=True)
                (rules / path).write_bytes(self._read(path))
            (rules / ".git/info").mkdir()
            (rules / ".git/info/exclude").write_bytes(excludes)
            # The prefix stops git from reading a name that starts with a colon as a pathspec.
            asked = b"".join(b"./%s\0" % os.fsencode(path) for path in paths)
            answer = await git(rules, "check-ignore", "--no-index", "-z", "--stdin", stdin=asked, ok=(0, 1))
        return {os.fsdecode(path[2:]) for path in answer.split(b"\0")}

    def _store(self, path: str, before: str | None) -> str:
        objects, content = self._files.objects, self._read(path)
        blob_before = objects.read(before) if before else b""
        if before and points_to(blob_before, content):
            return before
        line_ends = self._files.extras.line_ends
        if line_ends:
            content = line_ends.stored(path, content, blob_before)
        return objects.write(ObjectType.BLOB, content)

    def _check_size(self, kept: dict[str, os.stat_result], new_files: int) -> None:
        if new_files > MOST_NEW_FILES:
            raise TooMuchChanged(f"it made more than {MOST_NEW_FILES} files that git does not ignore")
        if sum(found.st_size for found in kept.values()) > self._most_bytes:
            largest = max(kept, key=lambda path: kept[path].st_size)
            raise TooMuchChanged(
                f"they hold more than {self._most_bytes >> 20} MiB (sandbox.capture_size), most in {largest}"
            )

    def _read(self, path: str) -> bytes:
        return disk.read(self._files.root + path)


def _is_lent(path: str, found: os.stat_result) -> bool:
    """Whether it is our own link to a build cache, which a command may have moved with its folder."""
    return stat.S_ISLNK(found.st_mode) and path.endswith("/target") and "/cargo-target/" in os.readlink(path)


def _mode(found: os.stat_result) -> int:
    if stat.S_ISLNK(found.st_mode):
        return SYMLINK
    return EXECUTABLE if found.st_mode & stat.S_IXUSR else REGULAR
