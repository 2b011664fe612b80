"""Cutting a diff into edits, so that each changed line is in exactly one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import NamedTuple

from supervisor.views.review.patch import FileDiff, Hunk, Line
from supervisor.views.review.shapes import change_of_indent, shape_of
from supervisor.views.review.statements import Passage, passages_of
from supervisor.views.review.tokens import syntax_of

_FEWEST_MOVED_LINES = 3  # not counting blank ones; fewer match by chance
_FEWEST_MOVED_LETTERS = 20
_MOST_CANDIDATES = 16


@dataclass(frozen=True, eq=False)
class Edit:
    """Neighbouring lines that changed, lines that moved, or a change to a file as a whole."""

    shape: str
    file: FileDiff
    lines: tuple[Line, ...] = ()
    hunk: Hunk | None = None
    source: FileDiff | None = None  # of moved lines: where the removed ones were
    unchanged: tuple[Line, ...] = ()  # the other lines of its statement

    @property
    def added(self) -> list[Line]:
        return [line for line in self.lines if line.sign == "+"]

    @property
    def removed(self) -> list[Line]:
        return [line for line in self.lines if line.sign == "-"]

    @property
    def statement(self) -> list[Line]:
        return sorted((*self.lines, *self.unchanged), key=lambda line: line.position)

    @property
    def first_line(self) -> Line:
        return (self.added or self.lines)[0]


class _Spot(NamedTuple):
    file: FileDiff
    sign: str
    number: int


def edits_of(files: list[FileDiff]) -> list[Edit]:
    hunks = [(file, hunk) for file in files for hunk in file.hunks]
    passages = {hunk: list(passages_of(hunk.lines, syntax_of(file.path))) for file, hunk in hunks}
    texts = Counter(passage.text for found in passages.values() for passage in found)
    by_hunk = {hunk: list(_hunk_edits(file, hunk, passages[hunk], texts)) for file, hunk in hunks}
    unclaimed = _possibly_moved([edit for found in by_hunk.values() for edit in found])
    moves = list(_claim_moves(unclaimed))
    moved = {(edit.source if line.sign == "-" else edit.file, line) for edit in moves for line in edit.lines}
    edits = moves
    for file in files:
        edits += _whole_file_edits(file)
        for hunk in file.hunks:
            if not any((file, line) in moved for line in hunk.lines):
                edits += by_hunk[hunk]
                continue
            for is_moved, lines in groupby(hunk.lines, lambda line: (file, line) in moved):  # noqa: B023
                if not is_moved:
                    edits += _hunk_edits(file, hunk, passages_of(list(lines), syntax_of(file.path)), texts)
    return edits


def _possibly_moved(edits: list[Edit]) -> dict[_Spot, Line]:
    """Lines that a repeated rule carries over, as a call's long argument, have not moved."""
    rules = Counter(edit.shape for edit in edits if edit.added and edit.removed and "$1" in edit.shape)
    spots = [(edit.file, line) for edit in edits if rules[edit.shape] < 2 for line in edit.lines]
    order = {file: index for index, file in enumerate(dict.fromkeys(file for file, _ in spots))}
    spots.sort(key=lambda spot: (order[spot[0]], spot[1].position))
    return {_Spot(file, line.sign, line.number): line for file, line in spots}


def _whole_file_edits(file: FileDiff) -> Iterator[Edit]:
    if file.path != file.old_path:
        yield Edit(f"rename the file: {shape_of([file.old_path], [file.path])}", file)
    for note in file.notes:
        yield Edit(note.replace("Binary files", "binary file"), file)


def _hunk_edits(
    file: FileDiff, hunk: Hunk, passages: Iterable[Passage], texts: Counter[str]
) -> Iterator[Edit]:
    syntax = syntax_of(file.path)
    for passage in passages:
        parts = passage.parts(syntax)
        # Lines that come or go together in several places are one edit, so that a place which lacks one stands out.
        if len(parts) > 1 and texts[passage.text] > 1 and not all(part.old and part.new for part in parts):
            parts = [passage]
        for part in parts:
            old, new = ([line.exact for line in side] for side in (part.old, part.new))
            yield Edit(
                shape_of(old, new, part.above, syntax), file, part.changed, hunk, unchanged=part.unchanged
            )


def _claim_moves(unclaimed: dict[_Spot, Line]) -> Iterator[Edit]:
    """Takes the lines of each move out of `unclaimed`."""
    anywhere: dict[str, dict[_Spot, None]] = defaultdict(dict)
    by_file: dict[tuple[FileDiff, str], dict[_Spot, None]] = defaultdict(dict)
    for spot, line in unclaimed.items():
        if spot.sign == "+" and line.exact.strip():
            anywhere[line.exact.lstrip()][spot] = None
            by_file[spot.file, line.exact.lstrip()][spot] = None
    for start in [spot for spot in unclaimed if spot.sign == "-"]:
        text = unclaimed[start].exact.lstrip() if start in unclaimed else ""
        if text not in anywhere:
            continue
        candidates = by_file.get((start.file, text)) or {}
        ends = [*islice(candidates, _MOST_CANDIDATES), *islice(anywhere[text], _MOST_CANDIDATES)]
        pairs = max((_matching_run(unclaimed, start, end) for end in ends), key=len, default=[])
        if not _is_substantial([unclaimed[old].exact for old, _ in pairs]):
            continue
        end = pairs[0][1]
        shape = _move_shape(
            start.file, end.file, change_of_indent(unclaimed[start].exact, unclaimed[end].exact)
        )
        removed = [unclaimed.pop(old) for old, _ in pairs]
        added = [unclaimed.pop(new) for _, new in pairs]
        for (_, spot), line in zip(pairs, added, strict=True):
            anywhere.get(line.exact.lstrip(), {}).pop(spot, None)
            by_file.get((spot.file, line.exact.lstrip()), {}).pop(spot, None)
        yield Edit(shape, end.file, (*removed, *added), source=start.file)


def _matching_run(unclaimed: dict[_Spot, Line], old: _Spot, new: _Spot) -> list[tuple[_Spot, _Spot]]:
    """The lines from `old` and `new` on that are the same, but for one change of indent that they all share."""
    indent = change_of_indent(unclaimed[old].exact, unclaimed[new].exact)
    pairs = []
    while old in unclaimed and new in unclaimed:
        went, came = unclaimed[old].exact, unclaimed[new].exact
        if went.lstrip(" \t") != came.lstrip(" \t") or (
            went.strip() and change_of_indent(went, came) != indent
        ):
            break
        pairs.append((old, new))
        old, new = _Spot(old.file, "-", old.number + 1), _Spot(new.file, "+", new.number + 1)
    return pairs


def _is_substantial(lines: list[str]) -> bool:
    written = [line for line in lines if line.strip()]
    if len(written) < _FEWEST_MOVED_LINES:
        return False
    return sum(map(str.isalnum, "".join(written))) >= _FEWEST_MOVED_LETTERS


def _move_shape(source: FileDiff, target: FileDiff, indent: str) -> str:
    where = "within its file" if source is target else f"from {source.old_path} to {target.path}"
    return f"code moved {where}, {indent or 'unchanged'}"
