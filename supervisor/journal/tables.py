"""The tables that hold the task state. All of it is derived from the events."""

import sqlite3
from collections.abc import Iterable

from core.codec import to_json
from supervisor.journal.decoding import decoded
from supervisor.journal.reducer import apply
from supervisor.journal.state import Run, SubtaskState, TaskState


def save_run(db: sqlite3.Connection, run: Run) -> None:
    db.execute(
        "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET data = excluded.data",
        (run.id, run.created, run.tenant, run.repo, run.idempotency_key, to_json(run)),
    )


def save_subtasks(db: sqlite3.Connection, run: str, subtasks: Iterable[SubtaskState]) -> None:
    rows = ((run, subtask.id, subtask.status, to_json(subtask)) for subtask in subtasks)
    db.executemany("INSERT OR REPLACE INTO subtasks VALUES (?, ?, ?, ?)", rows)


def save_checkpoint(db: sqlite3.Connection, state: TaskState) -> None:
    db.execute("DELETE FROM checkpoints WHERE run = ?", (state.run.id,))
    if state.checkpoint:
        db.execute("INSERT INTO checkpoints VALUES (?, ?)", (state.run.id, to_json(state.checkpoint)))


def state_from_events(db: sqlite3.Connection, run: str) -> TaskState:
    query = "SELECT seq, ts, kind, data FROM events WHERE run = ? AND role = '' ORDER BY seq"
    events = [(decoded(tag, data), seq, ts) for seq, ts, tag, data in db.execute(query, (run,))]
    created = events[0][0]
    state = TaskState(created.run, {})
    for event, seq, ts in events:
        apply(state, event, seq, ts)
    return state


def rebuild(db: sqlite3.Connection, run: str) -> None:
    state = state_from_events(db, run)
    save_run(db, state.run)
    save_subtasks(db, run, state.subtasks.values())
    save_checkpoint(db, state)
