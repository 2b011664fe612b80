"""A run's progress as plain lines, for a pipe or a log."""

from supervisor.cli.output import one_line
from supervisor.journal import events as e
from supervisor.journal.reader import Entry


def progress_line(entry: Entry) -> str | None:
    match event := entry.event:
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
        case e.GateJudged():
            return f"final gate: {'passed' if event.verdict.passed else 'failed'}"
    return None
