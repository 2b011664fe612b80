"""The order of subtasks."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from graphlib import CycleError, TopologicalSorter

from core.plan import Subtask
from supervisor.journal.state import SubtaskState

# Each subtask, with those that it waits for.
Graph = dict[str, list[str]]


def declared_graph(subtasks: Sequence[Subtask]) -> Graph:
    names = {subtask.id for subtask in subtasks}
    return {subtask.id: [first for first in subtask.after if first in names] for subtask in subtasks}


def find_cycle(subtasks: Sequence[Subtask]) -> list[str]:
    try:
        TopologicalSorter(declared_graph(subtasks)).prepare()
    except CycleError as error:
        return list(error.args[1][:-1])
    return []


def with_overlaps(subtasks: Sequence[Subtask], owned: Mapping[str, Iterable[str]]) -> Graph:
    """Each subtask's `after`, plus whichever subtask has its files before it."""
    after = {subtask.id: dict.fromkeys(subtask.after) for subtask in subtasks}
    owner: dict[str, str] = {}
    # Following an order that respects `after` means that no new edge can close a cycle.
    for name in _nearest_to_the_listed_order(declared_graph(subtasks)):
        for path in owned[name]:
            if owner.get(path, name) != name:
                after[name][owner[path]] = None
            owner[path] = name
    return {name: list(firsts) for name, firsts in after.items()}


def _nearest_to_the_listed_order(graph: Graph) -> list[str]:
    position = {name: index for index, name in enumerate(graph)}
    sorter = TopologicalSorter(graph)
    sorter.prepare()
    ready: list[tuple[int, str]] = []
    order = []
    while sorter.is_active():
        for name in sorter.get_ready():
            heapq.heappush(ready, (position[name], name))
        _, first = heapq.heappop(ready)
        order.append(first)
        sorter.done(first)
    return order


def dependency_graph(subtasks: Iterable[SubtaskState]) -> Graph:
    """A fan-out comes after its batches, so what waits for it waits for them all."""
    given = {subtask.id: subtask for subtask in subtasks}
    graph: Graph = {name: [] for name in given}
    for name, subtask in given.items():
        graph[name] += [first for first in (*subtask.after, *subtask.restart.replay_after) if first in given]
        if subtask.parent and subtask.parent in given:
            graph[subtask.parent].append(name)
    return graph


def longest_paths(graph: Mapping[str, Sequence[str]], weightless: Set[str] = frozenset()) -> dict[str, int]:
    """How many subtasks stand between each one and the end, itself included."""
    order = list(TopologicalSorter(graph).static_order())
    length = dict.fromkeys(order, 0)
    for name in reversed(order):
        length[name] += name not in weightless
        for first in graph.get(name, ()):
            length[first] = max(length[first], length[name])
    return length


def dependants(graph: Graph, names: Iterable[str]) -> set[str]:
    later: dict[str, list[str]] = defaultdict(list)
    for name, firsts in graph.items():
        for first in firsts:
            later[first].append(name)
    starts = set(names)
    found, unvisited = set(starts), list(starts)
    while unvisited:
        new = set(later[unvisited.pop()]) - found
        found |= new
        unvisited += new
    return found - starts
