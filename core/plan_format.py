"""A plan as it is written: in a TOML file, in a request, or in the planner's `submit_plan` call."""

from typing import Annotated, Any, Literal

import regex
from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag

from core.codec import decode
from core.plan import Absent, Check, Plan
from core.validation import ONE_OR_MANY, GlobList, Pattern, Strict, Text, TextList, meaningful

MAX_SUBTASKS = 5_000
MAX_INSTRUCTION_CHARS = 100_000


def _names_a_subtask(name: str) -> str:
    if not regex.fullmatch(r"\w[\w.-]{0,79}", name):
        raise ValueError(f"{name!r} must be at most 80 letters, digits, dots, dashes and underscores")
    return name


def _not_a_flag(number: Any) -> Any:
    if isinstance(number, bool):
        raise ValueError("must be a whole number")
    return number


class WrittenAbsent(Strict):
    absent: Pattern
    within: GlobList = Field(default=[], alias="in")
    excluding: GlobList = Field(default=[], alias="except")


def _kind_of_check(value: Any) -> str:
    return "shell" if isinstance(value, str) else "search"


WrittenCheck = Annotated[
    Annotated[Text, Tag("shell")] | Annotated[WrittenAbsent, Tag("search")], Discriminator(_kind_of_check)
]
CheckList = Annotated[list[WrittenCheck], ONE_OR_MANY]


def checks_of(written: CheckList) -> list[Check]:
    return [check if isinstance(check, str) else decode(Absent, check.model_dump()) for check in written]


class WrittenTestChange(Strict):
    tests: Text
    reason: Text


class WrittenEach(Strict):
    glob: Annotated[GlobList, Field(min_length=1)]
    contains: Pattern | None = None
    exclude: GlobList = []
    batch: Annotated[int, Field(ge=1), BeforeValidator(_not_a_flag)] | None = None


class WrittenSubtask(Strict):
    id: Annotated[str, AfterValidator(_names_a_subtask)]
    instruction: Annotated[str, Field(max_length=MAX_INSTRUCTION_CHARS), AfterValidator(meaningful)]
    title: Text | None = None
    files: GlobList = []
    after: TextList = []
    verify: CheckList = []
    run: Text | None = None
    each: WrittenEach | None = None
    model: Text | None = None


class WrittenTerms(Strict):
    goal: str = ""
    verify: CheckList = []
    done: CheckList = []
    unchecked: TextList = []
    test_changes: Annotated[list[WrittenTestChange], ONE_OR_MANY] = []
    known_failures: TextList = []
    gate: Literal["each", "end"] = "each"


class WrittenPlan(WrittenTerms):
    subtasks: Annotated[list[WrittenSubtask], Field(min_length=1, max_length=MAX_SUBTASKS)]

    def as_plan(self) -> Plan:
        return decode(Plan, self.model_dump())
