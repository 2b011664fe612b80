"""A plan: the schema of both the TOML file and the planner's `submit_plan` tool."""

from typing import Annotated, Any, Literal

import regex
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, Tag

MAX_SUBTASKS = 5_000


def _compiles(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    if "\b" in pattern:
        raise ValueError(r"holds a backspace: write '\b' in single quotes in TOML, or \\b in JSON")
    return pattern


def _inside_repository(path: str) -> str:
    if path.startswith("/") or ".." in path.split("/"):
        raise ValueError(f"{path!r} must be a path inside the repository, from its root")
    if "\\" in path:
        raise ValueError(f"{path!r} must use / between folders")
    return path.removeprefix("./")


def _meaningful(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("must not be blank or hold a NUL character")
    return text


def _names_a_subtask(name: str) -> str:
    if not regex.fullmatch(r"\w[\w.-]{0,79}", name):
        raise ValueError(f"{name!r} must be at most 80 letters, digits, dots, dashes and underscores")
    return name


# One value where a list is expected can only mean a list of one.
ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value)
Text = Annotated[str, AfterValidator(_meaningful)]
Pattern = Annotated[str, Field(min_length=1), AfterValidator(_compiles)]
Glob = Annotated[Text, AfterValidator(_inside_repository)]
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
    batch: Annotated[int, Field(ge=1)] | None = None


class Subtask(Strict):
    id: Annotated[str, AfterValidator(_names_a_subtask)]
    instruction: Text
    title: Text | None = None
    files: GlobList = []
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
    gate: Literal["each", "end"] = "each"


class Plan(Terms):
    subtasks: Annotated[list[Subtask], Field(min_length=1, max_length=MAX_SUBTASKS)]
