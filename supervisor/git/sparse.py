"""Files that a sparse checkout has in its index and not on disk."""

import os
from collections.abc import Collection
from pathlib import Path

from core.trees import Entry
from supervisor.git.process import git, nul_separated, paths


def hidden_files(root: Path, names: Collection[str]) -> dict[str, Entry]:
    found = {}
    for line in paths(git(root, "ls-files", "-z", "-t", "--stage")):
        details, _, path = line.partition("\t")
        tag, mode, blob, _ = details.split()
        if tag == "S" and path in names and not os.path.lexists(root / path):
            found[path] = Entry(blob, int(mode, 8))
    return found


def show_files(root: Path, names: Collection[str]) -> None:
    """Puts them on disk, so that a change to them, or their deletion, shows as any other. Nothing is staged."""
    if names:
        git(root, "update-index", "--no-skip-worktree", "-z", "--stdin", stdin=nul_separated(names))
        git(root, "checkout-index", "-z", "--stdin", stdin=nul_separated(names))
