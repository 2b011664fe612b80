"""What a repository tells the agents that work on it."""

import os
import posixpath

from agents.runtime.tools.clipping import head_and_tail
from core.globs import Globs
from core.trees import SYMLINK, Trees, read

_FILES = ("AGENTS.md", "CLAUDE.md")
_MOST_CHARS = 12_000


def read_conventions(trees: Trees, tree: str, denied: Globs) -> str:
    texts = []
    for name in _FILES:
        entry = trees.entry(tree, name)
        if entry and entry.mode == SYMLINK:
            name = posixpath.normpath(os.fsdecode(trees.blob(entry.blob)))
        content = None if name in denied else read(trees, tree, name)
        if content:
            texts.append(content.decode("utf-8-sig", "replace").strip())
    return head_and_tail("\n\n".join(dict.fromkeys(texts)), _MOST_CHARS)
