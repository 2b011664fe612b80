"""What the verifier is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from core.plan import Check, TestChange

# Each stage does all that those before it do.
#   draft: the checks, and changed files parse. The change may be half of one that is only green when whole.
#   subtask: no Python file gains an undefined name.
#   landing: the tests are compared with the baseline's, across the whole change.
#   final: the old names of moved files are gone, and public names that vanished are reported.
Stage = Literal["draft", "subtask", "landing", "final"]


@dataclass(frozen=True)
class CheckBrief:
    stage: Stage
    tree: str
    since: str  # the tree that the change under judgement was made on
    checks: Sequence[Check]
    files: Sequence[str] = ()  # what `{files}` and an `absent` with no `in` mean; empty: the whole tree
    test_changes: Sequence[TestChange] = ()


@dataclass(frozen=True)
class Finding:
    key: str  # the same finding has the same key on any tree: no times, counts or line numbers
    text: str


@dataclass(frozen=True)
class Tally:
    command: str
    exit_code: int
    seconds: float
    counts: dict[str, int] | None  # passed, failed, skipped, xfailed; None when there is only an exit code


@dataclass(frozen=True)
class Verdict:
    failures: list[str] = field(default_factory=list)  # stable keys: one per failing test, check or file
    output: str = ""  # why it failed, with the commands' own output, unsummarised
    holds: list[Finding] = field(default_factory=list)  # passes only if a person accepts these
    notes: list[str] = field(default_factory=list)  # for the report: red or flaky tests, vanished names
    test_changes: list[str] = field(default_factory=list)  # for the report: every change to the tests
    tallies: list[Tally] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.failures
