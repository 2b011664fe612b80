"""Finding code that is wrapped at a dot, which a pattern that was written for one line passes over."""

import bisect
import re

import regex

_WRAP = re.compile(r"(?<=\.)[ \t]*\n\s*(?=\w+[(.])|(?<=\S)[ \t]*\n\s*(?=\.[A-Za-z_])")
# Each starts with one character, so these pass over most files far sooner than _WRAP does.
_SIGNS_OF_A_WRAP = (re.compile(r"\.[ \t]*\n"), re.compile(r"\n[^\S\n]*\.[A-Za-z_]"))
# The full stop of a comment's sentence is no part of the code that follows.
_COMMENT = re.compile(r"#|//|^\s*/?\*")


def wrapped_starts(text: str, pattern: "regex.Pattern[str]", seconds: float) -> list[int]:
    """Where in `text` each match starts that crosses a dot at which a line is wrapped."""
    if not any(sign.search(text) for sign in _SIGNS_OF_A_WRAP):
        return []
    pieces: list[str] = []
    joints: list[int] = []  # in the joined text
    dropped = [0]  # characters, before each piece
    position = 0
    for wrap in _WRAP.finditer(text):
        line = text[text.rfind("\n", 0, wrap.start()) + 1 : wrap.start()]
        if not _COMMENT.search(line):
            pieces.append(text[position : wrap.start()])
            joints.append(wrap.start() - dropped[-1])
            dropped.append(dropped[-1] + len(wrap[0]))
            position = wrap.end()
    if not joints:
        return []
    starts = []
    for match in pattern.finditer("".join(pieces) + text[position:], timeout=seconds, concurrent=True):
        piece = bisect.bisect_right(joints, match.start())
        if piece < len(joints) and joints[piece] < match.end():
            starts.append(match.start() + dropped[piece])
    return starts
