"""Tenants, and the personal tokens that belong to them. Only a token's hash is kept."""

import hashlib
import json
import secrets
import sqlite3
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from core.errors import UsageError

DEFAULT_RATE = 600


@dataclass(frozen=True)
class Tenant:
    name: str
    repositories: dict[str, str] = field(default_factory=dict)  # name to path
    rate: int = DEFAULT_RATE  # requests a minute
    cap: dict[str, float] = field(default_factory=dict)  # by currency; empty for no cap


class Token(NamedTuple):
    id: str
    tenant: str
    person: str
    created: float
    revoked: float | None


class Team:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def tenants(self) -> list[Tenant]:
        return [_tenant(row) for row in self._db.execute("SELECT * FROM tenants ORDER BY name")]

    def tenant(self, name: str) -> Tenant:
        row = self._db.execute("SELECT * FROM tenants WHERE name = ?", (name,)).fetchone()
        if not row:
            raise UsageError(f"There is no tenant {name!r}. Make it with: oxherd tenant set NAME --repo PATH")
        return _tenant(row)

    def save(self, tenant: Tenant) -> None:
        row = (tenant.name, json.dumps(tenant.repositories), tenant.rate, json.dumps(tenant.cap))
        self._db.execute("INSERT OR REPLACE INTO tenants VALUES (?, ?, ?, ?)", row)

    def issue(self, tenant: str, person: str) -> tuple[str, str]:
        """A new token's id, and the token itself, which cannot be had again."""
        name = secrets.token_hex(4)
        secret = f"oxh_{name}_{secrets.token_urlsafe(32)}"
        row = (name, _digest(secret), self.tenant(tenant).name, person, time.time())
        self._db.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, NULL)", row)
        return name, secret

    def revoke(self, name: str) -> None:
        query = "UPDATE tokens SET revoked = coalesce(revoked, ?) WHERE id = ?"
        if not self._db.execute(query, (time.time(), name)).rowcount:
            raise UsageError("No token has that id. List them with: oxherd token list")

    def tokens(self) -> list[Token]:
        return self._tokens("1 ORDER BY created")

    def valid_token(self, secret: str) -> Token | None:
        return next(iter(self._tokens("digest = ? AND revoked IS NULL", _digest(secret))), None)

    def spent(self, tenant: str) -> dict[str, float]:
        """By currency, over all the runs that the tenant has ever had."""
        query = """
            SELECT currency, total(cost) FROM (
                SELECT currency, cost FROM runs JOIN spend ON spend.run = runs.id WHERE tenant = :tenant
                UNION ALL SELECT currency, cost FROM forgotten_spend WHERE tenant = :tenant
            ) WHERE currency != '' GROUP BY currency
        """
        return dict(self._db.execute(query, {"tenant": tenant}).fetchall())

    def note_submission(self, run: str, digest: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO submissions VALUES (?, ?)", (run, digest))

    def submitted_otherwise(self, run: str, digest: str) -> bool:
        query = "SELECT 1 FROM submissions WHERE run = ? AND digest != ?"
        return bool(self._db.execute(query, (run, digest)).fetchall())

    def _tokens(self, condition: str, *values: str) -> list[Token]:
        query = f"SELECT {', '.join(Token._fields)} FROM tokens WHERE {condition}"
        return [Token(*row) for row in self._db.execute(query, values)]


def _tenant(row: sqlite3.Row) -> Tenant:
    return Tenant(row["name"], json.loads(row["repositories"]), row["rate"], json.loads(row["cap"]))


def _digest(secret: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
