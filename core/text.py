"""The one reader of a file's bytes as text. Tools, searches, checks and the hunt for secrets all see the same."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

LINE_END = re.compile(r"(?<!\r)\r*\n")

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_WIDE_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_BOMS = _WIDE_BOMS | {codecs.BOM_UTF8: "utf-8"}
_MARKS = tuple(_BOMS)
_DECLARATION = re.compile(
    rb"\A(?:.*\n)?[ \t]*(?:#|//|<\?xml).*?coding[:=][ \t]*[\"']?([\w.-]+)|\A@charset \"([\w-]+)"
)
_LEGACY = ("cp1252", "latin-1", "gb18030", "cp932", "big5", "cp949", "cp1251", "utf-8")
_SAMPLE = 8_000  # as much as git looks at
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1a\x1c-\x1f\ufffd]")
_SHORTEST_UNMARKED = 8


class Reading(NamedTuple):
    """A file's text, line ends and all, in an encoding that gives its bytes back exactly."""

    bom: bytes
    codec: str
    text: str


def is_binary(content: bytes) -> bool:
    """Git takes any file with a NUL for binary. UTF-16, and source with a NUL in a string, are text here."""
    sample = content[:_SAMPLE]
    if b"\0" not in sample or sample.startswith(tuple(_WIDE_BOMS)) or _unmarked_utf_16(sample):
        return False
    mostly_text = 10 * sample.count(b"\0") < len(sample)
    return not mostly_text or bool(_CONTROL.search(_start_as_text(sample, "utf-8")))


def as_text(content: bytes) -> str:
    """What a model is shown: LF line ends, no BOM, and characters that an edit finds again."""
    if is_binary(content):
        return f"[binary file, {len(content)} bytes]"
    return with_lf(next(readings(content)).text)


def with_lf(text: str) -> str:
    return LINE_END.sub("\n", text) if "\r" in text else text


def declared_encoding(content: bytes) -> str | None:
    head = content[:500]
    found = _DECLARATION.match(head) if b"coding" in head or head.startswith(b"@") else None
    if not found:
        return None
    name = (found[1] or found[2]).decode()
    try:
        # A declaration that was readable as ASCII cannot truly name UTF-16 or the like.
        return codecs.lookup(name).name if "#\\\n".encode(name) == b"#\\\n" else None
    except (LookupError, UnicodeError):
        return None


def readings(content: bytes) -> Iterator[Reading]:
    """The likeliest first. There is always one, since Latin-1 reads any bytes."""
    for bom, codec in _likely_encodings(content):
        body = content[len(bom) :]
        try:
            text = body.decode(codec)
            if codec == "utf-8" or text.encode(codec) == body:
                yield Reading(bom, codec, text)
                if codec.startswith("utf"):
                    return
        except UnicodeError:
            continue
    yield Reading(b"", "utf-8", content.decode("utf-8", "surrogateescape"))


def _likely_encodings(content: bytes) -> Iterator[tuple[bytes, str]]:
    bom = next(filter(content.startswith, _BOMS)) if content.startswith(_MARKS) else b""
    yield bom, _BOMS.get(bom) or _unmarked_utf_16(content[:_SAMPLE]) or declared_encoding(content) or "utf-8"
    yield bom, "utf-8"
    # Common Chinese characters are pairs of high bytes, whereas accented letters mostly stand alone.
    high = sum(map(len, re.findall(rb"[\x80-\xff]+", content)))
    if 2 * len(re.findall(rb"[\xa1-\xfe]{2}", content)) > 0.6 * high:
        yield bom, "gb18030"
    yield from ((bom, codec) for codec in _LEGACY)


def _unmarked_utf_16(sample: bytes) -> str | None:
    """In UTF-16 that is mostly ASCII, every other byte is a NUL."""
    if len(sample) < _SHORTEST_UNMARKED or len(sample) % 2 or b"\0" not in sample:
        return None
    for codec, high_bytes in (("utf-16-le", sample[1::2]), ("utf-16-be", sample[::2])):
        if 2 * high_bytes.count(0) > len(high_bytes):
            text = _start_as_text(sample, codec)
            if "\0" not in text and not _CONTROL.search(text):
                return codec
    return None


def _start_as_text(sample: bytes, codec: str) -> str:
    """Without the character that the sample's end may have cut in two."""
    return codecs.getincrementaldecoder(codec)("replace").decode(sample)
