"""Signs that a new file is part of a change although nobody named it: it is used, or it replaces another."""

import re
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from core.text import as_text
from core.trees import Change, Trees, content_of

_IMPORTS = re.compile(
    r"\b(?:import|from|require|include|use|mod|source|extends)\b|^\s*(?:\w+ )?\"[\w./-]+\"$"
)
_STANDS_FOR_ITS_FOLDER = ("__init__", "index", "mod")
_WORD = re.compile(r"[\w-]+")
_COMPARED_WORDS = 300
_MOST_COMPARISONS = 10_000


def used(
    trees: Trees, kept: Sequence[Change], doubtful: Sequence[Change], ignored: Collection[str]
) -> set[str]:
    """Those of `doubtful` that the lines added by `kept` refer to, directly or through one another."""
    found: set[str] = set()
    while kept and doubtful:
        lines = [line for change in kept for line in _added_lines(trees, change)]
        imports = [set(_WORD.findall(line)) for line in lines if _IMPORTS.search(line)]
        text = "\n".join(lines)
        kept = [
            change
            for change in doubtful
            if _is_referred_to(change.path, text, imports, change.path in ignored)
        ]
        found.update(change.path for change in kept)
        doubtful = [change for change in doubtful if change.path not in found]
    return found


def successors(trees: Trees, added: Sequence[Change], gone: Sequence[Change]) -> set[str]:
    """Files that were moved and edited at once. A short one then looks new to git, so names and words tell."""
    found: set[str] = set()
    compare_words = len(added) * len(gone) <= _MOST_COMPARISONS
    gone_names = {_bare_name(change.path) for change in gone}
    gone_words = [
        (PurePosixPath(change.path).suffix, _words(trees, change)) for change in gone if compare_words
    ]
    for change in added:
        suffix, words = PurePosixPath(change.path).suffix, _words(trees, change)
        alike = (
            SequenceMatcher(None, old, words).ratio() >= 0.5 for kind, old in gone_words if kind == suffix
        )
        if _bare_name(change.path) in gone_names or any(alike):
            found.add(change.path)
    return found


def _is_referred_to(path: str, text: str, imports: list[set[str]], is_ignored: bool) -> bool:
    """An ignored file must be named with its folder, since a build's output has the name of its source."""
    file = PurePosixPath(path)
    folder = {file.parent.name} - {""}
    if file.stem in _STANDS_FOR_ITS_FOLDER or file.suffix == ".go":
        wanted = folder
    else:
        wanted = {file.stem} | folder if is_ignored else {file.stem}
    if wanted and any(wanted <= words for words in imports):
        return True
    name = f"{file.parent.name}/{file.name}".lstrip("/") if is_ignored else file.name
    return bool(file.suffix and name in text and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w(])", text))


def _added_lines(trees: Trees, change: Change) -> set[str]:
    old, new = (
        set(as_text(content_of(trees, entry) or b"").split("\n")) for entry in (change.old, change.new)
    )
    return new - old


def _bare_name(path: str) -> str:
    return re.sub(r"[\W_]", "", PurePosixPath(path).stem).lower()


def _words(trees: Trees, change: Change) -> list[str]:
    start = as_text(content_of(trees, change.new or change.old) or b"")[: 20 * _COMPARED_WORDS]
    return re.findall(r"[^\W_]+", start)[:_COMPARED_WORDS]
