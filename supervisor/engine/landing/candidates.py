"""What goes into the merge queue, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass

from agents.verifier.brief import CheckBrief
from core.results import TestId
from core.verdict import Finding, Verdict
from core.work import Work
from supervisor.journal.events import Finished
from supervisor.journal.state import SubtaskState


@dataclass(frozen=True, eq=False)
class Candidate:
    subtask: SubtaskState
    work: Work
    message: str
    finished: Finished  # what the journal will say, once it has a commit
    own_checks: CheckBrief


@dataclass(frozen=True)
class Layer:
    candidate: Candidate
    tree: str  # the tip with this change and all below it in the stack


@dataclass(frozen=True)
class Tested:
    """What came of testing a stack."""

    verdict: Verdict
    partly: bool = False  # only some of the suite was run
    failed: Sequence[TestId] = ()  # empty unless failing tests are all that is wrong
    passing_files: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Landed:
    commit: str | None  # None when the same change was there already


@dataclass(frozen=True)
class _Moved:
    tip: str
    tree: str  # the change, moved onto that tip


@dataclass(frozen=True)
class Conflicted(_Moved):
    text: str


@dataclass(frozen=True)
class Refused(_Moved):
    verdict: Verdict


@dataclass(frozen=True)
class Held(_Moved):
    findings: list[Finding]


HandedBack = Conflicted | Refused | Held
QueueOutcome = Landed | HandedBack
