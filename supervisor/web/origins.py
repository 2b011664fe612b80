"""Who made an edit: the subtask, and the step of its transcript."""

from dataclasses import dataclass
from functools import cache

from core.steps import ToolRan
from core.trees import SUBMODULE
from supervisor.git.blame import Blame
from supervisor.git.store import Store
from supervisor.journal.reader import Entry, Reader
from supervisor.journal.state import SubtaskState, TaskState
from supervisor.views.review.edits import Edit


@dataclass(frozen=True)
class Origin:
    subtask: str
    step: Entry | None  # None where no step changed the file, as when a formatter did


class Origins:
    def __init__(self, reader: Reader, state: TaskState, store: Store) -> None:
        self._reader, self._state, self._store = reader, state, store
        self._blame = Blame(store)
        self._committed = [(subtask, set(subtask.changed)) for subtask in state.committed()]
        self._steps = cache(self._steps_of)

    def of(self, edit: Edit) -> Origin | None:
        paths = {edit.file.path, edit.file.old_path}
        suspects = [subtask for subtask, changed in self._committed if not changed.isdisjoint(paths)]
        if not suspects:
            return None
        trees = [self._state.run.base, *(subtask.commit or "" for subtask in suspects)]
        number = edit.first_line.number if edit.lines else 0
        index, number = self._find(edit, self._versions(edit, trees), number) or (len(suspects), 0)
        subtask = suspects[index - 1]
        return Origin(subtask.id, self._step(edit, subtask, number))

    def _step(self, edit: Edit, subtask: SubtaskState, number: int) -> Entry | None:
        assert subtask.commit is not None
        steps = self._steps(subtask.id)
        trees = [self._store.parent_of(subtask.commit), *(tree for _, tree in steps), subtask.commit]
        versions = self._versions(edit, trees)
        changing = [index for index in range(1, len(steps) + 1) if versions[index] != versions[index - 1]]
        if not changing:
            return None
        found = self._find(edit, versions, number)
        # A formatter may have rewritten the line since. The last step to change the file is then the nearest.
        index = found[0] if found and found[0] in changing else changing[-1]
        return steps[index - 1][0]

    def _find(self, edit: Edit, versions: list[str | None], number: int) -> tuple[int, int] | None:
        if not number:
            return None
        if edit.added:
            return self._blame.added_by(versions, number)
        return self._blame.removed_by(versions, number)

    def _versions(self, edit: Edit, trees: list[str]) -> list[str | None]:
        file, store = edit.file, self._store
        entries = [store.entry(tree, file.path) or store.entry(tree, file.old_path) for tree in trees]
        return [entry.blob if entry and entry.mode != SUBMODULE else None for entry in entries]

    def _steps_of(self, name: str) -> list[tuple[Entry, str]]:
        """Those that left files behind, in its last attempt that has any: an update replays with none."""
        steps = [
            (entry, entry.event.tree)
            for entry in self._reader.entries_of(self._state.run.id, name, role="coder")
            if isinstance(entry.event, ToolRan) and entry.event.tree
        ]
        return [step for step in steps if step[0].attempt == steps[-1][0].attempt]
