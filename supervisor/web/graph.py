"""The plan as a drawing: a column for each depth, with fan-outs and crowded columns folded into one box."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import networkx as nx

from supervisor.journal.state import SubtaskState, TaskState
from supervisor.plans.graph import dependency_graph
from supervisor.views.outcomes import SUCCEEDED, Outcome, subtask_outcomes

WIDTH, HEIGHT = 176, 54
_GAP_X, _GAP_Y, _MARGIN = 26, 14, 4
_MOST_IN_A_COLUMN = 8
_MOST_TO_THIN_OUT = 200  # the reduction and the lanes take quadratic time
# What most needs attention stands for a group.
_URGENCY: tuple[Outcome, ...] = (
    *("failed", "waiting", "not_accepted", "held", "coding", "verifying", "merging"),
    *("stopped", "pending", "kept_back", "landed", "unchanged"),
)


class Cell(NamedTuple):
    name: str
    status: Outcome
    x: int
    y: int
    size: int


@dataclass(eq=False)
class Box:
    name: str  # empty for a folded column
    label: str
    status: str
    note: str
    members: list[str]
    cells: list[Cell]
    height: int
    critical: bool
    x: int = 0
    y: int = 0

    @property
    def middle(self) -> int:
        return self.y + self.height // 2


class Drawing(NamedTuple):
    boxes: list[Box]
    edges: list[tuple[str, bool]]  # an SVG path, and whether it is critical
    width: int
    height: int


def status_of_group(subtasks: list[SubtaskState], outcomes: dict[str, Outcome]) -> Outcome:
    present = {outcomes[subtask.id] for subtask in subtasks}
    return next((status for status in _URGENCY if status in present), "dropped")


def draw(state: TaskState, batches: dict[str, list[SubtaskState]], critical: set[str]) -> Drawing:
    planned = {s.id: s for s in state.ordered() if not s.parent and s.status != "dropped"}
    outcomes = subtask_outcomes(state)
    graph, columns = _order(planned), []
    if len(planned) <= _MOST_TO_THIN_OUT:
        graph = nx.transitive_reduction(graph)
    for names in nx.topological_generations(graph):
        column = sorted((planned[name] for name in names), key=lambda subtask: subtask.position)
        groups = [column] if len(column) > _MOST_IN_A_COLUMN else [[subtask] for subtask in column]
        columns.append([_box(group, batches, critical, outcomes) for group in groups])
    boxes = [box for column in columns for box in column]
    routes = _routes(graph, columns, with_lanes=len(planned) <= _MOST_TO_THIN_OUT)
    height = _place(columns, routes)
    edges = [(_path(route), route[0].critical and route[-1].critical) for route in routes]
    width = len(columns) * (WIDTH + _GAP_X) - _GAP_X + 2 * _MARGIN
    return Drawing(boxes, sorted(edges, key=lambda edge: edge[::-1]), width, height)


def _order(planned: dict[str, SubtaskState]) -> "nx.DiGraph[str]":
    """A mending names nothing to wait for, but the final gate adds it after all that came before."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(planned)
    waits_for = dependency_graph(planned.values())
    graph.add_edges_from((first, name) for name, firsts in waits_for.items() for first in firsts)
    earlier: list[str] = []
    for name, subtask in planned.items():
        if subtask.mends:
            later = nx.descendants(graph, name)
            graph.add_edges_from((first, name) for first in earlier if first not in later)
        earlier.append(name)
    return graph


def _routes(graph: "nx.DiGraph[str]", columns: list[list[Box]], *, with_lanes: bool) -> list[list[Box]]:
    """An edge gets an empty lane in each column that it skips, so that it passes behind no box."""
    depth_of = {box: depth for depth, column in enumerate(columns) for box in column}
    box_of = {name: box for box in depth_of for name in box.members}
    lanes: dict[tuple[Box, int], Box] = {}
    routes = []
    for first, then in dict.fromkeys((box_of[one], box_of[other]) for one, other in graph.edges):
        skipped = range(depth_of[first] + 1, depth_of[then]) if with_lanes else ()
        for depth in (depth for depth in skipped if (first, depth) not in lanes):
            lanes[first, depth] = Box("", "", "", "", [], [], 0, False)
            columns[depth].append(lanes[first, depth])
        routes.append([first, *(lanes[first, depth] for depth in skipped), then])
    return routes


def _place(columns: list[list[Box]], routes: list[list[Box]]) -> int:
    """Returns the drawing's height."""
    earlier: dict[Box, set[Box]] = defaultdict(set)
    for first, then in (pair for route in routes for pair in pairwise(route)):
        earlier[then].add(first)
    heights = [sum(box.height + _GAP_Y for box in column) - _GAP_Y for column in columns]
    tallest = max(heights, default=0)
    for depth, column in enumerate(columns):
        # Boxes level with what they wait for have fewer edges that cross.
        column.sort(key=lambda box: fmean([first.middle for first in earlier[box]] or [0]))
        y = _MARGIN + (tallest - heights[depth]) // 2
        for box in column:
            box.x, box.y, y = _MARGIN + depth * (WIDTH + _GAP_X), y, y + box.height + _GAP_Y
    return tallest + 2 * _MARGIN


def _box(
    group: list[SubtaskState],
    batches: dict[str, list[SubtaskState]],
    critical: set[str],
    outcomes: dict[str, Outcome],
) -> Box:
    inside = [each for subtask in group for each in batches.get(subtask.id, [subtask])]
    members, on_path = [subtask.id for subtask in group], any(each.id in critical for each in inside)
    first = group[0]
    if len(group) == 1 and first.id not in batches:
        return Box(first.id, first.id, outcomes[first.id], _note_on(first), members, [], HEIGHT, on_path)
    pitch = _pitch(len(inside))
    across = (WIDTH - 24) // pitch
    cells = [
        Cell(
            each.id,
            outcomes[each.id],
            14 + index % across * pitch,
            HEIGHT - 4 + index // across * pitch,
            pitch * 4 // 5,
        )
        for index, each in enumerate(inside)
    ]
    height = HEIGHT + 6 + math.ceil(len(inside) / across) * pitch
    succeeded = sum(outcomes[each.id] in SUCCEEDED for each in inside)
    name, label = (first.id, first.id) if len(group) == 1 else ("", f"{len(group):,} subtasks")
    note = f"{succeeded:,} of {len(inside):,}"
    return Box(name, label, status_of_group(inside, outcomes), note, members, cells, height, on_path)


def _note_on(subtask: SubtaskState) -> str:
    if subtask.attempts > 1:
        return f"attempt {subtask.attempts}"
    if subtask.spec.each:
        return "fan-out"
    return "codemod" if subtask.spec.run else ""


def _pitch(cells: int) -> int:
    if cells <= 60:
        return 15
    return 8 if cells <= 300 else 5


def _path(route: list[Box]) -> str:
    path = f"M{route[0].x + WIDTH} {route[0].middle}"
    for first, then in pairwise(route):
        bend = then.x - _GAP_X // 2
        path += f"H{then.x - _GAP_X}C{bend} {first.middle} {bend} {then.middle} {then.x} {then.middle}"
    return path
