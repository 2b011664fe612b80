"""Where a file's outermost definitions stand. Unlike its syntax tree, that is small enough to keep for a run."""

from array import array
from collections.abc import Callable, Iterator

from ast_grep_py import SgNode

from agents.languages.nodes import is_comment, parts
from agents.languages.protocol import Language
from agents.languages.source import Source
from core.recent import Recent

_SCOPES_OF_IMPORTS = ("mod", "namespace")
_ATTRIBUTES = ("attribute_item", "decorator")
_KEPT_BYTES = 16_000_000
_BYTES_PER_FILE = 300


class TopLevel:
    """Each function or type at the top level, with the comments and attributes above it."""

    __slots__ = ("_offsets", "language")

    def __init__(self, source: Source) -> None:
        self.language = source.language
        self._offsets = array("I", list(_offsets(source)))

    def definitions(self, text: str) -> Iterator[tuple[str, int, int]]:
        """The name, start and end of each, given the text that was parsed."""
        offsets = iter(self._offsets)
        for start, end, name_start, name_end in zip(offsets, offsets, offsets, offsets, strict=True):
            yield text[name_start:name_end], start, end

    @property
    def size(self) -> int:
        return _BYTES_PER_FILE + self._offsets.itemsize * len(self._offsets)


_KEPT = Recent[tuple[str, str], TopLevel](_KEPT_BYTES)


def top_level(blob: str, ending: str, parsed: Callable[[], Source | None]) -> TopLevel | None:
    """`parsed` is not called for a file that was seen before, as the account's were when they were handed in."""
    kept = _KEPT.get((blob, ending))
    source = None if kept else parsed()
    if source is None:
        return kept
    found = TopLevel(source)
    return _KEPT.keep((blob, ending), found, found.size)


def leads(node: SgNode) -> bool:
    """Whether it may belong to what follows it."""
    return is_comment(node) or node.kind() in _ATTRIBUTES


def _offsets(source: Source) -> Iterator[int]:
    first = None
    for node in source.root.named_children():
        first = first or node
        if leads(node):
            continue
        name = _name_of(source.language, node)
        if name:
            span, name_span = node.range(), name.range()
            start = span.start if first is node else first.range().start
            if name_span.start.index < name_span.end.index:  # The parser makes up a name that is missing.
                yield from (start.index, span.end.index, name_span.start.index, name_span.end.index)
        first = None


def _name_of(language: Language, node: SgNode) -> SgNode | None:
    while node.kind() in language.wrappers:
        inside = [part for part in parts(node) if part.kind() not in _ATTRIBUTES]
        if len(inside) != 1:
            return None
        node = inside[0]
    kind = language.definition_kinds.get(node.kind())
    return node.field("name") if kind and kind not in _SCOPES_OF_IMPORTS else None
