"""The two sides of a change as text and syntax trees, for the checks that read source."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property, lru_cache

from agents.languages.abridging import Abridged, abridge
from agents.languages.files import Files, extension
from agents.languages.protocol import Language
from agents.languages.registry import FAMILIES, is_outlined, language_of
from agents.languages.source import LARGEST_PARSED, Source, parse
from agents.languages.top_level import top_level
from agents.verifier.change import TreeChange, is_file
from agents.verifier.summary import Summary, summarise
from core.globs import Globs
from core.text import as_text, is_binary
from core.trees import Change, Trees

_LARGEST_KEPT = 50_000  # bytes; the syntax trees of larger files take too much memory to keep many


class Snapshot:
    """One tree. A path that is absent, denied, a link or binary has no content."""

    def __init__(self, trees: Trees, tree: str, denied: Globs) -> None:
        self.trees = trees
        self.tree = tree
        self._denied = denied

    @cached_property
    def files(self) -> Files:
        return Files(self.trees.entries(self.tree), self.content)

    def blob(self, path: str | None) -> str | None:
        entry = self.trees.entry(self.tree, path) if path and path not in self._denied else None
        return entry.blob if entry and is_file(entry) else None

    def content(self, path: str | None) -> bytes:
        blob = self.blob(path)
        return self.trees.blob(blob) if blob else b""

    def text(self, path: str | None) -> str:
        """Empty also for a file that is too large to parse."""
        content = self.content(path)
        return "" if len(content) > LARGEST_PARSED or is_binary(content) else as_text(content)

    def source(self, path: str | None) -> Source | None:
        """None unless it is there, small enough, and in a language whose definitions can be read."""
        blob = self.blob(path) if path and is_outlined(path) else None
        if path is None or blob is None:
            return None
        return _source(self.trees, blob, extension(path))

    def summary(self, path: str | None) -> Summary | None:
        """None where `source` is. Each version of a file is parsed for it only once in a run."""
        blob = self.blob(path) if path and is_outlined(path) else None
        if path is None or blob is None:
            return None
        return _summary(self.trees, blob, extension(path))


@dataclass(frozen=True, slots=True)
class Edit:
    """One file's paths before and after. They differ for a move, and one is None if it is new or deleted."""

    old: str | None
    new: str | None


class Sides:
    def __init__(self, change: TreeChange, denied: Globs, cleared: Container[Change] = ()) -> None:
        self.change, self._cleared = change, cleared
        self.old = Snapshot(change.trees, change.old, denied)
        self.new = Snapshot(change.trees, change.new, denied)
        self._summaries: dict[Edit, tuple[Summary | None, Summary | None]] = {}

    @cached_property
    def edits(self) -> list[Edit]:
        edits = []
        for file in self.change.files:
            if file.path not in self.change.moves:
                old = file.path if file.old else self.change.origins.get(file.path)
                edits.append(Edit(old, file.path if file.new else None))
        return edits

    @cached_property
    def unchecked_edits(self) -> list[Edit]:
        """Less those that were cleared just as they are, and that no code can have moved into or out of."""
        seen = {file.path for file in self.change.files if file in self._cleared}
        return [edit for edit in self.edits if edit.new not in seen or not self.keeps_definitions(edit)]

    def summaries(self, edit: Edit) -> tuple[Summary | None, Summary | None]:
        """Old and new. They are for comparing, since both may lack definitions that the edit left alone."""
        if edit not in self._summaries:
            self._summaries[edit] = self._summarise(edit)
        return self._summaries[edit]

    def _summarise(self, edit: Edit) -> tuple[Summary | None, Summary | None]:
        old, new = self.old.blob(edit.old), self.new.blob(edit.new)
        if old and new and edit.new and edit.old == edit.new and is_outlined(edit.new):
            return _summaries(self.change.trees, old, new, extension(edit.new))
        return self.old.summary(edit.old), self.new.summary(edit.new)

    def keeps_definitions(self, edit: Edit) -> bool:
        """Whether the file stays where it is, and defines the same names as before."""
        if edit.old != edit.new:
            return False
        old, new = self.summaries(edit)
        return old is not None and new is not None and old.definitions == new.definitions

    def keeps_interface(self, edit: Edit) -> bool:
        """Whether it also imports and offers the same, so that only the inside of its code has changed."""
        if not self.keeps_definitions(edit):
            return False
        old, new = self.summaries(edit)
        return old is not None and new is not None and old.interface == new.interface

    @cached_property
    def languages(self) -> list[Language]:
        """One for each family in which a file changed."""
        changed = [language_of(file.path) for file in self.change.files]
        families = {language.family for language in changed if language}
        return [language for family, language in FAMILIES.items() if family in families]


def _source(trees: Trees, blob: str, ending: str) -> Source | None:
    size = len(trees.blob(blob))
    if size > LARGEST_PARSED:
        return None
    parsed = _small_source if size <= _LARGEST_KEPT else _large_source
    return parsed(trees, blob, ending)


def _parsed(trees: Trees, blob: str, ending: str) -> Source | None:
    return parse(f"file.{ending}", as_text(trees.blob(blob)))


_small_source = lru_cache(maxsize=64)(_parsed)
_large_source = lru_cache(maxsize=4)(_parsed)


@lru_cache(maxsize=100_000)
def _summary(trees: Trees, blob: str, ending: str) -> Summary | None:
    source = _source(trees, blob, ending)
    return summarise(source) if source else None


@lru_cache(maxsize=100_000)
def _summaries(trees: Trees, old: str, new: str, ending: str) -> tuple[Summary | None, Summary | None]:
    versions = abridged(trees, old, new, ending)
    if versions is None:
        return _summary(trees, old, ending), _summary(trees, new, ending)
    before, after = versions
    was, now = summarise(before.source, before.left_out), summarise(after.source, after.left_out)
    return was, was if now == was else now  # Most are alike, and one takes half the memory.


def abridged(trees: Trees, old: str, new: str, ending: str) -> tuple[Abridged, Abridged] | None:
    """Two blobs, less the definitions that they share and that import nothing."""
    size = max(len(trees.blob(old)), len(trees.blob(new)))
    if size > LARGEST_PARSED:
        return None
    cut = _small_abridged if size <= _LARGEST_KEPT else _large_abridged
    return cut(trees, old, new, ending)


def _abridged(trees: Trees, old: str, new: str, ending: str) -> tuple[Abridged, Abridged] | None:
    top = top_level(new, ending, lambda: _source(trees, new, ending))
    if top is None:
        return None
    before, after = as_text(trees.blob(old)), as_text(trees.blob(new))
    return abridge(before, after, top, lambda text: "import" in text or "require" in text)


_small_abridged = lru_cache(maxsize=32)(_abridged)
_large_abridged = lru_cache(maxsize=1)(_abridged)
