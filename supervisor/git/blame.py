"""Finding which of a file's successive versions added or removed a line."""

from collections.abc import Sequence
from functools import lru_cache

import pygit2

from supervisor.git.trees import GitTrees

# Where a run of changed lines starts and how long it is: before, and then after.
_Block = tuple[int, int, int, int]


class Blame:
    """Versions are blob ids, oldest first, with None where the file is absent."""

    def __init__(self, trees: GitTrees) -> None:
        self._trees = trees
        self._blocks = lru_cache(1024)(self._compare)

    def added_by(self, versions: Sequence[str | None], line: int) -> tuple[int, int] | None:
        """The version that brought the last one's `line`, and the line's number there."""
        for index in range(len(versions) - 1, 0, -1):
            earlier = self._carry(versions[index], versions[index - 1], line)
            if earlier is None:
                return index, line
            line = earlier
        return None

    def removed_by(self, versions: Sequence[str | None], line: int) -> tuple[int, int] | None:
        """The version that lost the first one's `line`, and the line's number just before."""
        for index in range(1, len(versions)):
            later = self._carry(versions[index - 1], versions[index], line)
            if later is None:
                return index, line
            line = later
        return None

    def _carry(self, source: str | None, target: str | None, line: int) -> int | None:
        if source == target:
            return line
        if source is None or target is None:
            return None
        shift = 0
        for start, length, _, new_length in self._blocks(source, target):
            # Git numbers an insertion by the line before it.
            if start + (length == 0) > line:
                break
            if line < start + length:
                return None
            shift += new_length - length
        return line + shift

    def _compare(self, source: str, target: str) -> list[_Block]:
        patch = pygit2.Patch.create_from(self._trees.blob(source), self._trees.blob(target), context_lines=0)
        return [(hunk.old_start, hunk.old_lines, hunk.new_start, hunk.new_lines) for hunk in patch.hunks]
