"""Reading the TOML files that people write."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from core.errors import UsageError
from core.problems import explain

MAX_BYTES = 4_000_000
# tomllib's time and memory grow with the square of a dotted key's length.
_ENDLESS_KEY = re.compile(rb"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){64}""")
_STRAYS = {"\r": "a carriage return with no line feed", "`": "a backtick, as of a Markdown fence,"}
Shape = TypeVar("Shape", bound=BaseModel)


def read_toml(path: Path, shape: type[Shape]) -> Shape:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    return parse_toml(content, shape, str(path))


def parse_toml(content: bytes, shape: type[Shape], place: str) -> Shape:
    if len(content) > MAX_BYTES:
        raise UsageError(f"{place} is larger than {MAX_BYTES // 10**6} MB.")
    if _ENDLESS_KEY.search(content):
        raise UsageError(f"{place} is nested too deeply.")
    try:
        return shape.model_validate(tomllib.loads(content.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{place} is not UTF-8 (byte {error.start}). Save it as UTF-8, as TOML requires."
        ) from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{place} is not valid TOML: {_with_advice(str(error), content)}.") from None
    except RecursionError:
        raise UsageError(f"{place} is nested too deeply.") from None
    except ValidationError as error:
        raise UsageError(f"{place}: {explain(error, shape)}.") from None
    except ValueError:
        raise UsageError(f"{place} holds a number with too many digits.") from None


def _with_advice(cause: str, content: bytes) -> str:
    """The line itself is never quoted, because it may hold a key."""
    if "Unescaped '\\'" in cause or "hex value" in cause:
        return f"{cause}. Put text with a backslash, such as a regular expression, in single quotes"
    place = re.search(r"line (\d+), column (\d+)\)$", cause)
    if place:
        line = content.decode("utf-8-sig").replace("\r\n", "\n").split("\n")[int(place[1]) - 1]
        found = line[int(place[2]) - 1 :][:1]
        if found in _STRAYS or not found.isascii():
            cause += (
                f". It has {_STRAYS.get(found) or 'a ' + unicodedata.name(found, 'symbol').lower()} there"
            )
    return cause if len(cause) < 300 else f"{cause[:150]}...{cause[-120:]}"
