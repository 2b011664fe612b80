"""The parts of a large file that a coder needs, so that it can edit without reading first."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import regex

from agents.codemap.outline import Outline
from agents.codemap.sources import clipped, within
from core.listing import counted
from core.search import SECONDS_PER_FILE

# From generous to tight: the longest definition to show whole, and else the lines to show around a match.
_DETAIL = ((120, 12), (60, 8), (30, 5), (12, 3), (0, 2), (0, 1), (0, 0))
_LONGEST_LINE, _MOST_MATCHING_LINES = 1_000, 5_000
_NOTE_ROOM, _HEADING_ROOM = 260, 22

SMALL_FILE_CHARS = 3_000  # leaving out a part of one saves less than a second reply would cost
_WORTH_LEAVING_OUT = 0.4  # of a file
_LEAST_OUTLINE_CHARS = 300
_AROUND_LOOSE_LINES = 3

Span = tuple[int, int]


class _Matches(NamedTuple):
    spans: list[Span]
    columns: dict[int, int]
    complete: bool


def excerpt(text: str, outline: Outline, focus: Sequence[str], max_chars: int) -> str:
    matches, width = _matches(text, focus), min(_LONGEST_LINE, max_chars // 4)
    lines = [
        clipped(line, matches.columns.get(number, 0), width) if len(line) > width else line
        for number, line in enumerate(text.removesuffix("\n").split("\n"), 1)
    ]
    room = max_chars - _NOTE_ROOM
    room -= len(_outline_text(outline, [], room // 4))
    head = _leading(lines, _merged(outline.imports), room // 4)
    if matches.spans:
        spans = _regions(lines, outline, head, matches.spans, room)
    else:
        spans = _merged(
            head + _leading(lines, [(1, 60 if outline.definitions else len(lines))], room * 3 // 4)
        )
    body = _shown(lines, spans)
    cut = any(len(lines[number - 1]) > width for number in _covered(spans))
    note = _note(lines, matches, spans, cut)
    return (note + body + _outline_text(outline, spans, max_chars - len(note + body)))[:max_chars]


def sites_only(
    text: str, outline: Outline, sites: Sequence[str], focus: Sequence[str], max_chars: int
) -> str | None:
    """Every definition that matches is whole, or there is no result."""
    lines = text.removesuffix("\n").split("\n")
    imported = _covered(_merged(outline.imports))
    at_sites = _matches(text, sites)
    # A file that was chosen for an import alone, as when a library is replaced, has its work elsewhere.
    if not outline.definitions or not at_sites.complete or imported.issuperset(_covered(at_sites.spans)):
        return None
    in_imports = "\n".join(lines[number - 1] for number in imported & _covered(at_sites.spans))
    aliases = [rf"\b{name}\b" for name in regex.findall(r"\bas (\w+)", in_imports)]
    others = _matches(text, [pattern for pattern in [*focus, *aliases] if pattern not in sites])
    if not others.complete:
        return None
    matched = [span for span in at_sites.spans + others.spans if span[0] not in imported]
    spans = _merged([*outline.imports, *_definitions_around(matched, outline, len(lines))])
    body = _shown(lines, spans)
    view = f"[sites of {counted(len(lines), 'line')}]\n{body}{_short_outline(outline, spans, body)}"
    return view if len(view) <= min(max_chars, (1 - _WORTH_LEAVING_OUT) * len(text)) else None


def _definitions_around(matched: list[Span], outline: Outline, last_line: int) -> Iterable[Span]:
    """The innermost one for each match, with the first lines of those that it is inside."""
    for start, end in matched:
        around = [found for found in outline.definitions if found.start <= start <= found.end]
        if not around:
            yield max(start - _AROUND_LOOSE_LINES, 1), min(end + _AROUND_LOOSE_LINES, last_line)
            continue
        *outer, innermost = sorted(around, key=lambda found: found.depth)
        yield innermost.start, max(innermost.end, end)
        yield from ((found.line, found.line) for found in outer)


def _short_outline(outline: Outline, spans: list[Span], body: str) -> str:
    """What the shown code names comes first, since that is what a coder may have to read."""
    covered, words = _covered(spans), set(regex.findall(r"\w+", body))
    hidden = [found for found in outline.definitions if found.line not in covered]
    hidden.sort(key=lambda found: (found.name not in words, found.depth))
    room = max(_LEAST_OUTLINE_CHARS, len(body) // 2)
    listed = within((f"{found.name} {found.start}-{found.end}" for found in hidden), room)
    if len(listed) < len(hidden):
        listed.append(f"{len(hidden) - len(listed)} more")
    return f"[not shown: {', '.join(listed)}]\n" if listed else ""


def _shown(lines: list[str], spans: list[Span]) -> str:
    return "".join(
        f"[lines {start}-{end}]\n" + "\n".join(lines[start - 1 : end]) + "\n" for start, end in spans
    )


def _matches(text: str, focus: Sequence[str]) -> _Matches:
    spans, columns, complete = set[Span](), dict[int, int](), True
    for pattern in focus:
        line, position, line_start = 1, 0, 0
        try:
            for match in regex.finditer(pattern, text, regex.MULTILINE, timeout=SECONDS_PER_FILE):
                passed = text.count("\n", position, match.start())
                if passed:
                    line, line_start = line + passed, text.rfind("\n", 0, match.start()) + 1
                position = match.start()
                if len(spans) >= _MOST_MATCHING_LINES:
                    return _Matches(sorted(spans), columns, False)
                if position < len(text):
                    spans.add((line, line + match[0].rstrip("\n").count("\n")))
                    columns.setdefault(line, position - line_start)
        except (regex.error, TimeoutError):
            complete = False
    return _Matches(sorted(spans), columns, complete)


def _regions(
    lines: list[str], outline: Outline, head: list[Span], matched: list[Span], room: int
) -> list[Span]:
    """Every match with as much around it as fits, or failing that the first ones."""
    # Inner definitions come later, so each line ends up with its innermost function or class.
    enclosing = {
        line: (found.start, found.end)
        for found in outline.definitions
        if found.end - found.start < _DETAIL[0][0]
        for line in range(found.start, found.end + 1)
    }

    def widened(longest: int, around: int) -> Iterable[Span]:
        for start, end in matched:
            first, last = enclosing.get(start, (0, 0))
            if 0 < last - first < longest:
                yield first, max(last, end)
            else:
                yield max(start - around, 1), min(end + around, len(lines))

    for longest, around in _DETAIL:
        spans = _merged([*head, *widened(longest, around)])
        if _size(lines, spans) <= room:
            return spans
    return _merged(head + _leading(lines, _merged(widened(0, 2)), room - _size(lines, head)))


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _size(lines: list[str], spans: list[Span]) -> int:
    return sum(_HEADING_ROOM + sum(len(line) + 1 for line in lines[start - 1 : end]) for start, end in spans)


def _leading(lines: list[str], spans: list[Span], room: int) -> list[Span]:
    """As much of the spans as fits, from the top."""
    kept: list[Span] = []
    for start, end in spans:
        room -= _HEADING_ROOM
        for number, line in enumerate(lines[start - 1 : end], start):
            room -= len(line) + 1
            if room < 0:
                return _merged(kept)
            kept.append((number, number))
    return _merged(kept)


def _covered(spans: list[Span]) -> set[int]:
    return {line for start, end in spans for line in range(start, end + 1)}


def _note(lines: list[str], matches: _Matches, spans: list[Span], cut: bool) -> str:
    covered = _covered(spans)
    missed = sorted(_covered(_merged(matches.spans)) - covered)
    if not matches.complete:
        state = "The search did not finish, so matching lines may be left out: search the file."
    elif missed:
        where = f"from line {missed[0]} to {missed[-1]}"
        state = f"{counted(len(missed), 'matching line')} LEFT OUT, {where}: read or search there."
    elif matches.spans:
        state = "Every line with a name from your instruction or checks is shown; other lines may matter too."
    else:
        state = "No line matched: read what you need."
    if cut:
        state += " Long lines are cut at … and may hide more."
    return f"[Part of a file of {counted(len(lines), 'line')}. {state}]\n"


def _outline_text(outline: Outline, spans: list[Span], room: int) -> str:
    """The definitions that are not wholly shown. Inner ones give way first."""
    covered = _covered(spans)
    hidden = [
        found for found in outline.definitions if not covered.issuperset(range(found.start, found.end + 1))
    ]
    for depth in (1, 0):
        listed = [" " * found.depth + str(found) for found in hidden if found.depth <= depth]
        text = "\n".join(["[outline, with line ranges]", *listed, ""]) if listed else ""
        if len(text) <= room:
            return text
    ending = "\n[outline cut short]\n"
    kept = text[: max(room - len(ending), 0)].rpartition("\n")[0]
    return kept and kept + ending
