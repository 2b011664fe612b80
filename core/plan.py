"""A plan: the schema of both the TOML file and the planner's `submit_plan` tool."""

import math
import posixpath
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

from core.globs import is_too_wide

MAX_SUBTASKS = 5_000
MAX_INSTRUCTION_CHARS = 100_000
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


def _well_written(path: str) -> str:
    if path.startswith("~/"):
        raise ValueError(f"{path!r} must be a path inside the repository, from its root")
    if "\\" in path:
        raise ValueError(f"{path!r} must use / between folders")
    return usable_glob(path)


def _meaningful(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("must not be blank or hold a NUL character")
    return text


def _names_a_subtask(name: str) -> str:
    if not regex.fullmatch(r"\w[\w.-]{0,79}", name):
        raise ValueError(f"{name!r} must be at most 80 letters, digits, dots, dashes and underscores")
    return name


def _not_a_flag(number: Any) -> Any:
    if isinstance(number, bool):
        raise ValueError("must be a whole number")
    return number


# One value where a list is expected can only mean a list of one.
ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value)
Text = Annotated[str, AfterValidator(_meaningful)]
Pattern = Annotated[str, Field(min_length=1, max_length=MAX_PATTERN_CHARS), AfterValidator(_compiles)]
Place = Annotated[Text, AfterValidator(_inside_repository)]
Glob = Annotated[Place, AfterValidator(_well_written)]
GlobList = Annotated[list[Glob], ONE_OR_MANY]
TextList = Annotated[list[Text], ONE_OR_MANY]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, serialize_by_alias=True, defer_build=True)


class Absent(Strict):
    absent: Pattern
    within: GlobList = Field(default=[], alias="in")
    excluding: GlobList = Field(default=[], alias="except")


def _kind_of_check(value: Any) -> str:
    return "shell" if isinstance(value, str) else "search"


Check = Annotated[
    Annotated[Text, Tag("shell")] | Annotated[Absent, Tag("search")], Discriminator(_kind_of_check)
]
CheckList = Annotated[list[Check], ONE_OR_MANY]


def describe(check: Check) -> str:
    if isinstance(check, str):
        return check
    within = f" in {', '.join(check.within)}" if check.within else ""
    excluding = f" except {', '.join(check.excluding)}" if check.excluding else ""
    return f"absent: {check.absent}{within}{excluding}"


class TestChange(Strict):
    tests: Text
    reason: Text


class Each(Strict):
    glob: Annotated[GlobList, Field(min_length=1)]
    contains: Pattern | None = None
    exclude: GlobList = []
    batch: Annotated[int, Field(ge=1), BeforeValidator(_not_a_flag)] | None = None


class Subtask(Strict):
    id: Annotated[str, AfterValidator(_names_a_subtask)]
    instruction: Annotated[str, Field(max_length=MAX_INSTRUCTION_CHARS), AfterValidator(_meaningful)]
    title: Text | None = None
    # A fan-out puts real names here, which may hold anything. `Plan` checks those that were written.
    files: Annotated[list[Place], ONE_OR_MANY] = []
    after: TextList = []
    verify: CheckList = []
    run: Text | None = None
    each: Each | None = None
    model: Text | None = None


class Terms(Strict):
    """What "done" means. Frozen once the plan is approved."""

    goal: str = ""
    verify: CheckList = []
    done: CheckList = []
    unchecked: TextList = []
    test_changes: Annotated[list[TestChange], ONE_OR_MANY] = []
    known_failures: TextList = []
    gate: Literal["each", "end"] = "each"


class Plan(Terms):
    subtasks: Annotated[list[Subtask], Field(min_length=1, max_length=MAX_SUBTASKS)]

    @model_validator(mode="after")
    def _files_are_well_written(self) -> Self:
        for number, subtask in enumerate(self.subtasks):
            for index, path in enumerate(subtask.files):
                try:
                    _well_written(path)
                except ValueError as error:
                    raise ValueError(f"subtasks[{number}].files[{index}]: {error}") from None
        return self
