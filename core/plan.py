"""A plan: what "done" means, and the subtasks that get there. `plan_format` checks those that are written."""

from dataclasses import dataclass, field, fields
from typing import Literal

from core.codec import STORED_AS


@dataclass(frozen=True)
class Absent:
    """A search that must find nothing."""

    absent: str
    within: list[str] = field(default_factory=list, metadata={STORED_AS: "in"})
    excluding: list[str] = field(default_factory=list, metadata={STORED_AS: "except"})


Check = str | Absent  # a string is a shell command


def describe(check: Check) -> str:
    if isinstance(check, str):
        return check
    within = f" in {', '.join(check.within)}" if check.within else ""
    excluding = f" except {', '.join(check.excluding)}" if check.excluding else ""
    return f"absent: {check.absent}{within}{excluding}"


@dataclass(frozen=True)
class TestChange:
    tests: str
    reason: str


@dataclass(frozen=True)
class Each:
    """A fan-out: the files that become batches."""

    glob: list[str]
    contains: str | None = None
    exclude: list[str] = field(default_factory=list)
    batch: int | None = None


@dataclass(frozen=True)
class Subtask:
    id: str
    instruction: str
    title: str | None = None
    files: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    verify: list[Check] = field(default_factory=list)
    run: str | None = None
    each: Each | None = None
    model: str | None = None


@dataclass(frozen=True)
class Terms:
    """What "done" means. Frozen once the plan is approved."""

    goal: str = ""
    verify: list[Check] = field(default_factory=list)
    done: list[Check] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    test_changes: list[TestChange] = field(default_factory=list)
    known_failures: list[str] = field(default_factory=list)
    gate: Literal["each", "end"] = "each"


@dataclass(frozen=True)
class Plan(Terms):
    subtasks: list[Subtask] = field(default_factory=list)

    @property
    def terms(self) -> Terms:
        return Terms(**{each.name: getattr(self, each.name) for each in fields(Terms)})
