"""The built-in `absent` check, and what a subtask's `files` stand for on a tree."""

from collections.abc import Sequence

from agents.verifier.change import TreeChange
from agents.verifier.findings import Findings
from agents.verifier.text import listed
from core.globs import Globs
from core.listing import counted
from core.plan import Absent, describe
from core.search import PatternTooSlow, search
from core.trees import Entry, Trees


def matching(trees: Trees, tree: str, pattern: str) -> dict[str, Entry]:
    if entry := trees.entry(tree, pattern):
        return {pattern: entry}
    globs = Globs([pattern])
    return {path: entry for path, entry in trees.entries(tree).items() if path in globs}


def existing(change: TreeChange, patterns: Sequence[str]) -> dict[str, Entry]:
    """A file that the change moved is followed to its new place."""
    found: dict[str, Entry] = {}
    for pattern in patterns:
        found |= matching(change.trees, change.new, pattern)
    if patterns and change.moves:
        globs = Globs(patterns)
        moved = {
            new: change.trees.entry(change.new, new) for old, new in change.moves.items() if old in globs
        }
        found |= {path: entry for path, entry in moved.items() if entry}
    return found


def check_absent(check: Absent, change: TreeChange, files: Sequence[str], denied: Globs) -> Findings:
    found, name, trees = Findings(), describe(check), change.trees
    if check.within or not files:
        groups = {pattern: matching(trees, change.new, pattern) for pattern in check.within or ["."]}
        empty = [pattern for pattern, matched in groups.items() if not matched]
        entries = {path: entry for matched in groups.values() for path, entry in matched.items()}
    else:
        entries = existing(change, files)
        deleted = entries or any(matching(trees, change.old, pattern) for pattern in files)
        empty = [] if deleted else list(files)
    excluded = Globs(check.excluding)
    searched = [(path, entry) for path, entry in entries.items() if path not in excluded]
    if empty:
        found.refuse(
            "absent", name, f"{name}\n  no file matches {listed(empty, 10, ', ')}, so this proves nothing"
        )
    elif entries and not searched and (check.within or not files):
        found.refuse("absent", name, f"{name}\n  `except` leaves no file to search, so this proves nothing")
    try:
        matches = list(search(trees, searched, check.absent))
    except PatternTooSlow as error:
        found.refuse("absent", name, f"{name}\n  {error}")
        return found
    if matches:
        paths = dict.fromkeys(match.path for match in matches)
        hidden = set(denied.select(paths))
        lines = [f"{m.path}:{m.line}: (a denied file)" if m.path in hidden else str(m) for m in matches]
        extent = f"{counted(len(lines), 'line')} in {counted(len(paths), 'file')}"
        text = f"{name}\n  still matches {extent}:\n  {listed(lines, 100)}"
        for path in paths:
            found.refuse("absent", f"{name}: {path}", text)
    return found
