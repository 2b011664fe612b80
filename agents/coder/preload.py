"""A coder's files, put in its first message so that it can edit without reading."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from agents.codemap.codemap import CodeMap
from agents.codemap.words import identifiers
from agents.coder.brief import CoderBrief
from agents.languages.registry import is_code, is_in_test_folder
from agents.runtime.agent_state import AgentState
from core.globs import Globs, is_literal
from core.listing import capped
from core.search import PatternTooSlow, files_matching, search
from core.trees import EXECUTABLE, REGULAR, Entry
from sandbox.locking.manifests import MANIFESTS_AND_LOCKS

TOTAL_CHARS = 64_000
FILE_CHARS = 24_000
WHOLE_FILE_CHARS = 40_000  # cutting one of these down saves less than the reply that asks for the rest costs
MAX_FILES = 20
SAMPLE_FILES = 5  # of more than can be shown: the coder will search or script the change anyway
SHOWN_NAMES = 60
_LOCK_FILES = Globs(("*.lock", "*-lock.{json,yaml}", "go.sum"), loose=True)  # long, and never edited by hand


def preload(
    state: AgentState, codemap: CodeMap, brief: CoderBrief
) -> tuple[list[tuple[str, str]], list[str]]:
    """Each shown file with its text, and the names of those that did not fit."""
    collaborators = state.collaborators
    found = files_matching(collaborators.trees, state.tree, brief.files, collaborators.denied)
    files = {
        path: entry
        for path, entry in found.items()
        if entry.mode in (REGULAR, EXECUTABLE) and path not in _LOCK_FILES
    }
    chosen, matching = list(files), {}
    if brief.codemod and len(chosen) > 3:
        chosen = _after_a_codemod(state, files, brief)[:SAMPLE_FILES]
    elif len(chosen) > MAX_FILES:
        matching = _ranked(state, files, brief)
        chosen = list(matching)[: MAX_FILES if len(matching) <= MAX_FILES else SAMPLE_FILES]
    leads = _led_to(state, brief)
    files |= leads
    chosen = list(dict.fromkeys([*leads, *chosen]))[:MAX_FILES]
    shown, room = [], FILE_CHARS if len(matching) > MAX_FILES else TOTAL_CHARS
    # What failed after a codemod, a replay or an earlier attempt need not be at a site.
    sites = () if state.results or brief.last_failure or brief.hint else brief.sites
    sizes = {path: len(collaborators.trees.blob(files[path].blob)) for path in chosen}
    by_size = sorted(chosen, key=lambda path: sizes[path])
    for index, path in enumerate(by_size):
        share = room // (len(by_size) - index)
        if sizes[path] > min(share, WHOLE_FILE_CHARS):
            share = min(share, FILE_CHARS)
        text = codemap.sites(path, files[path], sites, brief.focus, share)
        text = text or codemap.excerpt(path, files[path], brief.focus, share)
        shown.append((path, text.removesuffix("\n")))
        room -= len(text)
    unread = [
        f"{path} ({matching[path]} matching lines)" if matching.get(path) else path
        for path in matching or files
        if path not in chosen
    ]
    return sorted(shown), capped(unread, SHOWN_NAMES)


def _led_to(state: AgentState, brief: CoderBrief) -> dict[str, Entry]:
    """The source files that use a name from the report. A name that many files use leads nowhere."""
    if not brief.leads:
        return {}
    code = {
        path: entry
        for path, entry in state.visible().items()
        if is_code(path) and not is_in_test_folder(path)
    }
    found: dict[str, Entry] = {}
    for pattern in brief.leads:
        paths = {match.path for match in search(state.collaborators.trees, code.items(), pattern)}
        if len(paths) <= SAMPLE_FILES and len(paths.union(found)) <= MAX_FILES // 2:
            found |= {path: code[path] for path in sorted(paths)}
    return found


def _after_a_codemod(state: AgentState, files: dict[str, Entry], brief: CoderBrief) -> list[str]:
    """Those of its many files that the failure names. Where it names none, those most likely to be its cause."""
    failure = "\n".join(step.result for step in state.results)
    changed = [
        file.path for file in state.collaborators.trees.changes(state.base, state.tree) if file.path in files
    ]
    manifests = [path for path in changed if path in MANIFESTS_AND_LOCKS]
    likely = [path for path in files if path in failure]
    if likely:
        return list(dict.fromkeys([*likely, *manifests]))
    in_the_command = [path for path in files if path in brief.codemod]
    relevant = [*_ranked(state, files, brief), *in_the_command, *changed, *files]
    return list(dict.fromkeys([*manifests, *relevant]))


def _ranked(state: AgentState, files: dict[str, Entry], brief: CoderBrief) -> dict[str, int]:
    """Each relevant file with its number of matching lines, best first.

    A pattern that few files match says more about them than one that most do.
    """
    scores: dict[str, float] = defaultdict(float)
    lines: dict[str, set[int]] = defaultdict(set)
    for pattern in brief.focus:
        try:
            matches = list(search(state.collaborators.trees, files.items(), pattern))
        except PatternTooSlow:
            continue  # it only ranks the files, and the check that uses it reports it
        counts = Counter(match.path for match in matches)
        for path, count in counts.items():
            scores[path] += math.log(1 + len(files) / len(counts)) * math.log(1 + count)
        for match in matches:
            lines[match.path].add(match.line)
    named = Globs([*filter(is_literal, brief.files), *_places_named(brief.instruction)])
    order = sorted({*scores, *named.select(files)}, key=lambda path: (path not in named, -scores[path], path))
    return {path: len(lines[path]) for path in order}


def _places_named(instruction: str) -> Iterator[str]:
    """Paths, and the modules that a dotted name such as `shop.cart.Cart.add` may live in."""
    for word in identifiers(instruction):
        if "/" in word or "." in word:
            yield word
        if re.fullmatch(r"\w+(\.\w+)+", word):
            parts = word.split(".")
            yield from (f"**/{'/'.join(parts[:end])}.*" for end in range(2, len(parts) + 1))
