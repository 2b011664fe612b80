"""A run's state, as `status --json` gives it."""

from core.codec import Json
from core.errors import UsageError
from supervisor.journal.state import Ask, Run, SubtaskState, TaskState

_SHOWN_NAMES = 12


def shown_subtasks(state: TaskState) -> list[SubtaskState]:
    """A fan-out's batches stand for it."""
    return [subtask for subtask in state.ordered() if subtask.status != "expanded"]


def named_subtask(state: TaskState, name: str) -> SubtaskState:
    if name not in state.subtasks:
        names = [subtask.id for subtask in state.ordered()]
        known = ", ".join(names[:_SHOWN_NAMES]) + (", ..." if len(names) > _SHOWN_NAMES else "")
        raise UsageError(f"Run {state.run.id} has no subtask {name!r}. It has: {known or 'none yet'}")
    return state.subtasks[name]


def commit_of(run: Run, subtask: SubtaskState) -> str | None:
    squashed = subtask.commit and run.status == "done" and run.agreed.gate == "end"
    return run.delivered if squashed else run.branch_commits.get(subtask.commit or "", subtask.commit)


def ask_json(ask: Ask) -> Json:
    return {"key": ask.key, "kind": ask.kind, "subtask": ask.subtask, "text": ask.text, "asked": ask.asked}


def run_json(run: Run) -> Json:
    fields = ("id", "goal", "status", "reason", "repo", "base", "created", "trace_id")
    return {name: getattr(run, name) for name in fields} | {
        "asks": [ask_json(ask) for ask in run.asks],
        "branch": run.branch if run.delivered else None,
        "seconds": round(run.working_seconds(), 3),
        "replay": bool(run.options.replay),
    }


def status_json(state: TaskState) -> Json:
    subtasks = [
        {
            "id": subtask.id,
            "status": subtask.status,
            "attempts": subtask.attempts,
            "commit": commit_of(state.run, subtask),
            "after": subtask.after,
            "summary": subtask.summary,
            "facts": subtask.facts,
            "changed": subtask.changed,
            "notes": subtask.notes,
            "failures": subtask.failures,
        }
        for subtask in shown_subtasks(state)
    ]
    return run_json(state.run) | {"subtasks": subtasks}
