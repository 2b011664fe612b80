"""Two versions of a file, less the definitions that read the same in both. What is left is quick to analyse."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ast_grep_py import SgNode

from agents.languages.nodes import is_comment, parts
from agents.languages.protocol import Language
from agents.languages.source import Source, is_parsable
from agents.languages.uses import words_in

_SCOPES_OF_IMPORTS = ("mod", "namespace")
_ATTRIBUTES = ("attribute_item", "decorator")
_FARTHEST = 20_000  # characters between one shared definition and the next


@dataclass(frozen=True)
class Abridged:
    """Its lines have the numbers that they have in the whole file."""

    source: Source
    gaps: tuple[int, ...]  # the offsets at which definitions were left out
    left_out: str
    names: frozenset[str]  # that were left out


@dataclass(frozen=True, slots=True)
class _Shared:
    """A definition at the top level, with the comments and attributes above it, in whole lines."""

    name: str
    text: str
    old_start: int
    new_start: int


def abridge(old: str, new: Source, must_stay: Callable[[str], bool]) -> tuple[Abridged, Abridged] | None:
    """None if nothing can be left out. A definition stays if `must_stay` its text, or if what differs names it.

    The old version is never parsed whole. The new one's syntax tree shows that each shared text is one whole
    definition, and the abridged old one's shows that it stood at the top level there too.
    """
    if not is_parsable(old):
        return None
    shared = [one for one in _shared_definitions(old, new) if not must_stay(one.text)]
    old_rest = _without(old, [(one.old_start, one.text) for one in shared])[0]
    new_rest = _without(new.text, [(one.new_start, one.text) for one in shared])[0]
    named = words_in(f"{old_rest}\n{new_rest}")
    shared = [one for one in shared if one.name not in named]
    if not shared:
        return None
    names = frozenset(one.name for one in shared)
    before = _abridged(new.language, old, [(one.old_start, one.text) for one in shared], names)
    after = _abridged(new.language, new.text, [(one.new_start, one.text) for one in shared], names)
    if _has_clean_gaps(before) and _has_clean_gaps(after):
        return before, after
    return None


def _shared_definitions(old: str, new: Source) -> Iterator[_Shared]:
    """In the order that both versions have them in."""
    cursor = 0
    for name, start, end in _definitions(new):
        text = new.text[start : end + 1]
        if new.text[start - 1 : start] != "\n" or not text.endswith("\n"):
            continue
        found = old.find(f"\n{text}", cursor, cursor + len(text) + _FARTHEST)
        if found >= 0:
            cursor = found + len(text)
            yield _Shared(name, text, found + 1, start)


def _definitions(source: Source) -> Iterator[tuple[str, int, int]]:
    """The name, start and end of each function or type at the top level."""
    first = None
    for node in source.root.named_children():
        first = first or node
        if _leads(node):
            continue
        name = _defined_by(source.language, node)
        if name:
            span = node.range()
            start = span.start if first is node else first.range().start
            yield name, start.index, span.end.index
        first = None


def _defined_by(language: Language, node: SgNode) -> str:
    while node.kind() in language.wrappers:
        inside = [part for part in parts(node) if part.kind() not in _ATTRIBUTES]
        if len(inside) != 1:
            return ""
        node = inside[0]
    kind = language.definition_kinds.get(node.kind())
    name = node.field("name") if kind and kind not in _SCOPES_OF_IMPORTS else None
    return name.text() if name else ""


def _leads(node: SgNode) -> bool:
    """Whether it may belong to what follows it."""
    return is_comment(node) or node.kind() in _ATTRIBUTES


def _without(text: str, cuts: list[tuple[int, str]]) -> tuple[str, tuple[int, ...]]:
    """The text with each cut's lines emptied, and the offsets where they were."""
    pieces, gaps = [], []
    cursor = length = 0
    for start, cut in cuts:
        pieces.append(text[cursor:start] + "\n" * cut.count("\n"))
        gaps.append(length + start - cursor)
        length += len(pieces[-1])
        cursor = start + len(cut)
    return "".join([*pieces, text[cursor:]]), tuple(gaps)


def _abridged(language: Language, text: str, cuts: list[tuple[int, str]], names: frozenset[str]) -> Abridged:
    rest, gaps = _without(text, cuts)
    return Abridged(Source(language, rest), gaps, "".join(cut for _, cut in cuts), names)


def _has_clean_gaps(abridged: Abridged) -> bool:
    """Whether each gap lies between whole statements, so that nothing around it belonged to what was cut."""
    root = abridged.source.root
    if root.kind() == "ERROR" or root.find(kind="ERROR"):
        return False
    gaps = list(reversed(abridged.gaps))
    previous = None
    follows_a_gap = False
    for node in root.children():
        span = node.range()
        while gaps and gaps[-1] <= span.start.index:
            gaps.pop()
            follows_a_gap = True
            if previous and _leads(previous):
                return False
        is_across = bool(gaps) and gaps[-1] < span.end.index
        if is_across or (follows_a_gap and span.start.column):
            return False
        follows_a_gap = follows_a_gap and is_comment(node)
        previous = node
    return not (gaps and previous and _leads(previous))
