"""What the verifier answers."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from core.listing import capped, first_line

# A note is only shown. A hold passes if a person accepts it. Nobody can waive a refusal.
Severity = Literal["note", "hold", "refuse"]
# The kind of the notes that make up a report's list of changes to tests.
TEST_CHANGE = "test change"

_SHOWN_UNDER_A_HEADING = 50


@dataclass(frozen=True)
class Finding:
    kind: str
    place: str  # a path, a test or a command. The same on any tree: no times, counts or line numbers
    severity: Severity
    text: str  # what was found, in words that stand on their own or under `heading`
    heading: str = ""  # findings that share one are listed under it, so advice is given once
    witness: str = ""  # the output that shows it. One that several findings share goes on the first
    paths: tuple[str, ...] = ()  # of a hold: an approval covers the change to these files, and no other
    subtask: str = ""  # of a hold: who caused it, where the check knows better than the files tell
    weakens: bool = False  # of a note: "done" proves less for it, so every summary shows it
    mendable: bool = False  # of a note: its coder is told once, and nobody is asked if it stays

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.place}"


@dataclass(frozen=True)
class Hold:
    """A finding that waits for a person, bound to who caused it and to the content that it is about."""

    finding: Finding
    subtask: str
    digest: str


@dataclass(frozen=True)
class Tally:
    command: str
    exit_code: int
    seconds: float
    counts: dict[str, int] | None  # passed, failed, skipped, xfailed; None when there is only an exit code

    @property
    def outcome(self) -> str:
        if self.counts is None:
            return f"exit {self.exit_code}"
        return (
            ", ".join(f"{count:,} {status}" for status, count in self.counts.items() if count) or "no tests"
        )

    def as_text(self) -> str:
        return f"`{first_line(self.command)}`: {self.outcome} in {self.seconds:.1f} s"


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding] = field(default_factory=list)
    tallies: list[Tally] = field(default_factory=list)
    failed_checks: list[str] = field(default_factory=list)  # those of the plan, as `describe` gives them

    @property
    def refusals(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "refuse"]

    @property
    def holds(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "hold"]

    @property
    def passed(self) -> bool:
        return not self.refusals

    @property
    def failures(self) -> list[str]:
        """A key for each failing test, check or file, to tell one outcome from another."""
        return list(dict.fromkeys(finding.key for finding in self.refusals))

    @property
    def output(self) -> str:
        """Why it failed, with the commands' own output, unsummarised."""
        return in_words(self.refusals)

    @property
    def notes(self) -> list[str]:
        return [f.text for f in self.findings if f.severity == "note" and f.kind != TEST_CHANGE]

    @property
    def test_changes(self) -> list[str]:
        return [finding.text for finding in self.findings if finding.kind == TEST_CHANGE]


def in_words(findings: list[Finding]) -> str:
    """Each heading with its findings, and then their witnesses."""
    groups: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.heading or finding.text].append(finding)
    paragraphs = []
    for heading, group in groups.items():
        lines = capped(dict.fromkeys(f.text for f in group if f.heading), _SHOWN_UNDER_A_HEADING)
        paragraphs.append("\n  ".join([heading, *lines]))
        paragraphs += dict.fromkeys(finding.witness for finding in group if finding.witness)
    return "\n\n".join(paragraphs)


def digest_of(finding: Finding, versions: list[tuple[str, str]]) -> str:
    """`versions` has the mode and blob of each of the finding's paths before and after, or "" where there is none."""
    content = sorted(zip(finding.paths, versions, strict=True))
    # Not the kind or the wording, which a later version may change.
    return hashlib.sha256(ascii([finding.place, content or finding.text]).encode()).hexdigest()[:16]
