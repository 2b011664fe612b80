"""What is done to a change before it is judged: by-products are dropped, it is formatted, and lock files follow."""

from collections.abc import Callable
from dataclasses import dataclass

from core.listing import in_a_row
from core.shell import with_files
from core.steps import Checked
from core.work import Work
from sandbox.api import Command, Outcome, Project, Sandbox
from sandbox.locking.relock import relock
from supervisor.config import RepositorySettings
from supervisor.engine.verification import Verification
from supervisor.engine.work.by_products import without_by_products
from supervisor.git.store import Store
from supervisor.journal.state import SubtaskState

_SHOWN_NAMES = 20


@dataclass(frozen=True)
class FinishedTree:
    tree: str
    left_out: str  # a sentence that names the by-products, if there were any
    notes: list[str]


@dataclass(frozen=True)
class Finishing:
    store: Store
    sandbox: Sandbox
    project: Project
    verification: Verification
    settings: RepositorySettings
    redact: Callable[[str], str]

    async def finish(self, subtask: SubtaskState, work: Work, files: list[str]) -> FinishedTree:
        base = self.store.tree_of(work.base)
        # A codemod that was given no files is there to make whatever it makes.
        wanted = files or (["."] if work.made_by == "codemod" else [])
        tidied = without_by_products(self.store, base, work.tree, wanted, work.created)
        left_out = (
            f"Left out as by-products: {in_a_row(tidied.left_out, _SHOWN_NAMES)}" if tidied.left_out else ""
        )
        tree, complaints = await self._formatted(subtask, base, tidied.tree)
        tree = await self._relocked(subtask, base, tree)
        return FinishedTree(tree, left_out, [*filter(None, [left_out]), *complaints])

    async def _relocked(self, subtask: SubtaskState, base: str, tree: str) -> str:
        """A lock file that cannot be brought up to date is left as it is, for the verifier to refuse."""
        project = self.project
        # A repair may be about a lock file that earlier subtasks have left stale.
        since = self.store.tree_of(project.base) if subtask.mends else base
        result = await relock(self.sandbox, self.store, project, since, tree)
        for script, outcome in result.ran:
            self._record("lock", subtask, script, tree, outcome)
        return result.tree

    def _record(self, purpose: str, subtask: SubtaskState, script: str, tree: str, outcome: Outcome) -> str:
        output, exit_code = self.redact(outcome.stdout + outcome.stderr), outcome.exit_code
        step = Checked(script, tree, not exit_code, output, exit_code, outcome.seconds, node=outcome.node)
        self.verification.log(purpose, [subtask])(step)
        return output

    async def _formatted(self, subtask: SubtaskState, base: str, tree: str) -> tuple[str, list[str]]:
        paths = [change.path for change in self.store.changes(base, tree) if change.new]
        if not self.settings.format or not paths:
            return tree, []
        session, script = self.sandbox.session(), with_files(self.settings.format, paths)
        try:
            outcome = await session.run(
                tree, Command(script, capture=True, keep_bytes=20_000, services=False)
            )
        finally:
            await session.close()
        output, exit_code = self._record("format", subtask, script, tree, outcome), outcome.exit_code
        own = set(paths)
        edits = {c.path: c.new for c in self.store.changes(tree, outcome.tree) if c.path in own and c.new}
        complaints = [f"The formatter exited {exit_code}: {output.strip()[-200:]}"] if exit_code else []
        return self.store.edit(tree, edits), complaints
