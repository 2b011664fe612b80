"""Queries on the journal. Each is answered from an index, whatever else is stored."""

import json
import os
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

from core.errors import UsageError
from core.results import Progress
from core.steps import Step
from supervisor.home import Home
from supervisor.journal import ownership
from supervisor.journal.decoding import decoded, from_stored
from supervisor.journal.events import Event
from supervisor.journal.schema import connect
from supervisor.journal.state import ACTIVE, Checkpoint, Run, SubtaskState, TaskState

INTERRUPTED = "The process that ran it has stopped."
E = TypeVar("E", bound=Event)


class NoSuchRun(UsageError):
    pass


class Entry(NamedTuple):
    seq: int
    ts: float
    role: str  # empty for the supervisor's own events
    subtask: str
    attempt: int
    actor: str  # the person who caused it
    event: Event | Step


class Spend(NamedTuple):
    role: str
    subtask: str
    model: str
    currency: str
    calls: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    cost: float | None
    cost_on_reasoning: float | None
    seconds: float


class Reader:
    """With a `tenant`, the runs of every other tenant do not exist."""

    def __init__(self, home: Home, tenant: str | None = None) -> None:
        self.home = home
        self.tenant = tenant
        self.db = connect(home)

    def close(self) -> None:
        self.db.close()

    def resolve(self, name: str) -> str:
        """A run's id, from an id, a unique prefix or `last`, which prefers the repository that we are in."""
        name, folder = (text.encode(errors="replace").decode() for text in (name, os.getcwd()))
        if name == "last":
            here = "instr(? || '/', repo || '/') = 1"
            rows = self._runs(f"1 ORDER BY {here} DESC, created DESC LIMIT 1", folder, columns="id")
            if not rows:
                raise NoSuchRun('There are no runs yet. Start one with: oxherd run "GOAL"')
        else:
            rows = self._runs("id >= ? AND id < ? LIMIT 6", name, name + "~", columns="id") if name else []
        if not rows:
            raise NoSuchRun(f"No run has an id that starts with {name!r}. List them with: oxherd runs")
        if len(rows) > 1:
            raise NoSuchRun(f"{name!r} could be {', '.join(row['id'] for row in rows)}. Give more of the id.")
        return str(rows[0]["id"])

    def runs(self, limit: int = -1, offset: int = 0) -> list[Run]:
        rows = self._runs("1 ORDER BY created DESC LIMIT ? OFFSET ?", limit, offset)
        return [self._as_it_stands(from_stored(Run, row["data"])) for row in rows]

    def with_idempotency_key(self, key: str) -> str | None:
        rows = self._runs("idempotency_key = ?", key, columns="id")
        return str(rows[0]["id"]) if rows else None

    def run(self, run: str) -> Run:
        return self._as_it_stands(self._stored(run))

    def state(self, run: str) -> TaskState:
        state = self.stored_state(run)
        stands = self._as_it_stands(state.run)
        # The run may have ended between the two looks.
        return state if stands is state.run else TaskState(stands, self.stored_state(run).subtasks)

    def stored_state(self, run: str) -> TaskState:
        self.db.execute("BEGIN")
        with self.db:
            rows = self.db.execute("SELECT data FROM subtasks WHERE run = ?", (run,)).fetchall()
            subtasks = (from_stored(SubtaskState, row["data"]) for row in rows)
            state = TaskState(self._stored(run), {subtask.id: subtask for subtask in subtasks})
            for row in self.db.execute("SELECT data FROM checkpoints WHERE run = ?", (run,)):
                state.checkpoint = from_stored(Checkpoint, row["data"])
            return state

    def batches(self, run: str, parent: str) -> list[str]:
        query = "SELECT id FROM subtasks WHERE run = ? AND id > ? AND id < ? AND json_extract(data, '$.parent') = ?"
        rows = self.db.execute(f"{query} ORDER BY length(id), id", (run, f"{parent}-", f"{parent}.", parent))
        return [row["id"] for row in rows]

    def progress(self, run: str) -> dict[str, int]:
        rows = self.db.execute("SELECT status, count(*) FROM subtasks WHERE run = ? GROUP BY 1", (run,))
        return {status: count for status, count in rows if status not in ("expanded", "dropped")}

    def testing(self, run: Run) -> list[Progress]:
        """The checks that have been running for a while."""
        row = self.db.execute("SELECT data FROM progress WHERE run = ?", (run.id,)).fetchone()
        return from_stored(list[Progress], row["data"]) if row and run.status in ACTIVE else []

    def spend(self, run: str) -> list[Spend]:
        columns = ", ".join(Spend._fields)
        return [Spend(*row) for row in self.db.execute(f"SELECT {columns} FROM spend WHERE run = ?", (run,))]

    def entries(self, run: str, after: int = 0) -> Iterator[Entry]:
        query = "SELECT * FROM events INDEXED BY events_by_run WHERE run = ? AND seq > ? ORDER BY seq"
        return map(_entry, self.db.execute(query, (run, after)))

    def entries_of(self, run: str, subtask: str, after: int = 0, role: str | None = None) -> list[Entry]:
        """One subtask's own entries and the steps linked to it, attempt by attempt."""
        own = "SELECT * FROM events INDEXED BY events_by_subtask WHERE run = ? AND subtask = ? AND seq > ?"
        linked = (
            "SELECT seq, ts, kind, role, actor, data, links.subtask, links.attempt FROM links"
            " JOIN events USING (seq) WHERE links.run = ? AND links.subtask = ? AND seq > ?"
        )
        queries = [f"{query} AND role = coalesce(?, role)" for query in (own, linked)]
        found = [
            _entry(row) for query in queries for row in self.db.execute(query, (run, subtask, after, role))
        ]
        return sorted(found, key=lambda entry: (entry.attempt, entry.seq))

    def entries_of_kinds(self, run: str, *kinds: type[Event]) -> Iterator[Entry]:
        query = "SELECT * FROM events INDEXED BY events_by_kind WHERE run = ? AND kind IN ({}) ORDER BY seq"
        names = [kind.tag for kind in kinds]
        return map(_entry, self.db.execute(query.format(", ".join("?" * len(names))), (run, *names)))

    def entry(self, run: str, seq: int) -> Entry | None:
        row = self.db.execute("SELECT * FROM events WHERE seq = ? AND run = ?", (seq, run)).fetchone()
        return _entry(row) if row else None

    def steps_holding(self, run: str, text: str) -> Iterator[Entry]:
        """Steps whose stored form holds the text, in any ASCII case. This one reads the whole run."""
        query = (
            "SELECT * FROM events WHERE run = ? AND role != '' AND instr(lower(data), lower(?)) ORDER BY seq"
        )
        return map(_entry, self.db.execute(query, (run, json.dumps(text)[1:-1])))

    def position(self, run: str) -> int:
        """Grows whenever anything happens to the run."""
        return self.db.execute("SELECT max(seq) FROM events WHERE run = ?", (run,)).fetchone()[0] or 0

    def repositories(self) -> list[str]:
        """Those of earlier runs, the most recently used first."""
        rows = self._runs("1 GROUP BY repo ORDER BY max(created) DESC", columns="repo")
        return [row["repo"] for row in rows]

    def every(self, run: str, kind: type[E]) -> Iterator[E]:
        """Events of one kind, newest first."""
        query = "SELECT data FROM events WHERE run = ? AND kind = ? ORDER BY seq DESC"
        rows = self.db.execute(query, (run, kind.tag)).fetchall()
        return (from_stored(kind, row["data"]) for row in rows)

    def latest(self, run: str, kind: type[E]) -> E | None:
        query = "SELECT data FROM events WHERE run = ? AND kind = ? ORDER BY seq DESC LIMIT 1"
        row = self.db.execute(query, (run, kind.tag)).fetchone()
        return from_stored(kind, row["data"]) if row else None

    def _runs(self, condition: str, *values: object, columns: str = "data") -> list[sqlite3.Row]:
        query = f"SELECT {columns} FROM runs WHERE coalesce(?, tenant) = tenant AND {condition}"
        return self.db.execute(query, (self.tenant, *values)).fetchall()

    def _stored(self, run: str) -> Run:
        rows = self._runs("id = ?", run)
        if not rows:
            raise NoSuchRun(f"There is no run {run!r}. List them with: oxherd runs")
        return from_stored(Run, rows[0]["data"])

    def _as_it_stands(self, run: Run) -> Run:
        """A killed process cannot say so, but it drops its lock."""
        if run.status in ACTIVE and not ownership.is_owned(self.home, run.id):
            run = self._stored(run.id)
            if run.status in ACTIVE:
                run.status, run.reason = "paused", INTERRUPTED
        return run


def _entry(row: sqlite3.Row) -> Entry:
    event = decoded(row["kind"], row["data"])
    return Entry(row["seq"], row["ts"], row["role"], row["subtask"], row["attempt"], row["actor"], event)
