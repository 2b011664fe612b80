"""Webhooks, and the notices that wait to be sent to them. A trigger of the schema queues most of these."""

import base64
import secrets
import time
from typing import NamedTuple

from core.codec import to_json
from supervisor.journal.events import StatusChanged
from supervisor.journal.reader import Reader
from supervisor.journal.schema import transaction

SECRET_PREFIX = "whsec_"
_LONGEST_WAIT = 3600
_AT_ONCE = 16


class Notice(NamedTuple):
    id: str
    tenant: str
    run: str
    ts: float
    kind: str  # of the event behind it
    data: str
    tries: int
    url: str
    secret: str


class Webhook(NamedTuple):
    tenant: str  # empty for the owner's own runs
    url: str
    waiting: int
    error: str | None


class Notices:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._db = reader, reader.db

    def set_webhook(self, tenant: str, url: str) -> str:
        """Returns the new signing secret."""
        secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
        with transaction(self._db):
            self._db.execute("INSERT OR REPLACE INTO webhooks VALUES (?, ?, ?)", (tenant, url, secret))
            self._db.execute("UPDATE notices SET due = ts WHERE tenant = ? AND due IS NOT NULL", (tenant,))
        return secret

    def remove_webhook(self, tenant: str) -> bool:
        with transaction(self._db):
            self._db.execute("DELETE FROM notices WHERE tenant = ?", (tenant,))
            return bool(self._db.execute("DELETE FROM webhooks WHERE tenant = ?", (tenant,)).rowcount)

    def webhooks(self) -> list[Webhook]:
        query = (
            "SELECT webhooks.tenant, url, count(id), max(error) FROM webhooks"
            " LEFT JOIN notices ON notices.tenant = webhooks.tenant AND due IS NOT NULL GROUP BY 1"
        )
        return [Webhook(*row) for row in self._db.execute(query)]

    def queue_interruptions(self) -> None:
        """A process that is killed writes no event, so its run has to be looked for."""
        query = (
            "SELECT id FROM runs JOIN webhooks USING (tenant)"
            " WHERE json_extract(data, '$.status') IN ('planning', 'running')"
        )
        for run in (self._reader.run(row["id"]) for row in self._db.execute(query).fetchall()):
            if run.status == "paused" and self._reader.stored_state(run.id).run.status != "paused":
                event = to_json(StatusChanged(run.status, run.reason))
                self._db.execute(
                    "INSERT OR IGNORE INTO notices (id, tenant, run, ts, kind, data, due)"
                    " VALUES (?, ?, ?, ?, 'status changed', ?, 0)",
                    (f"{run.id}-{run.updated * 1000:.0f}", run.tenant, run.id, run.updated, event),
                )

    def due(self) -> list[Notice]:
        query = (
            f"SELECT {', '.join(Notice._fields)} FROM notices JOIN webhooks USING (tenant)"
            " WHERE due <= ? ORDER BY due LIMIT ?"
        )
        return [Notice(*row) for row in self._db.execute(query, (time.time(), _AT_ONCE))]

    def record_try(self, notice: Notice, error: str) -> None:
        due = time.time() + min(2**notice.tries, _LONGEST_WAIT) if error else None
        query = "UPDATE notices SET due = ?, tries = tries + 1, error = ? WHERE id = ?"
        self._db.execute(query, (due, error, notice.id))
