"""Bringing a result into the person's working tree, wholly or not at all, and without staging anything."""

import os
from collections.abc import Sequence
from pathlib import Path

from core.errors import UsageError
from core.listing import in_a_row
from core.trees import SUBMODULE, Entry, read
from supervisor.git.branch import patch_between
from supervisor.git.process import GitFailed, git
from supervisor.git.snapshot import working_tree
from supervisor.git.sparse import hidden_files, show_files
from supervisor.git.store import Store

_SHOWN_NAMES = 10

Step = tuple[str, str]  # before and after


def apply_steps(root: Path, store: Store, steps: Sequence[Step], replaced: Sequence[str] = ()) -> bool:
    """Each step is a commit before and after, and builds on the step before it. False: it is all there.

    `replaced` are earlier results of the last step. What the working tree has of them is taken back.
    This merges, because a patch that only adds lines would apply a second time.
    """
    with store.scratch() as scratch:
        trees = [(scratch.tree_of(old), scratch.tree_of(new)) for old, new in steps]
        earlier = [scratch.tree_of(commit) for commit in replaced]
        base, result = trees[-1]
        names = _files_changed(scratch, [*trees, *((base, tree) for tree in earlier)])
        present = {name for name in names if _is_a_file(root, name)}
        now = working_tree(root, scratch, result, sorted(names - present), sorted(present))
        hidden = hidden_files(root, names - present)
        now = scratch.edit(now, _readable(root, scratch, hidden))
        wanted = _carried(scratch, _without_earlier(scratch, now, base, result, earlier), trees)
        if wanted == now:
            return False
        # git apply would stop half way at these.
        made = scratch.changes(now, wanted)
        leaving = {root / change.path for change in made if not change.new}
        _refuse([c.path for c in made if not c.old and _is_obstructed(root / c.path, leaving)])
        patch = patch_between(scratch.path, now, wanted, binary=True)
    show_files(root, [change.path for change in made if change.path in hidden])
    try:
        git(root, "apply", "--whitespace=nowarn", "--no-ignore-whitespace", stdin=patch)
    except GitFailed as error:
        cause = error.detail.replace("error: ", "")
        raise UsageError(f"The result does not fit your working tree: {cause}") from None
    return True


def _files_changed(store: Store, steps: Sequence[Step]) -> set[str]:
    changes = [change for old, new in steps for change in store.changes(old, new)]
    return {c.path for c in changes if all(side.mode != SUBMODULE for side in (c.old, c.new) if side)}


def _readable(root: Path, store: Store, files: dict[str, Entry]) -> dict[str, Entry]:
    """The person may have moved to a commit since, whose files the store has not seen."""
    for entry in files.values():
        if entry.blob not in store.repo:
            store.store(git(root, "cat-file", "blob", entry.blob))
    return files


def _without_earlier(store: Store, tree: str, base: str, result: str, earlier: Sequence[str]) -> str:
    """Taking back a result that was never applied changes nothing, so no record of applying is needed."""
    unsure = []
    for replaced in earlier:
        differing = {change.path for change in store.changes(replaced, result)}
        merged = store.merge(replaced, tree, base)
        undone = {c.path: c.new for c in store.changes(tree, merged.tree) if c.path in differing}
        tree = store.edit(tree, {path: new for path, new in undone.items() if path not in merged.conflicts})
        unsure += [(replaced, path) for path in merged.conflicts if path in differing]
    _refuse([path for replaced, path in unsure if _has_traces(store, path, tree, replaced, (base, result))])
    return tree


def _has_traces(store: Store, path: str, tree: str, replaced: str, step: Step) -> bool:
    """Whether a file that the person has edited still shows what only the replaced result did to it."""
    now, earlier, base, result = (
        set((read(store, each, path) or b"").splitlines()) for each in (tree, replaced, *step)
    )
    added = earlier - base - result
    removed = (base & result) - earlier
    if added:
        return bool(added & now)
    return bool(removed - now)


def _carried(store: Store, tree: str, steps: Sequence[Step]) -> str:
    old, new = steps[-1]
    merged = store.merge(old, tree, new)
    is_there = old != new and not merged.conflicts and merged.tree == tree
    if steps[:-1] and not is_there:
        merged = store.merge(old, _carried(store, tree, steps[:-1]), new)
    _refuse(list(merged.conflicts))
    return merged.tree


def _refuse(names: list[str]) -> None:
    if names:
        raise UsageError(
            "Nothing was changed, because your working tree conflicts with the result in "
            f"{in_a_row(list(dict.fromkeys(names)), _SHOWN_NAMES)}. "
            "Commit your work, then carry the result over with: oxherd update RUN --onto HEAD"
        )


def _is_obstructed(path: Path, leaving: set[Path]) -> bool:
    """By a file where it needs a folder, or by a folder of other files in its own place."""
    around = (*path.parents, *path.rglob("*"))
    return any((other.is_symlink() or other.is_file()) and other not in leaving for other in around)


def _is_a_file(root: Path, name: str) -> bool:
    path = root / name
    behind_a_link = os.path.realpath(path.parent) != str(path.parent)
    return not behind_a_link and (path.is_symlink() or path.is_file())
