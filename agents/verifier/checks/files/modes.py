"""Changes that a diff hardly shows: a link that became a copy, one that now leads nowhere, a lost x bit."""

import asyncio
from collections.abc import Iterator

from agents.verifier.brief import Stage
from agents.verifier.change import TreeChange
from agents.verifier.checks.protocol import Case
from core.trees import EXECUTABLE, REGULAR, SUBMODULE, SYMLINK, Entry, followed
from core.verdict import Finding

_NAMES = {REGULAR: "a file", EXECUTABLE: "a file", SYMLINK: "a symbolic link", SUBMODULE: "a submodule"}


class SameTypes:
    title = "links stay links, and scripts stay executable"
    stages: tuple[Stage, ...] = ("landing", "final")
    needs_runs = False

    async def find(self, case: Case) -> list[Finding]:
        change = case.whole
        return await asyncio.to_thread(lambda: [*_retyped(change), *_broken_links(change)])


def _retyped(change: TreeChange) -> Iterator[Finding]:
    for file in change.files:
        if not file.new:
            continue
        before = change.before(file)
        if before is None or before.mode == file.new.mode:
            continue
        was, now = _NAMES[before.mode], _NAMES[file.new.mode]
        if was != now:
            text = f"{file.path} was {was} and is now {now}"
        elif _lost_its_x_bit(change, before, file.new):
            text = f"{file.path} was an executable script and no longer is"
        else:
            continue
        yield Finding("file type", file.path, "hold", text, paths=(file.path,))


def _lost_its_x_bit(change: TreeChange, before: Entry, after: Entry) -> bool:
    """Writing a copy and moving it into place does that. A change of mode alone was meant."""
    rewritten = before.mode == EXECUTABLE and before.blob != after.blob
    return rewritten and change.trees.blob(after.blob).startswith(b"#!")


def _broken_links(change: TreeChange) -> Iterator[Finding]:
    """Only a file that goes, or a link that changes, can break one."""
    if all(file.new and file.new.mode != SYMLINK for file in change.files):
        return
    trees = change.trees
    for path, entry in trees.entries(change.new).items():
        if entry.mode != SYMLINK:
            continue
        origin = change.origins.get(path, path)
        target = followed(trees, change.old, origin)
        if target and target != origin and not followed(trees, change.new, path):
            text = f"the symbolic link {path} led to {target}, and now leads to nothing in the repository"
            causes = [file.path for file in change.files if f"{file.path}/".startswith(f"{target}/")]
            yield Finding("broken link", path, "hold", text, paths=(path, *causes))
