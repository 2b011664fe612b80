"""Two versions of a file, less the definitions that read the same in both. What is left is quick to analyse."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from agents.languages.nodes import is_comment
from agents.languages.protocol import Language
from agents.languages.source import Source, is_parsable
from agents.languages.top_level import TopLevel, leads
from agents.languages.uses import words_in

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


def abridge(
    old: str, new: str, top: TopLevel, must_stay: Callable[[str], bool]
) -> tuple[Abridged, Abridged] | None:
    """None if nothing can be left out. A definition stays if `must_stay` its text, or if what differs names it.

    The old version is never parsed whole. `top`, which is of the new one, shows that each shared text is one whole
    definition, and the abridged old one's syntax tree shows that it stood at the top level there too.
    """
    if not is_parsable(old):
        return None
    shared = [one for one in _shared_definitions(old, new, top) if not must_stay(one.text)]
    old_rest = _without(old, [(one.old_start, one.text) for one in shared])[0]
    new_rest = _without(new, [(one.new_start, one.text) for one in shared])[0]
    named = words_in(f"{old_rest}\n{new_rest}")
    shared = [one for one in shared if one.name not in named]
    if not shared:
        return None
    names = frozenset(one.name for one in shared)
    before = _abridged(top.language, old, [(one.old_start, one.text) for one in shared], names)
    after = _abridged(top.language, new, [(one.new_start, one.text) for one in shared], names)
    if _has_clean_gaps(before) and _has_clean_gaps(after):
        return before, after
    return None


def _shared_definitions(old: str, new: str, top: TopLevel) -> Iterator[_Shared]:
    """In the order that both versions have them in."""
    cursor = 0
    for name, start, end in top.definitions(new):
        text = new[start : end + 1]
        if new[start - 1 : start] != "\n" or not text.endswith("\n"):
            continue
        found = old.find(f"\n{text}", cursor, cursor + len(text) + _FARTHEST)
        if found >= 0:
            cursor = found + len(text)
            yield _Shared(name, text, found + 1, start)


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
            if previous and leads(previous):
                return False
        is_across = bool(gaps) and gaps[-1] < span.end.index
        if is_across or (follows_a_gap and span.start.column):
            return False
        follows_a_gap = follows_a_gap and is_comment(node)
        previous = node
    return not (gaps and previous and leads(previous))
