"""A coder's files, put in its first message so that it can edit without reading."""

from agents.codemap.codemap import CodeMap
from agents.coder.brief import CoderBrief
from agents.contracts.trees import EXECUTABLE, REGULAR, Entry
from agents.search import files_matching, search
from agents.tools.desk import Desk

TOTAL_CHARS = 64_000
FILE_CHARS = 24_000
MAX_FILES = 20
SHOWN_NAMES = 60


def preload(desk: Desk, codemap: CodeMap, brief: CoderBrief) -> tuple[list[tuple[str, str]], list[str]]:
    """Each shown file with its text, and the names of those that did not fit."""
    team = desk.team
    found = files_matching(team.trees, desk.tree, brief.files, team.denied)
    files = {path: entry for path, entry in found.items() if entry.mode in (REGULAR, EXECUTABLE)}
    # After a codemod, the failure says which of its many files matter.
    prelude = "\n".join(step.result for step in desk.results)
    chosen = list(files)
    if brief.codemod and len(chosen) > 3:
        chosen = [path for path in chosen if path in prelude][:5]
    elif len(chosen) > MAX_FILES:
        chosen = _most_relevant(desk, files, brief)
    shown, room = [], TOTAL_CHARS
    by_size = sorted(chosen, key=lambda path: len(team.trees.blob(files[path].blob)))
    for index, path in enumerate(by_size):
        share = min(FILE_CHARS, room // (len(by_size) - index))
        text = codemap.excerpt(path, files[path], brief.focus, share)
        shown.append((path, text.removesuffix("\n")))
        room -= len(text)
    unread = [path for path in files if path not in chosen]
    more = [f"and {len(unread) - SHOWN_NAMES} more"] if len(unread) > SHOWN_NAMES else []
    return sorted(shown), unread[:SHOWN_NAMES] + more


def _most_relevant(desk: Desk, files: dict[str, Entry], brief: CoderBrief) -> list[str]:
    named = [path for path in files if path in brief.files or path in brief.instruction]
    matching = [
        match.path for pattern in brief.focus for match in search(desk.team.trees, files.items(), pattern)
    ]
    return list(dict.fromkeys(named + matching))[:MAX_FILES]
