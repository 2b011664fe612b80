"""What the verifier is asked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from agents.verifier.runs import Tracing
from core.baseline import Selection
from core.plan import Check, Subtask, Terms, TestChange

#   draft: a change that may be half of one that is only green when whole, under `gate = "end"`
#   subtask: one subtask's change, alone
#   landing: changes stacked on what has landed
#   final: the whole result
Stage = Literal["draft", "subtask", "landing", "final"]


@dataclass(frozen=True)
class PlannedWork:
    """What became of one subtask."""

    spec: Subtask
    first_planned_as: Subtask | None  # what the run's first plan had under its id
    dropped: bool
    unchanged: bool
    is_awaited: bool = False  # another subtask comes after it
    before: str = ""  # the trees on either side of its commit, if it has one
    after: str = ""
    changed: Sequence[str] = ()


@dataclass(frozen=True)
class CheckBrief:
    stage: Stage
    tree: str
    since: str  # the tree that the change under judgement was made on
    checks: Sequence[Check]
    files: Sequence[str] = ()  # what `{files}` and an `absent` with no `in` mean; empty: the whole tree
    test_changes: Sequence[TestChange] = ()
    # Set when the change is one subtask's: the globs that it was given, which are empty if it may edit anywhere.
    scope: Sequence[str] | None = None
    may_add_tests: bool = False  # in new files outside `scope`: no plan could name them for a mend
    plan_checks: Sequence[Check] = ()  # every check of the plan, also those that do not run at this stage
    # Globs of the files that a person saw named in a plan. Few changes need them, so they are found on demand.
    approved: Callable[[], Sequence[str]] = tuple
    terms: Terms = field(default_factory=Terms)  # at the final gate
    planned: Sequence[PlannedWork] = ()  # at the final gate: every subtask, in the order of their commits
    # How the baseline's commands are run.
    selection: Selection | None = None  # None: every test
    retry: bool = True  # whether a failure that may be a flake gets a second run
    shards: int = 1  # the most to use
    tracing: Tracing = ()
