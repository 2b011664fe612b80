"""The values in a denied file, whatever its format: .env, JSON, YAML, TOML, INI, XML, CSV or a key."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from agents.guard.shapes import SECRET_NAME, URL_PASSWORD, looks_random
from core.text import as_text, is_binary

_BYTES_READ = 2_000_000  # of all files together, because this is done while a run starts
_SMALL_FILE = 64_000
_SHORTEST_FORM = 8
_LONGEST = 500  # a longer value is looked for in pieces
_SETTING = r"""[\s#-]*+(?:export\s+)?["']?([A-Za-z_][\w.-]{0,100}+)["']?\s*+(?:=|:(?!//))\s*(.*)"""
_QUOTED = r"""(?:([\w.-]{1,100}+)["']?\s{0,4}[:=]\s{0,4})?(?:"((?:[^"\\]|\\.)*+)"|'([^']*+)')(?!\s{0,4}:)"""
_PADDED_BASE64 = r"(?=.*[a-z])(?:[A-Za-z0-9+/]{4})+[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]="
_ELEMENT = r"<([\w.-]{1,100})>([^<>]++)<"
_COMMONPLACE = (
    r"(?i)true|false|null|none|yes|required|optional|(?:https?://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)[:\d/]*"
    r"|\W*|-+(?:BEGIN|END) .*|\$\{?\w+\}?|\d{4}-\d\d-\d\d|\d+\.\d+[.\d]{0,3}"
)


def hidden_values(files: Iterable[bytes]) -> dict[str, bool]:
    """Each value that is worth hiding, and whether it is plainly a secret and not a mere setting."""
    texts = sorted((as_text(content)[:_BYTES_READ] for content in files if not is_binary(content)), key=len)
    values: dict[str, bool] = {}
    left = _BYTES_READ
    for index, text in enumerate(texts):
        # Small files, which is where keys are, are read whole. Large ones share the rest.
        share = text[: max(left // (len(texts) - index), min(left, _SMALL_FILE))]
        left -= len(share)
        for value, plainly_secret in _values_in(share):
            values[value] = plainly_secret or values.get(value, False)
    return values


def other_forms(secret: str) -> set[str]:
    raw = secret.encode(errors="replace")
    forms = {quote(raw, safe=""), quote_plus(raw), json.dumps(secret)[1:-1]}
    # Inside longer base64 a value may start at any of three offsets. Its ends mix with what is around it.
    for skipped in range(3):
        whole_groups = raw[skipped : len(raw) - (len(raw) - skipped) % 3]
        forms.add(base64.b64encode(whole_groups).decode())
    return {form for form in forms if len(form) >= _SHORTEST_FORM and form != secret}


def _values_in(text: str) -> Iterator[tuple[str, bool]]:
    for line in text.splitlines():
        for name, written in _named_values(line):
            value = written.strip()
            if re.fullmatch(_COMMONPLACE, value):
                continue
            secret = bool(re.search(SECRET_NAME, name))
            if secret and len(value) >= (6 if value.isdigit() else 4):
                plainly = len(value) >= 8 and not re.fullmatch(r"[A-Za-z_.]+|.*[(\[ ].*", value)
                yield from ((piece, plainly) for piece in _pieces(value))
            elif len(value.encode(errors="replace")) >= 8 and not re.fullmatch(r"[A-Za-z][a-z]{0,13}", value):
                yield from ((piece, len(value) >= 20 and looks_random(value)) for piece in _pieces(value))


def _pieces(value: str) -> list[str]:
    if len(value) <= _LONGEST:
        return [value]
    return [value[start : start + _LONGEST] for start in range(0, len(value) - _LONGEST, _LONGEST)] + [
        value[-_LONGEST:]
    ]


def _named_values(line: str) -> Iterator[tuple[str, str]]:
    yield from (("password", password) for password in re.findall(URL_PASSWORD, line))
    inner = [(name, double or single) for name, double, single in re.findall(_QUOTED, line)]
    inner += re.findall(_ELEMENT, line)
    for name, value in inner:
        # A program prints the value with its escapes undone.
        yield from ((name, part.replace('\\"', '"').replace("\\\\", "\\")) for part in value.split("\\n"))
        yield name, value
    setting = re.fullmatch(_SETTING, line)
    if re.fullmatch(_PADDED_BASE64, line.strip()):
        yield "", line
    elif setting:
        if not setting[2].startswith(('"', "'", "{", "[")):
            yield setting[1], setting[2].partition(" #")[0]
    elif not line.lstrip().startswith(("#", "//", "[", "{", "<")):
        yield from (("", field.strip("\"' ")) for field in re.split(r"[,;|\t]|^\s*- ", line))
    for word in re.findall(r"[\w+/@.-]{12,}", line):
        if "@" in word or looks_random(word):
            yield "", word
