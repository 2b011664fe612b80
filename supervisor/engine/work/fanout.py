"""Turning an `each` subtask into batches, once what it waits for has landed."""

import asyncio
import itertools
from dataclasses import dataclass, replace

from agents.codemap.codemap import CodeMap
from agents.codemap.sites import site_patterns
from core.globs import Globs
from core.search import PatternTooSlow
from supervisor.git.store import Store
from supervisor.journal.events import FannedOut, Finished, SubtaskFailed
from supervisor.journal.state import Planned, SubtaskState
from supervisor.journal.writer import Journal
from supervisor.plans.scope import Scope

MOST_TRIAL_BATCHES = 8


@dataclass(frozen=True)
class FanOuts:
    journal: Journal
    store: Store
    denied: Globs
    codemap: CodeMap
    jobs: int

    async def expand(self, parent: SubtaskState) -> None:
        journal, each = self.journal, parent.spec.each
        assert each is not None
        tree = self.store.tree_of(journal.run.tip)
        earlier = [batch for batch in journal.state.batches(parent.id) if batch.status != "dropped"]
        taken = {path for batch in earlier for path in batch.spec.files}
        try:
            matches = await asyncio.to_thread(Scope(self.store, tree, self.denied).matches, each)
        except PatternTooSlow as error:
            journal.append(SubtaskFailed(parent.id, str(error)))
            return
        paths = [path for path in matches if path not in taken]
        if not paths and not earlier:
            journal.append(Finished(parent.id, "unchanged", summary="No file matched."))
            return
        visible = {path: entry for path, entry in self.store.entries(tree).items() if path not in self.denied}
        sites = site_patterns(parent.spec, each)
        groups = await asyncio.to_thread(self.codemap.batches, visible, paths, each.batch, sites, self.jobs)
        # A trial costs time only when the batches would not all have started in the first two rounds anyway.
        needs_trial = len(groups) > 2 * self.jobs and not earlier
        going_first = min(self.jobs, MOST_TRIAL_BATCHES) if needs_trial else len(groups)
        journal.append(FannedOut(parent.id, self._batches(parent, groups, going_first)))

    def _batches(self, parent: SubtaskState, groups: list[list[str]], going_first: int) -> list[Planned]:
        subtasks = self.journal.state.subtasks
        numbers = (number for number in itertools.count(1) if f"{parent.id}-{number}" not in subtasks)
        return [
            Planned(
                spec=replace(parent.spec, id=f"{parent.id}-{number}", files=files, each=None),
                position=[*parent.position, number],
                after=parent.after,
                parent=parent.id,
                approved=parent.approved,
                awaits_trial=index >= going_first,
            )
            for index, (files, number) in enumerate(zip(groups, numbers, strict=False))
        ]
