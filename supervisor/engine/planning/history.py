"""The task state in words, for a planner that is asked again."""

import json

from agents.runtime.tools.clipping import head_and_tail
from core.codec import encode
from core.listing import capped
from core.plan import Plan, Subtask
from supervisor.journal.events import PlanProposed
from supervisor.journal.state import FINISHED, SubtaskState
from supervisor.journal.writer import Journal
from supervisor.plans.outline import headline

_FAILURE_CHARS = 6_000
_SHOWN_FAILURES = 4
_SHOWN_LINES = 60


def history(journal: Journal) -> str:
    state, run = journal.state, journal.run
    if not run.planning:
        return ""
    reason = head_and_tail(run.planning.reason, 2 * _FAILURE_CHARS)
    if run.terms is None:
        draft = journal.reader.latest(run.id, PlanProposed)
        return f"# An earlier draft\n{_as_written(draft.plan)}\n\n{reason}" if draft else reason
    subtasks = [subtask for subtask in state.ordered() if subtask.status != "dropped"]
    finished = [subtask for subtask in subtasks if subtask.status in FINISHED]
    left = [subtask for subtask in subtasks if subtask.status not in FINISHED and not subtask.parent]
    complete = state.complete()
    tried = sorted((s for s in state.ordered() if s.failures), key=lambda subtask: subtask.status != "failed")
    sections = {
        "Why you are asked again": [reason],
        "Landed: the files that you see hold these": [_landed(subtask) for subtask in finished],
        "Not landed": [_as_written(s.spec) for s in left if s.id not in complete],
        "Already tried, without success": [_tried(subtask) for subtask in tried[:_SHOWN_FAILURES]],
        "What to submit": [
            "Only the work that is left, in a way that was not tried yet. Whatever has not landed is replaced by "
            "your plan, so include what is still needed of it."
        ],
    }
    return "\n\n".join(
        "\n".join([f"# {title}", *capped(lines, _SHOWN_LINES)]) for title, lines in sections.items() if lines
    )


def _landed(subtask: SubtaskState) -> str:
    name = f"{subtask.id} (it changed nothing)" if subtask.status == "unchanged" else subtask.id
    return " ".join([f"- {name}: {headline(subtask.spec)}.", *subtask.facts])


def _tried(subtask: SubtaskState) -> str:
    files = f" ({', '.join(subtask.spec.files)})" if subtask.parent else ""
    failures = (head_and_tail(failure, _FAILURE_CHARS) for failure in subtask.failures[-2:])
    return "\n".join([f"## {subtask.id}{files}", *failures])


def _as_written(value: Plan | Subtask) -> str:
    return json.dumps(encode(value, defaults=False), ensure_ascii=False)
