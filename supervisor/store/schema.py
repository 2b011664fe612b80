"""Opening the journal. `PRAGMA user_version` counts the migrations that have run."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from agents.contracts.errors import UsageError
from supervisor.home import Home

# Append only: a released migration never changes.
MIGRATIONS = [
    """
    CREATE TABLE events (
        seq INTEGER PRIMARY KEY, run TEXT NOT NULL, ts REAL NOT NULL, kind TEXT NOT NULL,
        role TEXT NOT NULL, subtask TEXT NOT NULL, attempt INTEGER NOT NULL, actor TEXT NOT NULL,
        seconds REAL NOT NULL, data TEXT NOT NULL
    );
    CREATE INDEX events_by_run ON events (run, seq);
    CREATE INDEX events_by_subtask ON events (run, subtask, seq);
    CREATE INDEX events_by_kind ON events (run, kind, seq);
    -- A step that also belongs to another transcript: a check of a whole stack, or what a fork inherits.
    CREATE TABLE links (
        run TEXT NOT NULL, subtask TEXT NOT NULL, attempt INTEGER NOT NULL, seq INTEGER NOT NULL,
        PRIMARY KEY (run, subtask, attempt, seq)
    ) WITHOUT ROWID;
    CREATE TABLE runs (
        id TEXT PRIMARY KEY, created REAL NOT NULL, tenant TEXT NOT NULL, repo TEXT NOT NULL,
        idempotency_key TEXT, data TEXT NOT NULL, UNIQUE (tenant, idempotency_key)
    );
    CREATE INDEX runs_by_age ON runs (created);
    CREATE TABLE subtasks (
        run TEXT NOT NULL, id TEXT NOT NULL, status TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (run, id)
    );
    CREATE TABLE spend (
        run TEXT NOT NULL, role TEXT NOT NULL, subtask TEXT NOT NULL, model TEXT NOT NULL,
        currency TEXT NOT NULL, calls INTEGER NOT NULL, input_tokens INTEGER NOT NULL,
        cached_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, cost REAL, cost_on_reasoning REAL,
        seconds REAL NOT NULL, PRIMARY KEY (run, role, subtask, model, currency)
    ) WITHOUT ROWID;
    -- What people say to a run, until the process that owns it takes it in.
    CREATE TABLE inbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL, ts REAL NOT NULL, kind TEXT NOT NULL,
        actor TEXT NOT NULL, data TEXT NOT NULL
    );
    """,
]


def connect(home: Home) -> sqlite3.Connection:
    home.make_private()
    try:
        db = sqlite3.connect(home.journal, timeout=30, isolation_level=None, check_same_thread=False)
        if _version(db) != len(MIGRATIONS):
            _migrate(db, home)
        # In WAL mode this survives the death of any process, and a power cut can only lose the newest steps.
        db.execute("PRAGMA synchronous = NORMAL")
    except sqlite3.DatabaseError as error:
        raise UsageError(f"Cannot open the journal {home.journal}: {error}.") from None
    db.row_factory = sqlite3.Row
    return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: sqlite3.Connection, home: Home) -> None:
    with open(home.data / "migrate.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        version = _version(db)
        if version > len(MIGRATIONS):
            raise UsageError(
                f"{home.journal} was written by a newer Oxherd (schema {version}). Upgrade to read it."
            )
        db.execute("PRAGMA journal_mode = WAL")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            db.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT;")
