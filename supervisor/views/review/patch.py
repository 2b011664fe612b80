"""Reading the patches that git writes."""

import codecs
import re
from dataclasses import dataclass
from typing import NamedTuple

NO_NEWLINE = "\\ No newline at end of file"
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_NOTES = ("new file", "deleted file", "new mode", "Binary files")


class Line(NamedTuple):
    sign: str  # "+", "-" or " "
    old: int  # its number in the old file; of an added line, that of the next old one
    new: int
    text: str
    lacks_newline: bool = False

    @property
    def exact(self) -> str:
        """Its text, in a form that differs whenever its bytes do."""
        return f"{self.text} {NO_NEWLINE}" if self.lacks_newline else self.text

    @property
    def number(self) -> int:
        return self.old if self.sign == "-" else self.new

    @property
    def position(self) -> int:
        """Grows from each line of a file's diff to the next."""
        return self.old + self.new


@dataclass(frozen=True, eq=False)
class Hunk:
    header: str
    lines: list[Line]


@dataclass(frozen=True, eq=False)
class FileDiff:
    path: str
    old_path: str
    notes: list[str]  # what changed besides its lines and its name
    hunks: list[Hunk]

    @property
    def added(self) -> int:
        return sum(line.sign == "+" for hunk in self.hunks for line in hunk.lines)

    @property
    def removed(self) -> int:
        return sum(line.sign == "-" for hunk in self.hunks for line in hunk.lines)

    @property
    def remarks(self) -> list[str]:
        return self.notes if self.path == self.old_path else [f"rename from {self.old_path}", *self.notes]


def parse_patch(patch: bytes) -> list[FileDiff]:
    files = []
    for text in f"\n{_decoded(patch)}".removesuffix("\n").split("\ndiff --git ")[1:]:
        head, *hunks = text.split("\n@@ ")
        header = head.split("\n")
        notes = [
            re.sub(r" mode 100644$| \"?a/.*| /dev/null.*", "", line)
            for line in header[1:]
            if line.startswith(_NOTES)
        ]
        old_path, path = _paths(header)
        files.append(FileDiff(path, old_path, notes, [_hunk(f"@@ {hunk}") for hunk in hunks]))
    return files


def _paths(header: list[str]) -> tuple[str, str]:
    renamed = [_unquoted(line.split(" ", 2)[2]) for line in header[1:] if line.startswith("rename ")]
    if renamed:
        return renamed[0], renamed[1]
    # The first line is "a/PATH b/PATH", and the path may hold spaces.
    path = _unquoted(header[0][len(header[0]) // 2 + 1 :]).removeprefix("b/")
    return path, path


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    return _decoded(codecs.escape_decode(name[1:-1].encode(errors="surrogateescape"))[0])


def _decoded(content: bytes) -> str:
    """Bytes that are not UTF-8 stay distinct, so that two different lines never look the same."""
    return content.decode(errors="surrogateescape")


def _hunk(text: str) -> Hunk:
    header, *body = text.split("\n")
    start = _HUNK.match(header)
    assert start is not None
    old, new = int(start[1]), int(start[2])
    lines: list[Line] = []
    for row in body:
        sign = row[:1]
        if sign == "\\":
            lines[-1] = lines[-1]._replace(lacks_newline=True)
            continue
        lines.append(Line(sign, old, new, row[1:]))
        old += sign != "+"
        new += sign != "-"
    return Hunk(header, lines)
