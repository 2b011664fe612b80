"""What a coder's change holds, and what it may not."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from agents.guard.secrets import Redactor
from agents.runtime.agent_state import is_inside_git
from agents.runtime.tools.changing import markers_in
from agents.runtime.tools.editing import is_binary
from agents.verifier.guarded import guarded_edit
from core.globs import Globs
from core.trees import SUBMODULE, Change, Entry, Trees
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
    wanted, named = Globs(files), set(files)
    changes = trees.changes(base, tree)
    doubtful = [c for c in changes if not c.old and c.path not in created and c.path not in named]
    renames = trees.renames(base, tree) if doubtful else {}
    moved = set(renames.values())
    litter, strays = [], []
    for change in (change for change in doubtful if change.path not in moved):
        if (
            change.path in CACHES
            or change.path in _BY_PRODUCTS
            or is_binary(_content(trees, change.new) or b"")
        ):
            litter.append(change.path)
        elif change.path not in wanted:
            strays.append(change.path)
    gone = [change.path for change in changes if not change.new and change.path not in renames]
    litter = sorted(litter + _unlike(strays, gone))
    return Tidied(trees.edit(tree, dict.fromkeys(litter)) if litter else tree, litter)


def _unlike(added: list[str], gone: list[str]) -> list[str]:
    """A short file that is moved and edited no longer resembles its old self, so names have to tell."""
    likenesses: tuple[Callable[[PurePosixPath], str], ...] = (
        lambda path: re.sub(r"[\W_]", "", path.stem).lower(),
        lambda path: path.suffix,
    )
    for likeness in likenesses:
        new, old = ({path: likeness(PurePosixPath(path)) for path in side} for side in (added, gone))
        surplus = Counter(new.values()) - Counter(old.values())
        paired = set(new.values()) - set(surplus)
        added, gone = ([path for path in side if side[path] not in paired] for side in (new, old))
    return added


def objections(
    trees: Trees, changes: Sequence[Change], files: Sequence[str], redactor: Redactor
) -> dict[str, str]:
    """By path. A subtask that names no files may edit any test, but not how tests are run."""
    wanted, found = Globs(files), {}
    contents = [(change, _content(trees, change.old), _content(trees, change.new)) for change in changes]
    # Counted over the whole change, because a file that documents markers may be moved.
    conflicts, redactions = (
        sum(count(after) - count(before) for _, before, after in contents)
        for count in (_conflict_markers, markers_in)
    )
    for change, before, after in contents:
        guarded = guarded_edit(change.path, before, after)
        if guarded and change.path not in wanted and (files or guarded != "test"):
            kind = "a test" if guarded == "test" else "test-runner configuration"
            found[change.path] = (
                f"is {kind} outside your subtask's files. Undo that edit; if it is truly needed, give_up."
            )
        elif not change.old and is_inside_git(change.path):
            found[change.path] = "has a name that git takes for .git and will not check out. Rename it."
        elif after is None or is_binary(after):
            continue
        elif conflicts > 0 and _conflict_markers(after) > _conflict_markers(before):
            found[change.path] = "still holds conflict markers."
        elif redactions > 0 and markers_in(after) > markers_in(before):
            found[change.path] = "holds a redaction marker in place of a real value."
        elif secrets := redactor.new_secrets(before, after):
            found[change.path] = f"gains a secret ({'; '.join(secrets)}). Take it out."
    return found


def _conflict_markers(content: bytes | None) -> int:
    return len(_CONFLICT_MARKER.findall(content or b""))


def _content(trees: Trees, entry: Entry | None) -> bytes | None:
    return trees.blob(entry.blob) if entry and entry.mode != SUBMODULE else None
