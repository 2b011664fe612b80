"""A patch, file by file, with its syntax and its changed words marked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, String
from pygments.util import ClassNotFound

from supervisor.views.review.patch import NO_NEWLINE, FileDiff, Line, parse_patch
from supervisor.views.review.tokens import shared_ends

MOST_LINES = 10_000
_MOST_COLOURED_CHARS = 80_000
_LONGEST_LINE = 2_000
_WORDS = re.compile(r"\w+|.")
_CLASSES = {Comment: "c", Keyword: "k", String: "s", Number: "n", Name.Function: "f", Name.Class: "f"}
_KINDS = {"+": "added", "-": "removed", " ": "same"}


class Row(NamedTuple):
    kind: str  # added, removed, same or hunk
    old: int | None
    new: int | None
    pieces: list[tuple[str, str]]  # CSS classes and text


@dataclass
class FilePatch:
    path: str
    notes: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    left_out: int = 0


class Painter:
    """Turns lines into rows, until a page has as many lines, or as much colour, as it can show quickly."""

    def __init__(self) -> None:
        self._room, self._colour = MOST_LINES, _MOST_COLOURED_CHARS

    def rows(self, path: str, lines: Sequence[Line | None]) -> tuple[list[Row], int]:
        """With the number of lines that there was no room for. None stands for a gap."""
        shown = [line and _readable(line) for line in lines[: self._room]]
        self._colour -= sum(len(line.text) for line in shown if line)
        lexer = _lexer(path) if shown and self._colour > 0 else None
        changed = _changed_spans(shown)
        rows = []
        for line in shown:
            if line is None:
                rows.append(Row("hunk", None, None, [("", "⋯")]))
                continue
            old = line.old if line.sign != "+" else None
            new = line.new if line.sign != "-" else None
            pieces = _pieces(line.text.removesuffix("\r"), lexer, changed.get(line, (0, 0)))
            rows.append(Row(_KINDS[line.sign], old, new, pieces))
            if line.lacks_newline:
                rows.append(Row("hunk", None, None, [("", NO_NEWLINE)]))
        self._room = max(0, self._room - len(rows))
        return rows, len(lines) - len(shown)

    def files(self, diffs: list[FileDiff]) -> list[FilePatch]:
        files = []
        for diff in diffs:
            file = FilePatch(diff.path, diff.remarks, added=diff.added, removed=diff.removed)
            for hunk in diff.hunks:
                rows, left_out = self.rows(diff.path, hunk.lines)
                file.left_out += left_out
                if rows:
                    file.rows += [Row("hunk", None, None, [("", hunk.header)]), *rows]
            files.append(file)
        return files


def files_of(patch: bytes) -> list[FilePatch]:
    return Painter().files(parse_patch(patch))


def _readable(line: Line) -> Line:
    text = line.text[:_LONGEST_LINE].encode(errors="surrogateescape").decode(errors="replace")
    return line._replace(text=f"{text}…" if len(line.text) > _LONGEST_LINE else text)


def _changed_spans(lines: list[Line | None]) -> dict[Line, tuple[int, int]]:
    """Where a line differs from the one that it replaces, when as many lines came as went."""
    spans: dict[Line, tuple[int, int]] = {}
    for _, group in groupby(lines, lambda line: line is not None and line.sign != " "):
        block = [line for line in group if line]
        went, came = ([line for line in block if line.sign == sign] for sign in "-+")
        if len(went) != len(came):
            continue
        for old, new in zip(went, came, strict=True):
            words = _WORDS.findall(old.text)
            front, back = shared_ends(words, _WORDS.findall(new.text))
            before, after = "".join(words[:front]), "".join(words[len(words) - back :])
            if (before + after).strip():
                spans |= {line: (len(before), len(line.text) - len(after)) for line in (old, new)}
    return spans


def _pieces(text: str, lexer: Lexer | None, changed: tuple[int, int]) -> list[tuple[str, str]]:
    """Classes are laid over the text, so no lexer can alter what a reviewer reads."""
    classes = [""] * len(text)
    for start, token, value in lexer.get_tokens_unprocessed(f"{text}\n") if lexer else ():
        name = next((name for kind, name in _CLASSES.items() if token[: len(kind)] == kind), None)
        if name:
            classes[start : start + len(value)] = [name] * len(value)
    classes[slice(*changed)] = [f"{name} w" for name in classes[slice(*changed)]]
    runs = groupby(zip(classes, text, strict=False), lambda pair: pair[0])
    return [(name, "".join(char for _, char in pairs)) for name, pairs in runs]


def _lexer(path: str) -> Lexer | None:
    name = path.rpartition("/")[2]
    return _lexer_for(f"file.{name.rpartition('.')[2]}" if "." in name else name)


@lru_cache(256)
def _lexer_for(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name)
    except ClassNotFound:
        return None
