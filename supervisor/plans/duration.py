"""How long a plan's checks are likely to take."""

from collections.abc import Mapping, Sequence

import networkx as nx


def time_of_checks(suite_seconds: float, after: Mapping[str, Sequence[str]], gate: str) -> str:
    """The suite runs once at the end, and at most once more for each wave of subtasks that others wait for."""
    graph: nx.DiGraph[str] = nx.DiGraph((first, name) for name, firsts in after.items() for first in firsts)
    runs = 1 if gate == "end" else 1 + nx.dag_longest_path_length(graph)
    expected = f"about {_in_words(suite_seconds)}"
    if runs > 1:
        expected += f" to {_in_words(runs * suite_seconds)}"
    return f"{expected} of testing if each change is right first time, since the suite takes {_in_words(suite_seconds)}"


def _in_words(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
