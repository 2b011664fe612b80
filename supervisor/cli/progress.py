"""A run's progress as plain lines, for a pipe or a log."""

import time
from contextlib import suppress

from core.listing import counted
from core.results import Progress
from supervisor.cli.output import one_line, warn
from supervisor.journal import events as e
from supervisor.journal.reader import Entry
from supervisor.views.testing import progress_in_words

_SECONDS_BETWEEN_LINES = 10


class ProgressLog:
    def __init__(self) -> None:
        self._last_line = time.monotonic()

    def print_entry(self, entry: Entry) -> None:
        self._print(progress_line(entry))

    def print_progress(self, progress: Progress) -> None:
        if time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._print(progress_in_words(progress))

    def _print(self, line: str | None) -> None:
        # Whoever was reading may have gone, and that must not stop the run.
        with suppress(OSError):
            if line:
                warn(line)
                self._last_line = time.monotonic()


def progress_line(entry: Entry) -> str | None:
    event = entry.event
    match event:
        case e.BaselineTaken():
            return "\n".join(f"baseline: {tally.as_text()}" for tally in event.baseline.tallies)
        case e.PlanningStarted():
            return "planning" if event.kind == "first" else f"planning again: {one_line(event.reason, 160)}"
        case e.Escalated():
            return f"moving to the reasoning model: {event.reason}"
        case e.Noted(topic="plan"):
            return f"plan: {event.text}"
        case e.Noted():
            return f"{event.topic}: {event.text}"
        case e.FannedOut():
            return f"{event.subtask}: {len(event.batches)} batches"
        case e.MendingStarted():
            return "\n".join(f"{planned.spec.id}: {planned.spec.title}" for planned in event.subtasks)
        case e.Examined() if event.examination.regressions:
            return "\n".join(
                f"regression: {one_line(each.as_text(), 200)}" for each in event.examination.regressions
            )
        case e.AttemptStarted():
            return f"{event.subtask}: started" + (f" attempt {event.attempt}" if event.attempt > 1 else "")
        case e.Finished():
            return f"{event.subtask}: {event.status} {(event.commit or '')[:10]}".rstrip()
        case e.SubtaskFailed():
            return f"{event.subtask}: failed. {one_line(event.reason, 160)}"
        case e.Asked() if event.subtask:
            return f"{event.subtask} asks: {one_line(event.text, 300)}"
        case e.GateJudged() if event.verdict.passed and event.holds:
            return f"final gate: the checks pass, with {counted(len(event.holds), 'finding')} still open"
        case e.GateJudged():
            return f"final gate: {'passed' if event.verdict.passed else 'failed'}"
    return None
