"""Bringing a result into the person's working tree, wholly or not at all, and never into their index."""

import os
from collections.abc import Sequence
from pathlib import Path

from core.errors import UsageError
from core.trees import SUBMODULE
from supervisor.git.branch import patch_between
from supervisor.git.process import GitFailed, git
from supervisor.git.snapshot import working_tree
from supervisor.git.store import Store

_SHOWN_NAMES = 10


def apply_steps(root: Path, store: Store, steps: Sequence[tuple[str, str]]) -> bool:
    """Each step is a commit before and after, and builds on the step before it. False: it is all there.

    This merges, because a patch that only adds lines would apply a second time.
    """
    trees = [(store.tree_of(old), store.tree_of(new)) for old, new in steps]
    changes = [change for old, new in trees for change in store.changes(old, new)]
    names = {c.path for c in changes if all(side.mode != SUBMODULE for side in (c.old, c.new) if side)}
    present = {name for name in names if _is_a_file(root, name)}
    now = working_tree(root, store, trees[-1][1], sorted(names - present), sorted(present))
    wanted = _carried(store, now, trees)
    if wanted == now:
        return False
    # git apply would stop half way at these.
    made = store.changes(now, wanted)
    leaving = {root / change.path for change in made if not change.new}
    _refuse([c.path for c in made if not c.old and _is_obstructed(root / c.path, leaving)])
    patch = patch_between(store.path, now, wanted, binary=True)
    try:
        git(root, "apply", "--whitespace=nowarn", "--no-ignore-whitespace", stdin=patch)
    except GitFailed as error:
        cause = error.detail.replace("error: ", "")
        raise UsageError(f"The result does not fit your working tree: {cause}") from None
    return True


def _carried(store: Store, tree: str, steps: Sequence[tuple[str, str]]) -> str:
    old, new = steps[-1]
    merged = store.merge(old, tree, new)
    is_there = old != new and not merged.conflicts and merged.tree == tree
    if steps[:-1] and not is_there:
        merged = store.merge(old, _carried(store, tree, steps[:-1]), new)
    _refuse(list(merged.conflicts))
    return merged.tree


def _refuse(names: list[str]) -> None:
    if names:
        shown = ", ".join(names[:_SHOWN_NAMES]) + ", ..." * (len(names) > _SHOWN_NAMES)
        raise UsageError(
            f"Nothing was changed, because your working tree conflicts with the result in {shown}. "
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
