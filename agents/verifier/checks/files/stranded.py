"""Denied files that a move leaves behind. A coder cannot see them, so it cannot take them along."""

import asyncio
import os
import posixpath
from collections.abc import Collection, Iterator

from agents.verifier.brief import Stage
from agents.verifier.change import TreeChange
from agents.verifier.checks.protocol import Case
from core.globs import Globs
from core.trees import read
from core.verdict import Finding


class NothingStranded:
    title = "no move leaves a denied file behind"
    stages: tuple[Stage, ...] = ("landing", "final")
    needs_runs = False

    async def find(self, case: Case) -> list[Finding]:
        return await asyncio.to_thread(lambda: list(_stranded(case.whole, case.denied)))


def _stranded(change: TreeChange, denied: Globs) -> Iterator[Finding]:
    if not change.moves:
        return
    before, after = change.trees.entries(change.old), change.trees.entries(change.new)
    for path in denied.select(after):
        folder = _folder_with_visible_files(path, before, denied)
        moved = {
            old: new
            for old, new in change.moves.items()
            if old.startswith(folder) and not new.startswith(folder)
        }
        if not folder or not moved:
            continue
        is_emptied = all(other in denied for other in after if other.startswith(folder))
        name = os.fsencode(posixpath.basename(path))
        users = [old for old, new in moved.items() if _expects_beside_it(change, new, name, path)]
        if is_emptied:
            cause = f"the rest of {folder} has gone elsewhere"
        elif users:
            cause = f"{users[0]}, which names it, has moved to {moved[users[0]]}"
        else:
            continue
        text = (
            f"{path} is denied to coders, so it stays where it is, although {cause}. A person has to move it"
        )
        yield Finding("stranded file", path, "hold", text, paths=tuple(users or moved))


def _folder_with_visible_files(path: str, paths: Collection[str], denied: Globs) -> str:
    """The nearest one around `path`, with its final slash. Empty for the root, which cannot move."""
    folder = posixpath.dirname(path)
    while folder:
        if any(other.startswith(f"{folder}/") and other not in denied for other in paths):
            return f"{folder}/"
        folder = posixpath.dirname(folder)
    return ""


def _expects_beside_it(change: TreeChange, file: str, name: bytes, path: str) -> bool:
    """A file that gives the whole path from the root finds it from anywhere."""
    content = read(change.trees, change.new, file) or b""
    return name in content.replace(os.fsencode(path), b"")
