"""The history that a workspace's git can read: the store's own, or a copy that never held a denied file."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from pygit2.enums import ObjectType

from core.objects import FOLDER, Objects
from core.trees import SUBMODULE
from sandbox.api import Project
from sandbox.digest import digest
from sandbox.workspace import disk
from sandbox.workspace.censor import Censor
from sandbox.workspace.locks import locked
from sandbox.workspace.own_git import git, make_bare

COPIED_COMMITS = 2_000
_TAG_FORMAT = "--format=%(objectname) %(*objectname) %(refname)"


@dataclass(frozen=True)
class Refs:
    base: str
    tags: dict[str, str]
    shallow: list[str]


class History:
    def __init__(self, source: Objects, mounted: Objects, refs: Refs) -> None:
        self._source = source
        self.mounted = mounted
        self.refs = refs
        self._last = mounted.tree_of(refs.base)  # a tree that is there whole

    async def head(self, tree: str) -> str:
        """A commit of `tree` on top of the history, with all of its objects readable in the sandbox."""
        base = self.mounted.read(self.refs.base)
        if base.startswith(f"tree {tree}".encode()):
            return self.refs.base
        await self._publish(tree, FOLDER, self._last, disk.Pace())
        self._last = tree
        # The base's date makes the commit, and so versions derived from it, the same every time.
        date = re.search(rb"^committer .*> (\d+)", base, re.MULTILINE)
        who = f"Oxherd <oxherd@localhost> {int(date[1]) if date else 0} +0000"
        text = f"tree {tree}\nparent {self.refs.base}\nauthor {who}\ncommitter {who}\n\nWork so far\n"
        return self.mounted.write(ObjectType.COMMIT, text.encode())

    async def _publish(self, oid: str, mode: int, like: str, pace: disk.Pace) -> None:
        """`like` is a folder that was published at this place, if there is one."""
        if mode == SUBMODULE or oid in self.mounted.odb:
            return
        if mode == FOLDER:  # Its content goes first, so that a tree that is there is whole.
            there = self._source.listing(like) if like else {}
            for name, node in self._source.listing(oid).items():
                old = there.get(name, ("", 0))
                if node != old:
                    await self._publish(*node, old[0] if old[1] == FOLDER else "", pace)
        self.mounted.write(*self._source.odb.read(oid)[:2])
        await pace.breathe()


async def whole_history(project: Project, objects: Objects) -> History:
    tags = {name: oid for oid, _, name in await list_tags(project.store)}
    return History(objects, objects, Refs(project.base, tags, shallow_commits(project.store)))


async def censored_history(project: Project, objects: Objects, censor: Censor) -> History:
    """Copies recent history. Commits keep their ids up to the first that holds a denied file."""
    tags = await list_tags(project.store)
    folder = project.scratch / "history" / digest(project.denied.patterns)
    record = folder / f"{digest((project.base, tags, shallow_commits(project.store)))}.json"
    async with locked(folder / "lock"):
        if not record.exists():
            make_bare(folder)
            refs = await _copy(project, objects, censor, tags, folder)
            disk.replace(record, json.dumps(asdict(refs)).encode())
    return History(objects, Objects(folder / "objects"), Refs(**json.loads(record.read_bytes())))


async def _copy(
    project: Project, objects: Objects, censor: Censor, tags: list[list[str]], folder: Path
) -> Refs:
    ledger = folder / "commits.json"
    copies, shallow = json.loads(ledger.read_bytes() if ledger.exists() else "[{}, []]")
    # The store holds no reference to a copy, so it may have pruned some.
    copies = {commit: copy for commit, copy in copies.items() if copy in objects.odb}
    have, pace = set(copies.values()), disk.Pace()
    options = ("--topo-order", "--reverse", f"--max-count={COPIED_COMMITS}")
    commits = (await git(project.store, "rev-list", *options, project.base)).decode().split()
    for commit in commits:
        if commit not in copies:
            copies[commit], whole = _rewrite_commit(objects, censor, commit, copies)
            if not whole:
                shallow.append(copies[commit])
            await pace.breathe()
    kept = {}
    for oid, peeled, name in tags:
        copy = copies.get(peeled or oid)
        if copy:
            kept[name] = _rewrite_tag(objects, oid, copy) if peeled else copy
    base = copies[project.base]
    revisions = [*(f"--shallow {oid}" for oid in shallow), base, *kept.values(), *(f"^{oid}" for oid in have)]
    await pack(project.store, revisions, folder / "objects/pack/pack")
    disk.replace(ledger, json.dumps([copies, shallow]).encode())
    return Refs(base, kept, shallow)


async def pack(store: Path, revisions: list[str], destination: Path) -> bytes:
    lines = "".join(f"{revision}\n" for revision in revisions).encode()
    return await git(store, "pack-objects", "-q", "--revs", "--window=0", destination, stdin=lines)


def _rewrite_commit(objects: Objects, censor: Censor, oid: str, copies: dict[str, str]) -> tuple[str, bool]:
    """The copy's id, and whether all of its parents were copied."""
    first, *lines = objects.read(oid).split(b"\n")
    header, whole = [f"tree {censor(first[5:].decode())}".encode()], True
    while lines[0].startswith(b"parent "):
        parent = lines.pop(0)[7:].decode()
        whole &= parent in copies
        header.append(f"parent {copies.get(parent, parent)}".encode())
    return objects.write(ObjectType.COMMIT, b"\n".join(header + lines)), whole


def _rewrite_tag(objects: Objects, oid: str, commit: str) -> str:
    rest = objects.read(oid).split(b"\n", 2)[2]
    return objects.write(ObjectType.TAG, f"object {commit}\ntype commit\n".encode() + rest)


async def list_tags(store: Path) -> list[list[str]]:
    listed = await git(store, "for-each-ref", _TAG_FORMAT, "refs/tags")
    return [line.decode(errors="replace").split(" ") for line in listed.splitlines()]


def shallow_commits(store: Path) -> list[str]:
    return (store / "shallow").read_text().split() if (store / "shallow").exists() else []
