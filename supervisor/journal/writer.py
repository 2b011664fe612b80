"""Writing a run. Events and the tables derived from them change in one transaction."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from typing import Self

from core.codec import to_json
from core.errors import UsageError
from core.results import Progress
from core.steps import Checked, Replied, Role, Step, ToolRan
from supervisor.home import Home
from supervisor.journal import ownership, tables
from supervisor.journal.decoding import decoded
from supervisor.journal.events import AttemptStarted, Event, Message, RunCreated
from supervisor.journal.reader import Entry, Reader
from supervisor.journal.reducer import apply
from supervisor.journal.schema import transaction
from supervisor.journal.state import Run, SubtaskState, TaskState

_QUIET_SECONDS = 2
_ADD_SPEND = """
    INSERT INTO spend VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
        calls = calls + excluded.calls, input_tokens = input_tokens + excluded.input_tokens,
        cached_tokens = cached_tokens + excluded.cached_tokens,
        output_tokens = output_tokens + excluded.output_tokens, cost = cost + excluded.cost,
        cost_on_reasoning = cost_on_reasoning + excluded.cost_on_reasoning, seconds = seconds + excluded.seconds
"""


class RunIsBusy(UsageError):
    pass


class Journal:
    """A run that this process owns."""

    def __init__(self, reader: Reader, state: TaskState, lock: int) -> None:
        self.reader = reader
        self.home = reader.home
        self.state = state
        self.lock = lock
        self.listeners: list[Callable[[Entry], None]] = []
        self.testing: dict[object, Progress] = {}  # the checks that have been running for a while
        self.progress_listeners: list[Callable[[Progress], None]] = []
        self._db = reader.db

    @classmethod
    def create(cls, home: Home, run: Run, *events: Event, actor: str) -> Self:
        journal = cls(Reader(home), TaskState(run, {}), _own(home, run.id))
        try:
            journal.append(RunCreated(deepcopy(run)), *events, actor=actor)
        except BaseException:
            journal.close()
            raise
        return journal

    @classmethod
    def open(cls, home: Home, run: str, lock: int | None = None) -> Self:
        """`lock` is a descriptor that a parent process handed over."""
        lock = _own(home, run) if lock is None else lock
        reader = Reader(home)
        reader.db.execute("DELETE FROM progress WHERE run = ?", (run,))
        return cls(reader, reader.stored_state(run), lock)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.lock >= 0:
            self.reader.close()
            os.close(self.lock)
            self.lock = -1

    @property
    def run(self) -> Run:
        return self.state.run

    def append(self, *events: Event, actor: str = "", taken: int | None = None) -> None:
        """All of the events or none. `taken` is the inbox message that they come from."""
        try:
            with transaction(self._db):
                entries = [self._apply(event, actor) for event in events]
                tables.save_run(self._db, self.run)
                if taken is not None:
                    self._db.execute("DELETE FROM inbox WHERE id = ?", (taken,))
        except BaseException:
            # Memory must not run ahead of the disk.
            if not isinstance(events[0], RunCreated):
                self.state = self.reader.stored_state(self.run.id)
            raise
        self._announce(entries)

    def record(
        self, step: Step, role: Role, subtask: str = "", attempt: int = 0, also: Sequence[SubtaskState] = ()
    ) -> None:
        """Add a step to a transcript, and show it in those of the subtasks in `also`."""
        with transaction(self._db):
            entry = self._insert(step, role, subtask, attempt, "")
            self._link((other.id, other.attempts, entry.seq) for other in also)
            spend = _spend(step, role)
            if spend:
                self._db.execute(_ADD_SPEND, (self.run.id, role, subtask, *spend))
        self._announce([entry])

    def note_progress(self, progress: Progress) -> None:
        was_shown = self.testing.pop(progress.job, None) if progress.ended else None
        if not progress.ended and progress.seconds >= _QUIET_SECONDS:
            self.testing[progress.job] = progress
            for listener in self.progress_listeners:
                listener(progress)
        elif not was_shown:
            return
        self._db.execute(
            "INSERT OR REPLACE INTO progress VALUES (?, ?)",
            (self.run.id, to_json(list(self.testing.values()))),
        )

    def messages(self) -> list[tuple[int, float, str, Message]]:
        """What waits in the inbox: its id, time, sender and content."""
        rows = self._db.execute("SELECT * FROM inbox WHERE run = ? ORDER BY id", (self.run.id,))
        return [(row["id"], row["ts"], row["actor"], decoded(row["kind"], row["data"])) for row in rows]

    def _apply(self, event: Event, actor: str) -> Entry:
        name = getattr(event, "subtask", "")
        attempt = getattr(event, "attempt", self.state.subtasks[name].attempts if name else 0)
        entry = self._insert(event, "", name, attempt, actor)
        checkpoint = self.state.checkpoint
        tables.save_subtasks(self._db, self.run.id, apply(self.state, event, entry.seq, entry.ts))
        if self.state.checkpoint is not checkpoint:
            tables.save_checkpoint(self._db, self.state)
        if isinstance(event, AttemptStarted):
            self._link((name, attempt, seq) for seq in self.state.subtasks[name].restart.kept_steps)
        return entry

    def _insert(self, event: Event | Step, role: str, subtask: str, attempt: int, actor: str) -> Entry:
        ts, kind, seconds = time.time(), event.tag, getattr(event, "seconds", 0.0)
        cursor = self._db.execute(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (self.run.id, ts, kind, role, subtask, attempt, actor, seconds, to_json(event)),
        )
        return Entry(cursor.lastrowid or 0, ts, role, subtask, attempt, actor, event)

    def _link(self, links: Iterable[tuple[str, int, int]]) -> None:
        self._db.executemany(
            "INSERT INTO links VALUES (?, ?, ?, ?)", ((self.run.id, *link) for link in links)
        )

    def _announce(self, entries: list[Entry]) -> None:
        for entry in entries:
            for listener in self.listeners:
                listener(entry)


def post(reader: Reader, run: str, message: Message, actor: str) -> int:
    """Leave a message for whichever process owns the run, now or next."""
    row = (run, time.time(), message.tag, actor, to_json(message))
    return reader.db.execute("INSERT INTO inbox VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid or 0


def is_taken(reader: Reader, message: int) -> bool:
    return not reader.db.execute("SELECT 1 FROM inbox WHERE id = ?", (message,)).fetchall()


def forget(journal: Journal) -> None:
    db = journal.reader.db
    with transaction(db):
        for table in ("events", "links", "subtasks", "checkpoints", "progress", "spend", "inbox"):
            db.execute(f"DELETE FROM {table} WHERE run = ?", (journal.run.id,))
        db.execute("DELETE FROM runs WHERE id = ?", (journal.run.id,))


def _own(home: Home, run: str) -> int:
    lock = ownership.take(home, run)
    if lock is None:
        raise RunIsBusy(
            f"Another process is running {run}. Wait for it, or stop it with: oxherd cancel {run}"
        )
    return lock


def _spend(step: Step, role: Role) -> tuple[object, ...] | None:
    if isinstance(step, Replied):
        tokens = (step.input_tokens, step.cached_tokens, step.output_tokens)
        return (step.model, step.currency or "", 1, *tokens, step.cost, step.cost_on_reasoning, step.seconds)
    # Roles with no model cost only time.
    if isinstance(step, Checked) or (isinstance(step, ToolRan) and role == "deployer"):
        return ("", "", 0, 0, 0, 0, 0.0, 0.0, 0.0 if getattr(step, "cached", False) else step.seconds)
    return None
