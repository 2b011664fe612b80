"""What the Changes page shows."""

import hashlib
import math
from dataclasses import dataclass, field
from typing import Literal

from core.examination import Difference
from supervisor.actions import results
from supervisor.git.branch import patch_between
from supervisor.git.store import Store
from supervisor.journal.reader import Reader
from supervisor.journal.state import Run, TaskState
from supervisor.views.review.edits import Edit
from supervisor.views.review.grouping import Group
from supervisor.views.review.patch import FileDiff, Line, parse_patch
from supervisor.views.review.places import places_of, title_of
from supervisor.web.errors import Refusal
from supervisor.web.origins import Origin, Origins
from supervisor.web.patches import FilePatch, Painter, Row

# A browser takes seconds to lay out a thousand.
GROUPS_A_PAGE = 50


@dataclass(frozen=True)
class Card:
    key: str  # the same for as long as its lines are, so that a typed comment stays with them
    title: str
    path: str  # of the lines that are shown
    rows: list[Row]
    left_out: int
    origin: Origin | None
    places: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Aside:
    """Changes that are not in the patch, but which a reader has to know of."""

    title: str
    why: str
    files: list[FilePatch]


@dataclass
class Changes:
    view: Literal["grouped", "plain", "file"]
    files: list[FileDiff]
    start: str  # the commit that the patch applies to
    asides: list[Aside] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    sections: dict[str, list[Card]] = field(default_factory=dict)
    plain: list[FilePatch] = field(default_factory=list)
    path: str = ""  # of the one file that is shown
    groups: int = 0  # on all pages
    page: int = 1

    @property
    def pages(self) -> int:
        return max(1, math.ceil(self.groups / GROUPS_A_PAGE))

    @property
    def place(self) -> dict[str, str | int]:
        """The query that leads here."""
        if self.view == "file":
            return {"path": self.path}
        if self.view == "plain":
            return {"view": "plain"}
        return {"page": self.page} if self.page > 1 else {}

    @property
    def forms(self) -> frozenset[str]:
        cards = (card for section in self.sections.values() for card in section)
        return frozenset(f"hunk-{card.key}" for card in cards if card.origin)


def changes_view(
    reader: Reader, state: TaskState, view: Literal["grouped", "plain"], path: str, page: int
) -> Changes:
    """A `page` past the last gives the last."""
    extent = results.extent(reader, state.run)
    files = parse_patch(extent.patch())
    changes, painter = Changes("file" if path else view, files, extent.start, path=path), Painter()
    cards = _Cards(painter, Origins(reader, _up_to(state, extent), Store(extent.store)))
    if path:
        chosen = [file for file in files if file.path.encode(errors="replace").decode() == path]
        if not chosen:
            raise Refusal(404, f"Run {state.run.id} does not change {path}.")
        changes.sections[path] = [card for file in chosen for card in cards.of_file(file)]
        return changes
    if view == "plain":
        changes.plain = painter.files(files)
    else:
        sections, changes.differences = results.in_groups(
            reader, state.run, files, is_whole=not extent.withholds
        )
        groups = [(section.rank.value, group) for section in sections for group in section.groups]
        changes.groups = len(groups)
        changes.page = min(page, changes.pages)
        first = (changes.page - 1) * GROUPS_A_PAGE
        for title, group in groups[first : first + GROUPS_A_PAGE]:
            changes.sections.setdefault(title, []).append(cards.of_group(group))
    changes.asides = _asides(state.run, extent)
    return changes


class _Cards:
    def __init__(self, painter: Painter, origins: Origins) -> None:
        self._painter, self._origins = painter, origins

    def of_group(self, group: Group) -> Card:
        example = group.example
        rows, left_out = self._painter.rows(example.file.path, group.shown_lines)
        places = places_of(group) if group.shape else {}
        return Card(
            _key(example),
            title_of(group),
            example.file.path,
            rows,
            left_out,
            self._origins.of(example),
            places,
        )

    def of_file(self, file: FileDiff) -> list[Card]:
        cards = []
        if file.remarks:
            edit = Edit("", file)
            cards.append(Card(_key(edit), ", ".join(file.remarks), file.path, [], 0, self._origins.of(edit)))
        for hunk in file.hunks:
            changed: tuple[Line, ...] = tuple(line for line in hunk.lines if line.sign != " ")
            rows, left_out = self._painter.rows(file.path, hunk.lines)
            edit = Edit("", file, changed, hunk)
            cards.append(Card(_key(edit), hunk.header, file.path, rows, left_out, self._origins.of(edit)))
        return cards


def _key(edit: Edit) -> str:
    lines = [(line.sign, line.old, line.text) for line in edit.lines]
    return hashlib.sha256(ascii((edit.file.path, edit.shape, lines)).encode()).hexdigest()[:12]


def _up_to(state: TaskState, extent: results.Extent) -> TaskState:
    """Without the subtasks whose commits the patch leaves out."""
    if not extent.withholds:
        return state
    committed, accepted = state.committed(), state.run.accepted_digests
    while committed and not accepted.issuperset(committed[-1].holds):
        committed.pop()
    return TaskState(state.run, {subtask.id: subtask for subtask in committed})


def _asides(run: Run, extent: results.Extent) -> list[Aside]:
    ranges = []
    if extent.withholds:
        ranges.append(("Held, and not on the branch", extent.held, extent.end, run.tip))
    if run.base != run.head:
        what = f"the result of run {run.options.follows}" if run.options.follows else "your uncommitted work"
        why = f"This run started from {what}. The branch and the bundle hold it too; the patch applies on top of it."
        ranges.append(("What it builds on", why, run.head, run.base))
    return [
        Aside(title, why, Painter().files(parse_patch(patch_between(extent.store, old, new))))
        for title, why, old, new in ranges
    ]
