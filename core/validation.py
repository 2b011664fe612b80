"""The kinds of value that people and models write, for the formats that pydantic checks."""

import math
import posixpath
from typing import Annotated

import regex
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from core.globs import is_too_wide

MAX_PATTERN_CHARS = 20_000
MAX_GLOB_CHARS = 4_096
_MAX_REPEATS = 100_000


def _compiles(pattern: str) -> str:
    # The compiler writes out each required repeat, and those of a group multiply what it holds.
    of_groups, others = (
        regex.findall(rf"{after}\{{0*([1-9]\d{{0,9}})", pattern) for after in (r"\)", r"[^)]")
    )
    if math.prod(map(int, of_groups)) * max(map(int, others), default=1) > _MAX_REPEATS:
        raise ValueError(f"asks for more than {_MAX_REPEATS:,} repeats; use + or *")
    try:
        regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    except RecursionError:
        raise ValueError("is nested too deeply") from None
    if "\b" in pattern:
        raise ValueError(r"holds a backspace: write '\b' in single quotes in TOML, or \\b in JSON")
    return pattern


def usable_glob(pattern: str) -> str:
    if len(pattern) > MAX_GLOB_CHARS or is_too_wide(pattern):
        raise ValueError("is too long, or its braces stand for too many names; use * instead")
    return pattern


def _inside_repository(path: str) -> str:
    if path.startswith("/") or ".." in path.split("/"):
        raise ValueError(f"{path!r} must be a path inside the repository, from its root")
    return posixpath.normpath(path)


def well_written_glob(path: str) -> str:
    if path.startswith("~/"):
        raise ValueError(f"{path!r} must be a path inside the repository, from its root")
    if "\\" in path:
        raise ValueError(f"{path!r} must use / between folders")
    return usable_glob(path)


def meaningful(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("must not be blank or hold a NUL character")
    return text


# One value where a list is expected can only mean a list of one.
ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value)
Text = Annotated[str, AfterValidator(meaningful)]
Pattern = Annotated[str, Field(min_length=1, max_length=MAX_PATTERN_CHARS), AfterValidator(_compiles)]
Place = Annotated[Text, AfterValidator(_inside_repository)]
Glob = Annotated[Place, AfterValidator(well_written_glob)]
GlobList = Annotated[list[Glob], ONE_OR_MANY]
TextList = Annotated[list[Text], ONE_OR_MANY]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, serialize_by_alias=True, defer_build=True)
