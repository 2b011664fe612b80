"""The code map's one entry point. `files` is always the visible files of a tree."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from agents.codemap.batches import batches
from agents.codemap.excerpt import SMALL_FILE_CHARS, excerpt, sites_only
from agents.codemap.outline import Outlines
from agents.codemap.overview import overview
from agents.codemap.references import references
from agents.codemap.survey import Survey
from core.text import as_text
from core.trees import SUBMODULE, SYMLINK, Entry, Trees


class CodeMap:
    def __init__(self, trees: Trees, cache: Path) -> None:
        self._trees = trees
        self._outlines = Outlines(trees, cache)

    def overview(self, files: Mapping[str, Entry], goal: str, tokens: int = 3000) -> str:
        """The layout, the files that matter most to the goal, and where the names in the goal occur."""
        return overview(Survey(self._trees, files, goal), self._outlines, tokens)

    def references(self, files: Mapping[str, Entry], name: str) -> str:
        return references(self._trees, self._outlines, files, name)

    def batches(
        self,
        files: Mapping[str, Entry],
        paths: Sequence[str],
        size: int | None,
        sites: Sequence[str] = (),
        jobs: int = 1,
    ) -> list[list[str]]:
        """With a size, the fewest batches of at most that many files. Without, what suits one model call.

        No batch spans two owners or two packages. `sites` are patterns for the lines that must change.
        """
        return batches(self._trees, files, paths, size, sites, jobs)

    def sites(
        self, path: str, entry: Entry, sites: Sequence[str], focus: Sequence[str], max_chars: int
    ) -> str | None:
        """The imports, each definition that matches, and an outline. None if the file serves better."""
        text = as_text(self._trees.blob(entry.blob))
        if not sites or len(text) <= SMALL_FILE_CHARS:
            return None
        return sites_only(text, self._outlines.of(path, entry), sites, focus, max_chars)

    def excerpt(self, path: str, entry: Entry, focus: Sequence[str], max_chars: int) -> str:
        """The whole file if it fits. Otherwise its imports, what matches `focus`, and an outline."""
        if entry.mode == SUBMODULE:
            return "[submodule]"
        text = as_text(self._trees.blob(entry.blob))
        if entry.mode == SYMLINK:
            return f"[symbolic link to {text}]"
        if len(text) <= max_chars:
            return text
        return excerpt(text, self._outlines.of(path, entry), focus, max(max_chars, 0))
