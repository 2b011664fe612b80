"""Steady files: those that stay where they are and keep their definitions.

Nothing moves into or out of one, so a large change can read them a few at a time and let their syntax trees go.
"""

import re
from collections.abc import Iterable, Iterator

from agents.languages.registry import is_outlined, language_of
from agents.verifier.account.matching import Matching
from agents.verifier.account.names import Side
from agents.verifier.account.units import File

# Characters of source. Both sides' trees and units take some two hundred times as much memory.
MOST_AT_ONCE = 100_000


def likely_steady(old: Side, new: Side, paths: Iterable[str]) -> list[str]:
    """A guess from the text alone. Empty for a change that is small enough to be read at once."""
    likely = []
    size = 0
    for path in paths:
        before, after = (old.text(path), new.text(path)) if is_outlined(path) else (None, None)
        if before and after and _headings(path, before) == _headings(path, after):
            likely.append(path)
            size += len(after)
        old.forget([path])
        new.forget([path])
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


def pair_if_steady(matching: Matching, path: str) -> File | None:
    """The new version, if each of its definitions has a namesake in the old one, and the reverse."""
    old, new = matching.old.file(path), matching.new.file(path)
    if old is None or new is None or len(old.units) != len(new.units):
        return None
    matching.pair(old.module, new.module)
    for unit in old.units:
        other = matching.pairs.get(unit)
        if other is None or (other.names, other.qualified) != (unit.names, unit.qualified):
            return None
    return new


def _headings(path: str, text: str) -> list[str]:
    language = language_of(path)
    keywords = "|".join(map(re.escape, language.keywords if language else ()))
    return sorted(re.findall(rf"(?:{keywords}) [\w$]+", text))
