"""A file's definitions and imports with their lines, parsed once for each blob."""

import contextlib
import hashlib
import os
import re
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import TypeAdapter

from agents.codemap.languages import Language, Rule, language_of
from agents.codemap.sources import is_minified
from agents.runtime.tools.editing import as_text
from core.trees import Entry, Trees

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_FORMAT = 1
_LARGEST_PARSED = 2_000_000
_COMMENT_OR_ATTRIBUTE = re.compile(r"\s*(?:#(?![!\w])|//(?!!)|/\*|\*(?!\w)|@)")


class Definition(NamedTuple):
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
    definitions: tuple[Definition, ...] = ()
    imports: tuple[tuple[int, int], ...] = ()


class Outlines:
    def __init__(self, trees: Trees, folder: Path) -> None:
        self._trees = trees
        self._folder = folder
        self._stored = TypeAdapter(Outline)
        self._remembered = lru_cache(maxsize=2_000)(self._load)

    def of(self, path: str, entry: Entry) -> Outline:
        """Empty for a file in no known language."""
        return self._remembered(entry.blob, path[path.rfind(".") :]) if language_of(path) else Outline()

    def _load(self, blob: str, suffix: str) -> Outline:
        language = language_of(f"file{suffix}")
        assert language
        rules = hashlib.sha256(repr((_FORMAT, language)).encode()).hexdigest()[:8]
        file = self._folder / f"{blob}.{rules}.json"
        with contextlib.suppress(OSError, ValueError):
            return self._stored.validate_json(file.read_bytes())
        outline = _outline(as_text(self._trees.blob(blob)), language)
        # A cache that cannot be written costs only time. The rename shows other processes whole files.
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
                draft.write(self._stored.dump_json(outline))
            os.replace(draft.name, file)
        return outline


def lines_naming(text: str, language: Language, name: str) -> set[int] | None:
    """The lines where `name` is code, not part of a string or a comment. None if the text is not parsed."""
    root = _parse(text, language)
    if root is None:
        return None
    nodes = root.find_all(regex=f"^{re.escape(name)}$")
    return {node.range().start.line + 1 for node in nodes if node.kind().endswith("identifier")}


def _parse(text: str, language: Language) -> "SgNode | None":
    if len(text) > _LARGEST_PARSED or is_minified(len(text), text.count("\n")):
        return None
    from ast_grep_py import SgRoot

    return SgRoot(text, language.grammar).root()


def _outline(text: str, language: Language) -> Outline:
    root = _parse(text, language)
    if root is None:
        return Outline()
    lines = text.split("\n")
    rules = [{"kind": kind} for kind in language.definitions] + language.variables
    definitions: dict[int, Definition] = {}
    open_until: list[int] = []
    for whole in _find(root, rules):
        node = whole.field("definition") or whole
        name = node.field("name") or node.field("left") or node.field("type")
        if name is None or name.kind().endswith("_pattern") or name.range().start.index in definitions:
            continue
        while open_until and open_until[-1] <= whole.range().start.index:
            open_until.pop()
        start, end = _span(whole)
        while start > 1 and _COMMENT_OR_ATTRIBUTE.match(lines[start - 2]):
            start -= 1
        kind, at = language.definitions.get(node.kind(), ""), name.range().start
        label = " ".join(name.text().split())[:80]
        definitions[at.index] = Definition(kind, label, at.line + 1, start, end, len(open_until))
        open_until.append(whole.range().end.index)
    return Outline(tuple(definitions.values()), tuple(map(_span, _find(root, language.imports))))


def _find(root: "SgNode", rules: list[Rule]) -> "list[SgNode]":
    config: Any = {"rule": {"any": rules}}
    return root.find_all(config)


def _span(node: "SgNode") -> tuple[int, int]:
    start, end = node.range().start, node.range().end
    return start.line + 1, max(end.line + (end.column > 0), start.line + 1)
