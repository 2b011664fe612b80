"""Where a group's edits are, in few words."""

from collections import defaultdict

from core.listing import counted
from supervisor.views.review.edits import Edit
from supervisor.views.review.grouping import Group
from supervisor.views.review.patch import Line

_LONGEST_SHAPE = 160


def title_of(group: Group) -> str:
    first = group.edits[0]
    if not group.shape:
        return f"{first.file.path}:{first.first_line.number} {group.within}".rstrip()
    shape = group.shape
    # An edit of lines is followed by an example, which says the rest.
    if first.hunk and len(shape) > _LONGEST_SHAPE:
        shape = f"{shape[:_LONGEST_SHAPE]}…"
    if group.is_move:
        return f"{shape}: {counted(sum(len(edit.added) for edit in group.edits), 'line')}"
    files = counted(len({edit.file for edit in group.edits}), "file")
    return f"{shape}: {counted(len(group.edits), 'time')} in {files}" if first.lines else f"{shape}: {files}"


def title_says_all(group: Group) -> bool:
    """Whether an example would add nothing: there is one above, it is blank, or the title quotes its one line."""
    if not group.shape or len(group.shape) > _LONGEST_SHAPE:
        return False
    lines = group.example.lines
    return group.is_shown_above or len(lines) == 1 or not any(line.text.strip() for line in lines)


def places_of(group: Group) -> dict[str, list[str]]:
    """Each file's path, with the lines in it."""
    places: dict[str, list[str]] = defaultdict(list)
    for edit in group.edits:
        places[edit.file.path] += [_lines_of(edit)] if edit.lines else []
    return places


def _lines_of(edit: Edit) -> str:
    if edit.source:
        return f"{_span(edit.removed)}→{_span(edit.added)}"
    return str(edit.first_line.new)


def _span(lines: list[Line]) -> str:
    return f"{lines[0].number}-{lines[-1].number}"
