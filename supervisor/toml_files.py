"""Reading the TOML files that people write."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from agents.contracts.errors import UsageError
from agents.contracts.problems import explain

MAX_BYTES = 4_000_000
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
    try:
        return shape.model_validate(tomllib.loads(content.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{place} is not UTF-8 (byte {error.start}). Save it as UTF-8, as TOML requires."
        ) from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{place} is not valid TOML: {error}.") from None
    except RecursionError:
        raise UsageError(f"{place} is nested too deeply.") from None
    except ValidationError as error:
        raise UsageError(f"{place}: {explain(error)}.") from None
