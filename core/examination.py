"""What the examiner found: the probes that it wrote, and how their output differs between two trees."""

from dataclasses import dataclass, replace
from typing import Literal

DifferenceKind = Literal["regression", "minor", "intended"]
# The kind of the finding that a regression becomes.
REGRESSION = "regression"
# Why nothing was examined, when the person chose so.
TURNED_OFF = "--no-examine was given"


@dataclass(frozen=True)
class ProbeFile:
    path: str
    content: str


@dataclass(frozen=True)
class Probe:
    """A program that prints `label: value` lines. Its files are laid over both trees, and never delivered."""

    files: tuple[ProbeFile, ...]
    command: str

    def as_text(self) -> str:
        files = [f'<file path="{file.path}">\n{file.content.rstrip()}\n</file>' for file in self.files]
        return "\n".join([*files, f"$ {self.command}"])


@dataclass(frozen=True)
class Difference:
    label: str
    old: str
    new: str
    kind: DifferenceKind
    reason: str
    expected: str = ""  # of a regression where the goal asks for a new value: what that should contain

    def as_text(self) -> str:
        return f"{self.label}: was {self.old}, is now {self.new}. {self.reason}".rstrip()


@dataclass(frozen=True)
class KeptProbe:
    """A probe that ran, with the differences that it showed when it was last run."""

    probe: Probe
    differences: tuple[Difference, ...] = ()

    @property
    def regressions(self) -> list[Difference]:
        return [difference for difference in self.differences if difference.kind == "regression"]


@dataclass(frozen=True)
class Covered:
    """A definition, under the path and name that it has in the account."""

    path: str
    name: str
    digest: str  # of its old and new text


@dataclass(frozen=True)
class Part:
    """Definitions that one conversation was about, or that were left out for one reason."""

    name: str  # of its transcript; empty when no model was asked
    covered: tuple[Covered, ...]
    probes: tuple[KeptProbe, ...] = ()
    why_not: str = ""  # why they were not examined, as a clause: "the examiner ran no probe"

    @property
    def examined(self) -> bool:
        return not self.why_not


@dataclass(frozen=True)
class Examination:
    base: str = ""  # a tree, like `tree`
    tree: str = ""
    parts: tuple[Part, ...] = ()
    mended: tuple[Difference, ...] = ()  # regressions that earlier examinations of the run found

    @property
    def probes(self) -> list[KeptProbe]:
        return [kept for part in self.parts for kept in part.probes]

    @property
    def differences(self) -> list[Difference]:
        found = [difference for kept in self.probes for difference in kept.differences]
        return sorted(dict.fromkeys(found), key=lambda difference: difference.kind != "regression")

    @property
    def regressions(self) -> list[Difference]:
        return [difference for difference in self.differences if difference.kind == "regression"]

    @property
    def probed(self) -> set[tuple[str, str]]:
        """The path and name of each definition in a part that was really examined."""
        return {(one.path, one.name) for part in self.parts if part.examined for one in part.covered}

    @property
    def left_out(self) -> dict[str, list[Covered]]:
        """The definitions that were not examined, under the reason."""
        by_reason: dict[str, list[Covered]] = {}
        for part in self.parts:
            if part.covered and not part.examined:
                by_reason.setdefault(part.why_not, []).extend(part.covered)
        return by_reason

    def witnesses(self) -> str:
        """Each regression with the probe that shows it, for whoever is to mend it."""
        sections = []
        for kept in self.probes:
            if kept.regressions:
                lines, reasons = [], set()
                for difference in kept.regressions:
                    told = replace(difference, reason="") if difference.reason in reasons else difference
                    lines.append(f"- {told.as_text()}")
                    reasons.add(difference.reason)
                sections.append("\n".join([*lines, "Shown by this probe:", kept.probe.as_text()]))
        return "\n\n".join(sections)
