"""Collects what the checks find, and turns it into a verdict."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from agents.verifier.text import listed
from core.verdict import Finding, Tally, Verdict


@dataclass
class Findings:
    failures: list[str] = field(default_factory=list)
    output: list[str] = field(default_factory=list)
    holds: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    test_changes: list[str] = field(default_factory=list)
    tallies: list[Tally] = field(default_factory=list)

    def fail(self, key: str, text: str) -> None:
        self.failures.append(key)
        self.output.append(text)

    def fail_each(self, heading: str, lines: Mapping[str, str]) -> None:
        """One failure for each key of `lines`, if there are any."""
        if lines:
            self.failures += lines
            self.output.append(f"{heading}\n  {listed(lines.values(), 50)}")

    def add(self, other: "Findings") -> None:
        self.failures += other.failures
        self.output += other.output
        self.holds |= other.holds
        self.notes += other.notes
        self.test_changes += other.test_changes
        self.tallies += other.tallies

    def verdict(self, redact: Callable[[str], str]) -> Verdict:
        def clean(texts: list[str]) -> list[str]:
            return [redact(text) for text in dict.fromkeys(texts)]

        return Verdict(
            failures=clean(self.failures),
            output="\n\n".join(clean(self.output)),
            holds=[Finding(redact(key), redact(text)) for key, text in self.holds.items()],
            notes=clean(self.notes),
            test_changes=clean(self.test_changes),
            tallies=[Tally(redact(t.command), t.exit_code, t.seconds, t.counts) for t in self.tallies],
        )
