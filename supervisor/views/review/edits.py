"""Cutting a diff into edits, so that each changed line is in exactly one."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import NamedTuple

from supervisor.views.review.patch import FileDiff, Hunk, Line
from supervisor.views.review.shapes import change_of_indent, shape_of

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

    @property
    def added(self) -> list[Line]:
        return [line for line in self.lines if line.sign == "+"]

    @property
    def removed(self) -> list[Line]:
        return [line for line in self.lines if line.sign == "-"]

    @property
    def first_line(self) -> Line:
        return (self.added or self.lines)[0]


class _Spot(NamedTuple):
    file: FileDiff
    sign: str
    number: int


def edits_of(files: list[FileDiff]) -> list[Edit]:
    unclaimed = {
        _Spot(file, line.sign, line.number): line
        for file in files
        for hunk in file.hunks
        for line in hunk.lines
        if line.sign != " "
    }
    edits = list(_claim_moves(unclaimed))
    for file in files:
        edits += _whole_file_edits(file)
        for hunk in file.hunks:
            for above, block in _blocks(file, hunk, unclaimed):
                edits += _block_edits(file, hunk, block, above)
    return edits


def _whole_file_edits(file: FileDiff) -> Iterator[Edit]:
    if file.path != file.old_path:
        yield Edit(f"rename the file: {shape_of([file.old_path], [file.path])}", file)
    for note in file.notes:
        yield Edit(note.replace("Binary files", "binary file"), file)


def _blocks(file: FileDiff, hunk: Hunk, unclaimed: dict[_Spot, Line]) -> Iterator[tuple[str, list[Line]]]:
    """Each with the text of the line above it."""
    above = ""
    for is_left, group in groupby(hunk.lines, lambda line: (file, line.sign, line.number) in unclaimed):
        lines = list(group)
        if is_left:
            yield above, lines
        above = lines[-1].exact


def _block_edits(file: FileDiff, hunk: Hunk, block: list[Line], above: str) -> Iterator[Edit]:
    removed = [line for line in block if line.sign == "-"]
    added = [line for line in block if line.sign == "+"]
    if len(removed) == len(added):
        for old, new in zip(removed, added, strict=True):
            yield Edit(shape_of([old.exact], [new.exact], above), file, (old, new), hunk)
            above = new.exact
        return
    shape = shape_of([line.exact for line in removed], [line.exact for line in added], above)
    yield Edit(shape, file, tuple(block), hunk)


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
