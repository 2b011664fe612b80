"""Pairs each definition of the changed files with its earlier version, by name, also across files."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from agents.languages.protocol import Definition
from agents.languages.source import Source
from agents.verifier.snapshots import Edit, Sides


@dataclass(frozen=True)
class Earlier:
    edit: Edit
    source: Source
    definition: Definition


class EarlierVersions:
    def __init__(self, sides: Sides) -> None:
        self._sides = sides

    def of(self, edit: Edit, definition: Definition) -> list[Earlier]:
        """Its namesakes in the file's old version, or else those that left another file."""
        name = definition.qualified
        own = self._named(edit, name)
        return own or [
            earlier for home in self._departures.get(name, []) for earlier in self._named(home, name)
        ]

    def _named(self, edit: Edit, name: str) -> list[Earlier]:
        source = self._sides.old.source(edit.old)
        if source is None:
            return []
        return [Earlier(edit, source, found) for found in source.by_name.get(name, [])]

    @cached_property
    def _departures(self) -> dict[str, list[Edit]]:
        left = defaultdict(list)
        for edit in self._sides.edits:
            if self._sides.keeps_definitions(edit):
                continue
            for name in _names(self._sides.old.source(edit.old)) - _names(self._sides.new.source(edit.new)):
                left[name].append(edit)
        return left


def _names(source: Source | None) -> set[str]:
    return set(source.by_name) if source else set()
