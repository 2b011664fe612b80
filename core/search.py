"""Regular-expression search of a tree, shared by the search tool, `absent` checks and fan-outs."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from core.globs import Globs, is_literal
from core.text import is_binary, readings, with_lf
from core.trees import LFS_POINTER, SUBMODULE, Entry, Trees
from core.wrapped import wrapped_starts

SECONDS_PER_FILE = 5
_SLOW_SECONDS_IN_ALL = 20
_QUICK_SECONDS = 0.02
_FAIR_BYTES_PER_SECOND = 1_000_000

_Lines = tuple[tuple[int, str], ...]  # each with its number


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
    found: dict[str, Entry] = {}
    wide = []
    for pattern in patterns:
        entry = trees.entry(tree, pattern)
        if entry:
            found[pattern] = entry
        elif not is_literal(pattern) or pattern == "." or trees.is_folder(tree, pattern):
            wide.append(pattern)
    if wide:
        wanted = Globs(wide)
        found |= {path: entry for path, entry in trees.entries(tree).items() if path in wanted}
    return {path: entry for path, entry in found.items() if path not in hidden}


def search(
    trees: Trees,
    files: Iterable[tuple[str, Entry]],
    pattern: str,
    is_code: Callable[[str], bool] | None = None,
) -> Iterator[Match]:
    """Each line where a match starts. Files that `why_unsearchable` names are passed over.

    In the paths that `is_code` accepts, a pattern with a literal dot also finds code that is wrapped at one.
    """
    slow_seconds = 0.0
    for path, entry in files:
        if why_unsearchable(trees, entry):
            continue
        unwrap = is_code is not None and "\\." in pattern and is_code(path)
        known = _lines_by_blob(trees, pattern, unwrap)
        if entry.blob not in known:
            content, started = trees.blob(entry.blob), time.thread_time()
            known[entry.blob] = _matching_lines(content, pattern, unwrap)
            # A pattern that is just within the limit on each of many files would otherwise take hours.
            seconds = time.thread_time() - started
            if seconds > _QUICK_SECONDS:
                slow_seconds += seconds - len(content) / _FAIR_BYTES_PER_SECOND
        lines = known[entry.blob]
        if lines is None:
            raise PatternTooSlow(f"{pattern!r} took over {SECONDS_PER_FILE} s on {path}; simplify it")
        if slow_seconds > _SLOW_SECONDS_IN_ALL:
            raise PatternTooSlow(
                f"{pattern!r} took over {_SLOW_SECONDS_IN_ALL} s on the files up to {path}; simplify it"
            )
        yield from (Match(path, number, text) for number, text in lines)


def why_unsearchable(trees: Trees, entry: Entry) -> str | None:
    if entry.mode == SUBMODULE:
        return "a submodule"
    known = _causes_by_blob(trees)
    if entry.blob not in known:
        content = trees.blob(entry.blob)
        if content.startswith(LFS_POINTER):
            known[entry.blob] = "stored in Git LFS"
        else:
            known[entry.blob] = "binary" if is_binary(content) else None
    return known[entry.blob]


# A run searches the same tree again and again. Keeping whole searches lets none be too large to keep.
@lru_cache(maxsize=32)
def _lines_by_blob(trees: Trees, pattern: str, unwrap: bool) -> dict[str, _Lines | None]:
    return {}


@lru_cache(maxsize=4)
def _causes_by_blob(trees: Trees) -> dict[str, str | None]:
    return {}


def _matching_lines(content: bytes, pattern: str, unwrap: bool) -> _Lines | None:
    """None if it took too long."""
    # A legacy encoding is a guess, and words outside ASCII are found only under the right one. A range of
    # characters would also match under a wrong one.
    tries_each = not pattern.isascii() and "[" not in pattern
    for reading in readings(content):
        try:
            lines = _lines_in(with_lf(reading.text), pattern, unwrap)
        except (TimeoutError, MemoryError):
            return None
        if lines or not tries_each:
            return lines
    return ()


def _lines_in(text: str, pattern: str, unwrap: bool) -> _Lines:
    compiled = _compiled(pattern)
    starts = [match.start() for match in compiled.finditer(text, timeout=SECONDS_PER_FILE, concurrent=True)]
    if unwrap:
        starts += wrapped_starts(text, compiled, SECONDS_PER_FILE)
    numbers: dict[int, None] = {}
    number, counted = 1, 0
    for start in sorted(starts):
        number += text.count("\n", counted, start)
        counted = start
        numbers[number] = None
    lines = text.split("\n") if numbers else []
    return tuple((number, lines[number - 1][:300]) for number in numbers)


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> "regex.Pattern[str]":
    return regex.compile(pattern, regex.MULTILINE)
