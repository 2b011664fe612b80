"""Regular-expression search of a tree, shared by the search tool, `absent` checks and fan-outs."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from core.globs import Globs, is_literal
from core.trees import SUBMODULE, Entry, Trees, looks_binary

SECONDS_PER_FILE = 5


class Match(NamedTuple):
    path: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.text}"


class PatternTooSlow(Exception):
    pass


def files_matching(trees: Trees, tree: str, patterns: Sequence[str], hidden: Globs) -> dict[str, Entry]:
    """Walks the tree only when a pattern is more than the name of a file."""
    found = {pattern: entry for pattern in patterns if (entry := trees.entry(tree, pattern))}
    wide = [
        p for p in patterns if p not in found and (not is_literal(p) or p == "." or trees.is_folder(tree, p))
    ]
    if wide:
        wanted = Globs(wide)
        found |= {path: entry for path, entry in trees.entries(tree).items() if path in wanted}
    return {path: entry for path, entry in found.items() if path not in hidden}


def search(trees: Trees, files: Iterable[tuple[str, Entry]], pattern: str) -> Iterator[Match]:
    """Each line where a match starts. Binary files are passed over."""
    for path, entry in files:
        if entry.mode == SUBMODULE:
            continue
        try:
            lines = _matching_lines(trees, entry.blob, pattern)
        except TimeoutError:
            raise PatternTooSlow(
                f"{pattern!r} took over {SECONDS_PER_FILE} s on {path}; simplify it"
            ) from None
        yield from (Match(path, number, text) for number, text in lines)


@lru_cache(maxsize=50_000)
def _matching_lines(trees: Trees, blob: str, pattern: str) -> tuple[tuple[int, str], ...]:
    content = trees.blob(blob)
    if looks_binary(content):
        return ()
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    numbers: dict[int, None] = {}
    number, counted = 1, 0
    for match in _compiled(pattern).finditer(text, timeout=SECONDS_PER_FILE, concurrent=True):
        number += text.count("\n", counted, match.start())
        counted = match.start()
        numbers[number] = None
    lines = text.split("\n") if numbers else []
    return tuple((number, lines[number - 1][:300]) for number in numbers)


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> "regex.Pattern[str]":
    return regex.compile(pattern, regex.MULTILINE)
