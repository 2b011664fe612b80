"""The built-in `absent` check, and what a subtask's `files` stand for on a tree."""

from collections.abc import Sequence

from agents.languages.registry import is_code
from agents.verifier.change import TreeChange
from agents.verifier.findings import Findings
from agents.verifier.text import listed
from core.globs import Globs
from core.listing import counted
from core.plan import Absent, describe
from core.search import PatternTooSlow, search, why_unsearchable
from core.trees import Entry, Trees
from core.verdict import Finding

# The kind of a refusal that no change to the files could lift.
UNUSABLE = "unusable search"
_SHOWN_NAMES = 10
# Nobody expects a search to look in these, so they are not listed as passed over.
_MEDIA = Globs(
    ["*.{png,jpg,jpeg,gif,ico,icns,bmp,webp,avif,tif,tiff,woff,woff2,ttf,otf,eot,mp3,mp4,wav,ogg,webm,mov}"],
    loose=True,
)


def matching(trees: Trees, tree: str, pattern: str) -> dict[str, Entry]:
    entry = trees.entry(tree, pattern)
    if entry:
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
    searched = {path: entry for path, entry in entries.items() if path not in excluded}
    if empty:
        found.refuse(
            "absent", name, f"{name}\n  no file matches {listed(empty, 10, ', ')}, so this proves nothing"
        )
    elif entries and not searched and (check.within or not files):
        found.refuse("absent", name, f"{name}\n  `except` leaves no file to search, so this proves nothing")
    try:
        found += _matches(check, trees, searched, denied)
    except PatternTooSlow as error:
        found.refuse(UNUSABLE, name, f"{name}\n  {error}")
    found += _passed_over(check, trees, searched)
    return found


def _matches(check: Absent, trees: Trees, files: dict[str, Entry], denied: Globs) -> list[Finding]:
    matches = list(search(trees, files.items(), check.absent, is_code))
    paths = dict.fromkeys(match.path for match in matches)
    lines = [f"{m.path}:{m.line}: (a denied file)" if m.path in denied else str(m) for m in matches]
    name, extent = describe(check), f"{counted(len(lines), 'line')} in {counted(len(paths), 'file')}"
    text = f"{name}\n  still matches {extent}:\n  {listed(lines, 100)}"
    return [Finding("absent", f"{name}: {path}", "refuse", text) for path in paths]


def _passed_over(check: Absent, trees: Trees, files: dict[str, Entry]) -> list[Finding]:
    """A check that asks for a file by name fails if it cannot be searched. Other such files are named."""
    causes = {path: why_unsearchable(trees, entry) for path, entry in files.items()}
    unread = {path: f"{path} ({cause})" for path, cause in causes.items() if cause}
    name = describe(check)
    needed = [text for path, text in unread.items() if path in check.within]
    if check.within and len(unread) == len(files):
        needed = list(unread.values())
    if needed:
        text = f"{name}\n  cannot search {listed(needed, _SHOWN_NAMES, ', ')}, so this proves nothing"
        return [Finding(UNUSABLE, name, "refuse", text)]
    others = [text for path, text in unread.items() if path not in _MEDIA]
    if not others:
        return []
    text = f"`{name}` could not search {counted(len(others), 'file')}: {listed(others, _SHOWN_NAMES, ', ')}"
    return [Finding("not searched", name, "note", text, weakens=True)]
