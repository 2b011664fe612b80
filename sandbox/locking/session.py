"""A session for someone who edits manifests, and leaves the lock files to Oxherd."""

from dataclasses import dataclass, field, replace

from core.trees import Change, Trees
from sandbox.api import Command, Outcome, Project, Sandbox, Session
from sandbox.locking.manifests import MANIFESTS_AND_LOCKS
from sandbox.locking.relock import relock


@dataclass(frozen=True)
class RelockingSession:
    """Commands get the lock files that the change will be judged with, and so share their install.

    Those files stay out of the tree that is handed back, so that undoing an edit to a manifest undoes all of it.
    """

    session: Session
    sandbox: Sandbox
    trees: Trees
    project: Project
    base: str  # the tree that the edits are made on
    _unlockable: list[list[Change]] = field(default_factory=list)

    async def run(self, tree: str, command: Command) -> Outcome:
        locked = await self._locked(tree)
        outcome = await self.session.run(locked, command)
        if locked == tree:
            return outcome
        lent = self.trees.changes(tree, locked)
        untouched = {
            file.path: file.old for file in lent if self.trees.entry(outcome.tree, file.path) == file.new
        }
        return replace(outcome, tree=self.trees.edit(outcome.tree, untouched))

    async def close(self) -> None:
        await self.session.close()

    async def _locked(self, tree: str) -> str:
        edits = [file for file in self.trees.changes(self.base, tree) if file.path in MANIFESTS_AND_LOCKS]
        if not edits or edits in self._unlockable:
            return tree
        result = await relock(self.sandbox, self.trees, self.project, self.base, tree)
        if result.problem:
            self._unlockable.append(edits)
        return result.tree
