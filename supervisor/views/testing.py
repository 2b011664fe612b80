"""How far the checks that are running have come."""

from core.results import Progress

_COMMAND_WIDTH = 60


def progress_in_words(progress: Progress) -> str:
    """As in `pytest -q: 120 of 480 tests, 30 s so far, about 90 s left`."""
    parts = []
    if progress.finished:
        parts.append(
            f"{progress.finished:,}" + (f" of {progress.total:,}" if progress.total else "") + " tests"
        )
    parts.append(f"{progress.seconds:.0f} s so far")
    if progress.expected_seconds and progress.expected_seconds > progress.seconds:
        parts.append(f"about {progress.expected_seconds - progress.seconds:.0f} s left")
    command = " ".join(progress.command.split())
    if len(command) > _COMMAND_WIDTH:
        command = command[: _COMMAND_WIDTH - 1] + "…"
    return f"{command}: {', '.join(parts)}"
