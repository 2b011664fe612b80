"""Opening the journal. `PRAGMA user_version` counts the migrations that have run."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from core.errors import UsageError
from core.file_lock import exclusively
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
    """
    CREATE TABLE tenants (
        name TEXT PRIMARY KEY, repositories TEXT NOT NULL, rate INTEGER NOT NULL, cap TEXT NOT NULL
    );
    CREATE TABLE tokens (
        id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, tenant TEXT NOT NULL, person TEXT NOT NULL,
        created REAL NOT NULL, revoked REAL
    );
    -- What was submitted under an idempotency key, so that the key cannot be reused for something else.
    CREATE TABLE submissions (run TEXT PRIMARY KEY, digest TEXT NOT NULL) WITHOUT ROWID;
    -- Forgetting a run does not give its tenant the money back.
    CREATE TABLE forgotten_spend (tenant TEXT NOT NULL, currency TEXT NOT NULL, cost REAL NOT NULL);
    CREATE TRIGGER keep_spend BEFORE DELETE ON spend WHEN old.cost > 0 BEGIN
        INSERT INTO forgotten_spend
        SELECT tenant, old.currency, old.cost FROM runs WHERE id = old.run AND tenant != '';
    END;
    CREATE TABLE webhooks (tenant TEXT PRIMARY KEY, url TEXT NOT NULL, secret TEXT NOT NULL);
    -- `due` is null once the notice has been delivered.
    CREATE TABLE notices (
        id TEXT PRIMARY KEY, tenant TEXT NOT NULL, run TEXT NOT NULL, ts REAL NOT NULL, kind TEXT NOT NULL,
        data TEXT NOT NULL, due REAL, tries INTEGER NOT NULL DEFAULT 0, error TEXT NOT NULL DEFAULT ''
    );
    CREATE INDEX notices_by_due ON notices (due) WHERE due IS NOT NULL;
    -- A notice is queued in its event's own transaction, so none is lost while no server is up.
    CREATE TRIGGER queue_notice AFTER INSERT ON events WHEN CASE new.kind
        WHEN 'Asked' THEN 1
        WHEN 'StatusChanged' THEN json_extract(new.data, '$.status') IN ('done', 'failed', 'cancelled', 'paused')
        WHEN 'RevisionEnded' THEN json_type(new.data, '$.earlier') = 'object'
    END BEGIN
        INSERT INTO notices (id, tenant, run, ts, kind, data, due)
        SELECT new.run || '-' || new.seq, tenant, new.run, new.ts, new.kind, new.data, new.ts
        FROM runs JOIN webhooks USING (tenant) WHERE runs.id = new.run;
    END;
    """,
    """
    CREATE TABLE checkpoints (run TEXT PRIMARY KEY, data TEXT NOT NULL);
    -- How far each running check has come. It changes twice a second, and is no part of the record.
    CREATE TABLE progress (run TEXT PRIMARY KEY, data TEXT NOT NULL);
    DROP TRIGGER queue_notice;
    CREATE TRIGGER queue_notice AFTER INSERT ON events WHEN CASE new.kind
        WHEN 'asked' THEN 1
        WHEN 'status changed' THEN json_extract(new.data, '$.status') IN ('done', 'failed', 'cancelled', 'paused')
        WHEN 'revision undone' THEN 1
    END BEGIN
        INSERT INTO notices (id, tenant, run, ts, kind, data, due)
        SELECT new.run || '-' || new.seq, tenant, new.run, new.ts, new.kind, new.data, new.ts
        FROM runs JOIN webhooks USING (tenant) WHERE runs.id = new.run;
    END;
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
    with exclusively(home.data / "migrate.lock"):
        version = _version(db)
        if version > len(MIGRATIONS):
            raise UsageError(
                f"{home.journal} was written by a newer Oxherd (schema {version}). Upgrade to read it."
            )
        db.execute("PRAGMA journal_mode = WAL")
        if version == len(MIGRATIONS):
            return  # another process was first
        # One transaction, so that a journal is either as it was or wholly migrated.
        with db:
            db.executescript(f"BEGIN IMMEDIATE; {''.join(MIGRATIONS[version:])}")
            if version:
                _upgrade_stored_runs(db, home, version)
            db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _upgrade_stored_runs(db: sqlite3.Connection, home: Home, version: int) -> None:
    """A migration rewrites only events. The task state is then derived from them again."""
    from supervisor.journal import tables, version_3

    if version < 3:
        version_3.upgrade_events(db, home)
    for (run,) in db.execute("SELECT id FROM runs").fetchall():
        tables.rebuild(db, run)
