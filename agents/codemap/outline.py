"""A file's definitions and imports with their lines, parsed once for each blob."""

import contextlib
import os
import re
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from agents.languages.files import extension
from agents.languages.nodes import first_line, last_line
from agents.languages.registry import is_outlined
from agents.languages.source import parse
from core.text import as_text
from core.trees import Entry, Trees

_FORMAT = 2  # of the cache; it goes up when outlines of the same file would differ


class Item(NamedTuple):
    """A definition without its syntax tree, so that it can be stored."""

    kind: str
    name: str
    line: int  # where the name stands
    start: int  # takes in the decorators and comments above, so that the range can be moved whole
    end: int
    depth: int

    def __str__(self) -> str:
        lines = f"{self.start}-{self.end}" if self.end > self.start else self.start
        return f"{self.kind} {self.name} {lines}".lstrip()


class Outline(NamedTuple):
    definitions: tuple[Item, ...] = ()
    imports: tuple[tuple[int, int], ...] = ()


class Outlines:
    def __init__(self, trees: Trees, folder: Path) -> None:
        self._trees = trees
        self._folder = folder
        self._stored = TypeAdapter(Outline)
        self._remembered = lru_cache(maxsize=2_000)(self._load)

    def of(self, path: str, entry: Entry) -> Outline:
        """Empty for a file in no known language."""
        return self._remembered(entry.blob, extension(path)) if is_outlined(path) else Outline()

    def _load(self, blob: str, suffix: str) -> Outline:
        file = self._folder / f"{blob}.{suffix}.{_FORMAT}.json"
        with contextlib.suppress(OSError, ValueError):
            return self._stored.validate_json(file.read_bytes())
        outline = _outline(f"file.{suffix}", as_text(self._trees.blob(blob)))
        # A cache that cannot be written costs only time. The rename shows other processes whole files.
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
                draft.write(self._stored.dump_json(outline))
            os.replace(draft.name, file)
        return outline


def lines_naming(path: str, text: str, name: str) -> set[int] | None:
    """The lines where `name` is code, not part of a string or a comment. None if the text is not parsed."""
    source = parse(path, text)
    if source is None:
        return None
    nodes = source.root.find_all(regex=f"^{re.escape(name)}$")
    return {first_line(node) for node in nodes if node.kind().endswith("identifier")}


def _outline(path: str, text: str) -> Outline:
    source = parse(path, text)
    if source is None:
        return Outline()
    items = [
        Item(found.kind, found.name[:80], found.line, found.start, found.end, found.depth)
        for found in source.definitions
    ]
    imports = [(first_line(node), last_line(node)) for node in source.import_statements]
    return Outline(tuple(items), tuple(imports))
