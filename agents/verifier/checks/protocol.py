"""What a built-in check is, and what it is given."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from agents.guard.secrets import Redactor
from agents.verifier.brief import CheckBrief, Stage
from agents.verifier.change import TreeChange
from agents.verifier.commands import Commands
from core.baseline import Baseline, Selection
from core.globs import Globs
from core.results import CheckRun
from core.steps import Record
from core.trees import Trees
from core.verdict import Finding
from sandbox.api import Project, Sandbox

EVERY_STAGE: tuple[Stage, ...] = ("draft", "subtask", "landing", "final")


@dataclass(frozen=True)
class Case:
    """One tree under judgement."""

    brief: CheckBrief
    change: TreeChange  # from the tree that it was made on
    whole: TreeChange  # from the run's base
    baseline: Baseline | None
    project: Project
    sandbox: Sandbox
    commands: Commands
    redactor: Redactor
    record: Record
    # Each of the brief's commands with its run. For a rule that `needs_runs`; it returns once all have passed.
    runs: Callable[[], Awaitable[Mapping[str, CheckRun]]]

    def selection_of(self, script: str) -> Selection | None:
        """The tests that a command was asked to run, or None for all of them."""
        return self.commands.job(self.brief.tree, script, self.baseline, self.brief.selection).selection

    @property
    def trees(self) -> Trees:
        return self.change.trees

    @property
    def denied(self) -> Globs:
        return self.project.denied


class Rule(Protocol):
    """One built-in check. A verifier makes each once, so it may keep what it has worked out."""

    @property
    def title(self) -> str:
        """What holds when it finds nothing, as the transcript shows it."""

    @property
    def stages(self) -> tuple[Stage, ...]: ...

    @property
    def needs_runs(self) -> bool:
        """False: it goes before the commands, and a refusal spares them. True: it starts beside them."""

    async def find(self, case: Case) -> Iterable[Finding]:
        """It runs on the event loop, so anything slow belongs in a thread."""
