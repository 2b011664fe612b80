"""The order of subtasks."""

from collections.abc import Iterable, Mapping, Sequence

import networkx as nx

from core.plan import Subtask
from supervisor.journal.state import SubtaskState


def declared_graph(subtasks: Sequence[Subtask]) -> "nx.DiGraph[str]":
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(subtask.id for subtask in subtasks)
    graph.add_edges_from((first, s.id) for s in subtasks for first in s.after if first in graph)
    return graph


def find_cycle(subtasks: Sequence[Subtask]) -> list[str]:
    graph = declared_graph(subtasks)
    return [] if nx.is_directed_acyclic_graph(graph) else [edge[0] for edge in nx.find_cycle(graph)]


def with_overlaps(subtasks: Sequence[Subtask], owned: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    """Each subtask's `after`, plus whichever subtask has its files before it."""
    listed = {subtask.id: index for index, subtask in enumerate(subtasks)}
    after = {subtask.id: dict.fromkeys(subtask.after) for subtask in subtasks}
    owner: dict[str, str] = {}
    # Following an order that respects `after` means that no new edge can close a cycle.
    for name in nx.lexicographical_topological_sort(declared_graph(subtasks), key=listed.__getitem__):
        for path in owned[name]:
            if owner.get(path, name) != name:
                after[name][owner[path]] = None
            owner[path] = name
    return {name: list(firsts) for name, firsts in after.items()}


def dependency_graph(subtasks: Iterable[SubtaskState]) -> "nx.DiGraph[str]":
    """A fan-out comes after its batches, so what waits for it waits for them all."""
    given = list(subtasks)
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(subtask.id for subtask in given)
    graph.add_edges_from(
        (first, s.id) for s in given for first in (*s.after, *s.restart.replay_after) if first in graph
    )
    graph.add_edges_from((s.id, s.parent) for s in given if s.parent in graph)
    return graph


def longest_paths(graph: "nx.DiGraph[str]", weightless: set[str]) -> dict[str, int]:
    """How many subtasks stand between each one and the end, itself included."""
    length: dict[str, int] = {}
    for name in reversed(list(nx.topological_sort(graph))):
        length[name] = (name not in weightless) + max((length[later] for later in graph[name]), default=0)
    return length


def dependants(graph: "nx.DiGraph[str]", names: Iterable[str]) -> set[str]:
    starts = set(names)
    return {name for layer in nx.bfs_layers(graph, list(starts)) for name in layer} - starts
