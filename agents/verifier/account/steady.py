"""Steady files: those that stay where they are and keep their definitions.

Nothing moves into or out of one, so a large change can read them a few at a time and let their syntax trees go.
It also leaves out their definitions that read as before, where nothing that changed can reach them.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache, partial

from agents.languages.abridging import Abridged, abridge
from agents.languages.files import extension
from agents.languages.meaning import Meaning
from agents.languages.registry import is_outlined, language_of
from agents.languages.top_level import top_level
from agents.languages.uses import words_among
from agents.verifier.account.matching import Matching
from agents.verifier.account.names import Side
from agents.verifier.account.suspects import Suspects
from agents.verifier.account.units import File

# Characters of source. Both sides' trees and units take some two hundred times as much memory.
MOST_AT_ONCE = 100_000


class _AbridgedFile(File):
    """Only its own entries are taken from it. Whatever else asks for the file gets it whole."""

    def __init__(self, side: Side, path: str, abridged: Abridged, meaning: Meaning) -> None:
        super().__init__(path, abridged.source, meaning, side.codec(path))
        self._side, self._gaps, self.left_out = side, abridged.gaps, abridged.left_out

    def whole_for(self, word: str) -> File:
        whole = self._side.file(self.path) if word in self.left_out else None
        return whole or self

    @property
    def layout(self) -> list[tuple[int, str]]:
        """Its definitions and statements in order, each with the number of gaps before it."""
        places = [(unit.offset, unit.qualified) for unit in self.module.members]
        places += [(node.range().start.index, "") for node in self.module.contents.statements]
        return [(bisect_left(self._gaps, offset), name) for offset, name in sorted(places)]


def likely_steady(old: Side, new: Side, paths: Iterable[str]) -> list[str]:
    """A guess from the text alone. Empty for a change that is small enough to be read at once."""
    likely = []
    size = 0
    for path in paths:
        if not is_outlined(path) or path not in old.entries or path not in new.entries:
            continue
        before, after = old.read(path), new.read(path)
        if before and after and _keeps_headings(path, before, after):
            likely.append(path)
            size += len(after)
    return likely if size > MOST_AT_ONCE else []


def in_batches(side: Side, paths: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for path in paths:
        batch.append(path)
        size += len(side.text(path) or "")
        if size > MOST_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def pair_if_steady(matching: Matching, suspects: Suspects, path: str) -> File | None:
    """The new version, if each of its definitions has a namesake in the old one, and the reverse."""
    parsed = cache(partial(matching.new.source, path))  # It keeps the tree, should the whole file be needed.
    top = top_level(matching.new.entries[path].blob, extension(path), parsed)
    old_text, new_text = matching.old.text(path), matching.new.text(path)
    meaning = top.language.meaning if top else None
    if top is None or meaning is None or old_text is None or new_text is None:
        return None
    versions = abridge(old_text, new_text, top, lambda text: bool(words_among(text, suspects.shifted)))
    if versions:
        old = _AbridgedFile(matching.old, path, versions[0], meaning)
        new = _AbridgedFile(matching.new, path, versions[1], meaning)
        is_paired = _is_loaded_alike(old, new) and _pair(matching, old, new)
        if is_paired and not suspects.may_reach(new.left_out, old, new):
            return new
    before, after = matching.old.file(path), matching.new.file(path)
    return after if before and after and _pair(matching, before, after) else None


def _is_loaded_alike(old: _AbridgedFile, new: _AbridgedFile) -> bool:
    """Whether what was left out is evaluated in the same way and at the same point, and hides no imported name."""
    if any(binding.imported.name == "*" for binding in new.module.contents.bindings):
        return False
    if old.settings != new.settings or old.has_lazy_annotations != new.has_lazy_annotations:
        return False
    return old.layout == new.layout


def _pair(matching: Matching, old: File, new: File) -> bool:
    if len(old.units) != len(new.units):
        return False
    matching.pair(old.module, new.module)
    for unit in old.units:
        other = matching.pairs.get(unit)
        if other is None or (other.names, other.qualified) != (unit.names, unit.qualified):
            return False
    return True


def _keeps_headings(path: str, old: str, new: str) -> bool:
    language = language_of(path)
    keywords = "|".join(map(re.escape, language.keywords if language else ()))
    before, after = old.split("\n"), new.split("\n")
    while before and after and before[-1] == after[-1]:
        del before[-1], after[-1]
    was, now = (re.findall(rf"(?:{keywords}) [\w$]+", "\n".join(lines)) for lines in (before, after))
    return sorted(was) == sorted(now)
