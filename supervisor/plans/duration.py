"""How long a plan's checks are likely to take."""

from collections.abc import Mapping, Sequence

from supervisor.plans.graph import longest_paths


def time_of_checks(suite_seconds: float, after: Mapping[str, Sequence[str]], gate: str) -> str:
    """The suite runs once at the end, and at most once more for each wave of subtasks that others wait for."""
    runs = 1 if gate == "end" else max(longest_paths(after).values(), default=1)
    expected = f"about {_in_words(suite_seconds)}"
    if runs > 1:
        expected += f" to {_in_words(runs * suite_seconds)}"
    return f"{expected} of testing if each change is right first time, since the suite takes {_in_words(suite_seconds)}"


def _in_words(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
