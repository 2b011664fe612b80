"""What a coder is given, at the start and after each try."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Carried:
    """An earlier commit of this subtask, replayed on today's tip."""

    commit: str
    tree: str
    conflicts: str
    summary: str
    facts: Sequence[str]


@dataclass(frozen=True)
class CoderBrief:
    id: str
    goal: str
    instruction: str
    base: str  # commit
    tree: str
    files: Sequence[str]
    checks: Sequence[str]
    focus: Sequence[str]  # regular expressions for the regions that matter in a large file
    sites: Sequence[str] = ()  # those of `focus` that match the lines which must change
    # Patterns for the names in a report of a fault, whose cause may lie in any file.
    leads: Sequence[str] = ()
    conventions: str = ""
    test_changes: Sequence[str] = ()
    neighbours: Sequence[str] = ()
    facts: Sequence[str] = ()
    example: str = ""
    refactor: str = ""  # for a mend of behaviour: the patch of its files since the run's start
    hint: str = ""
    last_failure: str = ""
    codemod: str = ""
    codemod_approved: bool = False
    carried: Carried | None = None


@dataclass(frozen=True)
class Review:
    accepted: bool
    text: str
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    base: str = ""  # with `tree`, set when the work was moved onto a newer tip
    tree: str = ""
