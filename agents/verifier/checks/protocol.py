"""What a built-in check is, and what it is given."""

import asyncio
from collections.abc import Awaitable, Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ParamSpec, Protocol, TypeVar

from agents.guard.secrets import Redactor
from agents.verifier.brief import CheckBrief, Stage
from agents.verifier.change import TreeChange
from agents.verifier.commands import Commands
from agents.verifier.snapshots import Sides
from core.baseline import Baseline, Selection
from core.globs import Globs
from core.results import CheckRun
from core.steps import Record
from core.trees import Change, Trees, content_of
from core.verdict import Finding
from sandbox.api import Project, Sandbox

EVERY_STAGE: tuple[Stage, ...] = ("draft", "subtask", "landing", "final")
_SMALL_CHANGE_FILES, _SMALL_CHANGE_BYTES = 20, 50_000

P = ParamSpec("P")
T = TypeVar("T")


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
    cleared: Container[Change]  # files as they were in subtasks against which no check had anything
    # Each of the brief's commands with its run. For a rule that `needs_runs`; it returns once all have passed.
    runs: Callable[[], Awaitable[Mapping[str, CheckRun]]]

    def selection_of(self, script: str) -> Selection | None:
        """The tests that a command was asked to run, or None for all of them."""
        return self.commands.job(self.brief.tree, script, self.baseline, self.brief.selection).selection

    async def compute(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """For work that grows with the change. A small one is done on the spot, while its files are still parsed."""
        if self._is_small:
            return work(*args, **kwargs)
        return await asyncio.to_thread(work, *args, **kwargs)

    @cached_property
    def _is_small(self) -> bool:
        if self.brief.stage == "final" or len(self.change.files) > _SMALL_CHANGE_FILES:
            return False
        entries = [entry for file in self.change.files for entry in (file.old, file.new)]
        return sum(len(content_of(self.trees, entry) or b"") for entry in entries) <= _SMALL_CHANGE_BYTES

    @cached_property
    def sides(self) -> Sides:
        """Under `gate = "end"` some checks wait for the final gate, so that one looks at the whole result."""
        return Sides(self.whole if self.brief.stage == "final" else self.change, self.denied, self.cleared)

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
        """It runs on the event loop, so anything slow belongs in `case.compute` or a thread."""
