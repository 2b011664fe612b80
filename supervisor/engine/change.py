"""What a coder's change holds, and what it may not."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from agents.contracts.trees import SUBMODULE, Change, Entry, Trees
from agents.guard.secrets import Redactor, holds_marker
from agents.tools.editing import as_text, is_binary
from agents.verifier.guarded import guarded_edit
from sandbox.globs import Globs, is_literal
from supervisor.config import REPOSITORY_FILE
from supervisor.git.snapshot import CACHES

_BY_PRODUCTS = Globs(["*.{db,sqlite,sqlite3,log,orig,rej,bak,tmp}", "*.egg-info", "node_modules"], loose=True)
_CONFLICT_MARKER = re.compile(rb"^(?:<{7}|>{7}) ", re.MULTILINE)


@dataclass(frozen=True)
class Tidied:
    tree: str
    litter: list[str]


def without_litter(
    trees: Trees, base: str, tree: str, files: Sequence[str], created: Collection[str]
) -> Tidied:
    """A new file stays if a file tool made it, it is a rename, or it matches `files` and is no by-product."""
    wanted, named = Globs(files), {path for path in files if is_literal(path)}
    doubtful = [
        c
        for c in trees.changes(base, tree)
        if c.new and not c.old and c.path not in created and c.path not in named
    ]
    moved = set(trees.renames(base, tree).values()) if doubtful else set()

    def is_wanted(change: Change) -> bool:
        by_product = (
            change.path in CACHES
            or change.path in _BY_PRODUCTS
            or is_binary(_content(trees, change.new) or b"")
        )
        return change.path in moved or (change.path in wanted and not by_product)

    litter = [change.path for change in doubtful if not is_wanted(change)]
    return Tidied(trees.edit(tree, dict.fromkeys(litter)) if litter else tree, litter)


def objections(
    trees: Trees, changes: Sequence[Change], files: Sequence[str], redactor: Redactor
) -> dict[str, str]:
    """By path. A subtask that names no files may edit any test, but not how tests are run."""
    wanted, found = Globs(files), {}
    for change in changes:
        before, after = _content(trees, change.old), _content(trees, change.new)
        guarded = (
            "runner configuration"
            if change.path == REPOSITORY_FILE
            else guarded_edit(change.path, before, after)
        )
        if guarded and change.path not in wanted and (files or guarded != "test"):
            kind = "a test" if guarded == "test" else "test-runner configuration"
            found[change.path] = (
                f"is {kind} outside your subtask's files. Undo that edit; if it is truly needed, give_up."
            )
        elif after is None or is_binary(after):
            continue
        elif len(_CONFLICT_MARKER.findall(after)) > len(_CONFLICT_MARKER.findall(before or b"")):
            found[change.path] = "still holds conflict markers."
        elif holds_marker(as_text(after)) and not holds_marker(as_text(before or b"")):
            found[change.path] = "holds a redaction marker in place of a real value."
        elif secrets := redactor.new_secrets(before, after):
            found[change.path] = f"gains a secret ({'; '.join(secrets)}). Take it out."
    return found


def _content(trees: Trees, entry: Entry | None) -> bytes | None:
    return trees.blob(entry.blob) if entry and entry.mode != SUBMODULE else None
