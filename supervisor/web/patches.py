"""A patch, file by file, with its syntax and its changed words marked."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, takewhile
from typing import NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, String
from pygments.util import ClassNotFound

MOST_LINES = 10_000
_MOST_COLOURED_CHARS = 80_000
_LONGEST_LINE = 2_000
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_WORDS = re.compile(r"\w+|.")
_CLASSES = {Comment: "c", Keyword: "k", String: "s", Number: "n", Name.Function: "f", Name.Class: "f"}
_KINDS = {"+": "added", "-": "removed", " ": "same"}
_NOTES = ("new file", "deleted file", "rename from", "new mode", "Binary files")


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


def files_of(patch: bytes) -> list[FilePatch]:
    files, room, colour = [], MOST_LINES, _MOST_COLOURED_CHARS
    for text in re.split(r"^diff --git ", patch.decode(errors="replace"), flags=re.MULTILINE)[1:]:
        head, *hunks = re.split(r"\n(?=@@ )", text.removesuffix("\n"))
        file = _described(head.split("\n"))
        for header, *lines in (hunk.split("\n") for hunk in hunks):
            file.added += sum(line.startswith("+") for line in lines)
            file.removed += sum(line.startswith("-") for line in lines)
            shown = [
                line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in lines[:room]
            ]
            room, file.left_out = room - len(shown), file.left_out + len(lines) - len(shown)
            colour -= sum(map(len, shown))
            if shown:
                file.rows += _rows(header, shown, _lexer(file.path) if colour > 0 else None)
        files.append(file)
    return files


def _described(head: list[str]) -> FilePatch:
    # Unless the file was renamed, the first line is "a/PATH b/PATH".
    same = head[0][len(head[0]) // 2 + 1 :].strip('"').removeprefix("b/")
    path = next((line.removeprefix("rename to ") for line in head if line.startswith("rename to ")), same)
    notes = [
        re.sub(r" mode 100644$| a/.*| /dev/null.*", "", line) for line in head if line.startswith(_NOTES)
    ]
    return FilePatch(path, notes)


def _rows(header: str, lines: list[str], lexer: Lexer | None) -> list[Row]:
    start = _HUNK.match(header)
    old, new = map(int, start.groups()) if start else (0, 0)
    rows, changed = [Row("hunk", None, None, [("", header)])], _changed_spans(lines)
    for index, line in enumerate(lines):
        if line[:1] not in _KINDS:
            rows.append(Row("hunk", None, None, [("", line)]))
            continue
        in_old, in_new = line[0] != "+", line[0] != "-"
        pieces = _pieces(line[1:].removesuffix("\r"), lexer, changed.get(index, (0, 0)))
        rows.append(Row(_KINDS[line[0]], old if in_old else None, new if in_new else None, pieces))
        old, new = old + in_old, new + in_new
    return rows


def _changed_spans(lines: list[str]) -> dict[int, tuple[int, int]]:
    """Where a line differs from the one that it replaces, when as many lines came as went."""
    spans: dict[int, tuple[int, int]] = {}
    for differs, group in groupby(range(len(lines)), lambda index: lines[index][:1] in "+-"):
        block = list(group) if differs else []
        went, came = ([index for index in block if lines[index][:1] == sign] for sign in "-+")
        for pair in zip(went, came, strict=True) if len(went) == len(came) else ():
            words = [_WORDS.findall(lines[index][1:]) for index in pair]
            front = _shared_start(*words)
            back = _shared_start(*(each[len(front) :][::-1] for each in words))
            before, after = sum(map(len, front)), sum(map(len, back))
            if "".join([*front, *back]).strip():
                spans |= {index: (before, len(lines[index]) - 1 - after) for index in pair}
    return spans


def _shared_start(old: list[str], new: list[str]) -> list[str]:
    return [word for word, _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))]


def _pieces(text: str, lexer: Lexer | None, changed: tuple[int, int]) -> list[tuple[str, str]]:
    """Classes are laid over the text, so no lexer can alter what a reviewer reads."""
    classes = [""] * len(text)
    for start, token, value in lexer.get_tokens_unprocessed(f"{text}\n") if lexer else ():
        if name := next((name for kind, name in _CLASSES.items() if token[: len(kind)] == kind), None):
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
