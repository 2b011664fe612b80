"""Edits to a file's bytes, asked for in plain LF text. Line ends, BOM and encoding survive them."""

import re
from collections import Counter
from difflib import SequenceMatcher
from typing import NamedTuple

from core.text import LINE_END, Reading, as_text, declared_encoding, is_binary, readings, with_lf

_WORD_PART = re.compile(r"[A-Za-z][a-z]*|\d+|\S")
_SHOWN_LINES, _SHOWN_WIDTH, _COMPARED_LINES = 30, 300, 12


class EditError(Exception):
    """The message tells a model how to get its next attempt right."""


class _Splice(NamedTuple):
    start: int
    end: int
    new: str


def replace(content: bytes, old: str, new: str, everywhere: bool) -> tuple[bytes, int]:
    """The edited file, and the number of places changed."""
    _refuse_binary(content)
    _refuse_surrogates(old + new)
    if not old:
        raise EditError("`old` is empty. Give the text to replace, or use write_file to write a whole file.")
    old, new = with_lf(old), with_lf(new)
    for reading in readings(content):
        text = with_lf(reading.text)
        splices = _find(text, old, new, everywhere)
        if splices:
            return _encoded(reading, _spliced(reading.text, text, splices)), len(splices)
        if old.isascii():
            break
    raise EditError(_explain_miss(as_text(content), old, new))


def rewrite(before: bytes | None, text: str) -> bytes:
    """`text` as the whole of a file, in the line ends, BOM and encoding of what it replaces."""
    _refuse_surrogates(text)
    before = b"" if before is None or is_binary(before) else before
    reading = next(readings(before))
    declared = declared_encoding(text.encode())
    if reading.bom or reading.codec.startswith("utf-16"):
        text = text.removeprefix("\ufeff")
    elif declared != declared_encoding(before):
        reading = reading._replace(codec=declared or "utf-8")
    ends = LINE_END.findall(reading.text)
    if ends:
        text = _restore_ends(with_lf(reading.text), [*ends, ends[-1]], with_lf(text))
    return _encoded(reading, text)


def cut_lines(content: bytes, start: int, end: int) -> tuple[bytes, bytes]:
    """The file without lines `start` to `end` (from 1, inclusive), and those lines for `append_lines`."""
    _refuse_binary(content)
    reading = next(readings(content))
    lines = re.findall(r".*\n|.+", reading.text)
    if not 1 <= start <= end <= len(lines):
        raise EditError(
            f"Lines {start}-{end} are not a range of this file, which now has {len(lines)} lines. "
            "Each move renumbers the lines below it, so move the lowest range first."
        )
    piece = "".join(lines[start - 1 : end])
    # Lines that leave a BOM or an encoding declaration behind are only readable as UTF-8.
    codec = reading.codec
    if codec.startswith("utf") or declared_encoding(content) != declared_encoding(piece.encode()):
        codec = "utf-8"
    return _encoded(reading, "".join(lines[: start - 1] + lines[end:])), piece.encode(codec)


def append_lines(target: bytes | None, piece: bytes) -> bytes:
    """`piece` as whole lines at the end of `target`, in the target's line ends and encoding."""
    target = target or b""
    _refuse_binary(target)
    reading, added = next(readings(target)), next(readings(piece))
    if reading.codec == "utf-8" and target.isascii() and not declared_encoding(target):
        reading = reading._replace(codec=added.codec)
    elif added.codec != "utf-8" and not reading.bom and reading.codec != "utf-8":
        # A whole file is better evidence of a legacy encoding than a few lines are.
        added = next((other for other in readings(piece) if other.codec == reading.codec), added)
    ends = LINE_END.findall(reading.text)
    end = Counter(ends or LINE_END.findall(added.text) or ["\n"]).most_common(1)[0][0]
    parts = (reading.text, with_lf(added.text).replace("\n", end) if ends else added.text)
    return _encoded(reading, "".join(part if part.endswith("\n") else part + end for part in parts if part))


def _encoded(reading: Reading, text: str) -> bytes:
    try:
        return reading.bom + text.encode(reading.codec, "surrogateescape")
    except UnicodeEncodeError as error:
        raise EditError(
            f"This file is in {reading.codec}, which cannot hold {text[error.start]!r}. "
            "Write that character as an escape sequence, or leave it out."
        ) from None


def _refuse_binary(content: bytes) -> None:
    if is_binary(content):
        raise EditError("This is a binary file, so it has no lines to edit. Change it with a command.")


def _refuse_surrogates(text: str) -> None:
    found = re.search("[\ud800-\udfff]", text)
    if found:
        raise EditError(f"{found[0]!a} is half of a surrogate pair. Send the whole character instead.")


def _find(text: str, old: str, new: str, everywhere: bool) -> list[_Splice]:
    # Without `everywhere`, overlapping matches count: either could be the one that was meant.
    found, start = [], text.find(old)
    while start >= 0:
        found.append(_Splice(start, start + len(old), new))
        start = text.find(old, start + (len(old) if everywhere else 1))
    if not found:
        found = _find_shifted(text, old, new)
    elif old[0] in " \t" and "\n" in new.rstrip("\n"):
        # An `old` with too little indentation still matches, but the later lines of `new` need the rest.
        shifted = {splice.end: splice for splice in _find_shifted(text, old, new)}
        found = [shifted.get(splice.end, splice) for splice in found]
    if len(found) > 1 and not everywhere:
        lines = dict.fromkeys(str(text.count("\n", 0, splice.start) + 1) for splice in found[:20])
        noun = "lines" if len(lines) > 1 else "line"
        raise EditError(
            f"`old` matches {len(found)} times, at {noun} {', '.join(lines)}"
            f"{' and later' if len(found) > 20 else ''}. "
            "Add neighbouring lines to single one out, or set `all` to change every one."
        )
    return found


def _find_shifted(text: str, old: str, new: str) -> list[_Splice]:
    """Matches of `old` with all of its lines indented further, or less far, by the same amount."""
    lines = old.split("\n")
    indents = [line[: len(line) - len(line.lstrip(" \t"))] for line in lines if line.strip()]
    if not indents or lines[-1].isspace():
        return []
    margin = min(indents, key=len)
    parts, indent = [], r"^([ \t]*)"
    for number, line in enumerate(lines):
        if line.strip():
            parts.append(indent + re.escape(line.removeprefix(margin)))
            indent = r"\1"
        else:
            parts.append(r"[ \t]*" if line or 0 < number < len(lines) - 1 else "")
    pattern = re.compile("\n".join(parts) + (r"\b" if old[-1].isalnum() else ""), re.MULTILINE)
    return [_Splice(*match.span(), _shift(new, margin, match[1])) for match in pattern.finditer(text)]


def _shift(new: str, given: str, real: str) -> str:
    dropped, added = given, real
    while dropped and dropped[-1:] == added[-1:]:
        dropped, added = dropped[:-1], added[:-1]
    lines = new.split("\n")
    if not all(line.startswith(dropped) for line in lines if line.strip()):
        raise EditError(
            f"`old` is indented by {given!r} where the file has {real!r}, and `new` cannot be shifted alike. "
            "Send both with the file's indentation."
        )
    return "\n".join(added + line.removeprefix(dropped) if line.strip() else line for line in lines)


def _spliced(original: str, text: str, splices: list[_Splice]) -> str:
    """`original` with the splices, which are positions in `text`, its LF form."""
    ends = LINE_END.findall(original)
    ends.append(ends[-1] if ends else "\n")
    parts, position, line = [], 0, 0
    for start, end, new in [*splices, _Splice(len(text), len(text), "")]:
        kept, old = text[position:start], text[start:end]
        for before, after in ((kept, kept), (old, new)):
            count = before.count("\n")
            parts.append(_restore_ends(before, ends[line : line + count + 1], after))
            line += count
        position = end
    return "".join(parts)


def _restore_ends(old: str, ends: list[str], new: str) -> str:
    """`new`, each line ending as its counterpart in `old` did. `ends` has one for each line of `old`."""
    if len(set(ends)) == 1:
        return new.replace("\n", ends[0])
    lines, chosen = new.split("\n"), ends
    if old != new:
        chosen = []
        for _, first, last, start, stop in SequenceMatcher(None, old.split("\n"), lines).get_opcodes():
            chosen += [ends[max(min(first + step, last - 1), 0)] for step in range(stop - start)]
    return "".join(line + end for line, end in zip(lines[:-1], chosen, strict=False)) + lines[-1]


def _explain_miss(text: str, old: str, new: str) -> str:
    message = "`old` is not in the file."
    at = text.find(new.strip())
    if len(new.strip()) >= 4 and new.strip() not in old and at >= 0:
        line = text.count("\n", 0, at) + 1
        message += f" `new` is already there, at line {line}, so this change may have been made."
    lines, wanted = text.removesuffix("\n").split("\n"), old.strip("\n").split("\n")
    start = _nearest(lines, wanted)
    if start is None:
        return f"{message} Nothing in it is similar: check the path, or read the file again."
    for offset, (given, real) in enumerate(zip(wanted, lines[start:], strict=False)):
        if given != real and not (offset == 0 and real.endswith(given)):
            spacing = ", only in white space" if given.split() == real.split() else ""
            message += f" It first differs at line {start + offset + 1}{spacing}."
            start, wanted = start + max(0, offset - 10), wanted[max(0, offset - 10) :]
            break
    first = max(start - 2, 0)
    shown = [
        line if len(line) <= _SHOWN_WIDTH else f"{line[:_SHOWN_WIDTH]} [line cut short]"
        for line in lines[first : start + min(len(wanted), _SHOWN_LINES) + 2]
    ]
    return "\n".join([f"{message} Copy from the nearest lines, {first + 1}-{first + len(shown)}:", *shown])


def _nearest(lines: list[str], wanted: list[str]) -> int | None:
    """Where `wanted` fits best: each of its longest lines votes for the starts that similar lines imply."""
    longest = sorted(enumerate(wanted), key=lambda pair: -len(pair[1].strip()))[:_COMPARED_LINES]
    voters = [(offset, set(_WORD_PART.findall(line))) for offset, line in longest]
    votes = [0.0] * len(lines)
    for number, line in enumerate(lines):
        parts = set(_WORD_PART.findall(line, 0, 2000))
        for offset, other in voters:
            shared = len(parts & other)
            if shared and number >= offset:
                votes[number - offset] += (shared / (len(parts) + len(other) - shared)) ** 2
    return votes.index(max(votes)) if any(votes) else None
