"""What locking has written before, since resolving can take minutes and may not choose the same versions twice."""

import json
import shutil
from collections.abc import Mapping

from core.trees import Entry, Trees
from sandbox.api import Project
from sandbox.digest import digest
from sandbox.workspace import disk

Edits = Mapping[str, Entry | None]


class LockMemory:
    """It is on disk, because a plan is often tried by one process and carried out by another.

    It only saves work: the verifier asks the package manager itself whether a lock file is fresh.
    """

    def __init__(self, project: Project, trees: Trees) -> None:
        self._folder = project.scratch / "locked" / project.base
        self._trees = trees

    def recall(self, question: object) -> Edits | None:
        try:
            kept = json.loads((self._folder / digest(question)).read_bytes())
        except FileNotFoundError:
            return None
        return {path: self._entry(file) for path, file in kept.items()}

    def keep(self, question: object, edits: Edits) -> None:
        kept = {path: self._file(entry) for path, entry in edits.items()}
        self._folder.mkdir(parents=True, exist_ok=True)
        disk.replace(self._folder / digest(question), json.dumps(kept).encode())

    def forget(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _file(self, entry: Entry | None) -> tuple[str, int] | None:
        """The content itself, as git may collect a blob that no commit holds. Latin-1 carries any bytes."""
        if entry is None:
            return None
        return self._trees.blob(entry.blob).decode("latin-1"), entry.mode

    def _entry(self, file: tuple[str, int] | None) -> Entry | None:
        if file is None:
            return None
        content, mode = file
        return Entry(self._trees.store(content.encode("latin-1")), mode)
