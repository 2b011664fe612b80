"""One running server, and who is calling it."""

import secrets
from contextlib import closing
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from supervisor.home import Home
from supervisor.journal.schema import connect
from supervisor.journal.team import Team, Tenant


@dataclass(frozen=True)
class Caller:
    name: str  # as the audit log gives it
    tenant: Tenant | None = None  # None: the owner, who sees every run
    token: str = field(default="", repr=False)


@dataclass(frozen=True)
class Site:
    home: Home
    url: str  # where people reach it, with no path
    owner: str
    repository: str | None = None  # the one that it was started in
    owner_token: str = field(default_factory=lambda: secrets.token_urlsafe(32), repr=False)

    @property
    def cookie(self) -> str:
        # Browsers share cookies between the ports of a host.
        return f"oxherd-{urlsplit(self.url).port or 'token'}"

    def cookie_header(self, token: str) -> str:
        """An empty token signs out."""
        lasts = 30 * 86_400 if token else 0
        secure = "; Secure" if self.url.startswith("https:") else ""
        return f"{self.cookie}={token}; Path=/; Max-Age={lasts}; HttpOnly; SameSite=Lax{secure}"

    def identify(self, token: str) -> Caller | None:
        if not token.isascii():
            return None
        if secrets.compare_digest(token, self.owner_token):
            return Caller(self.owner, None, token)
        with closing(connect(self.home)) as db:
            team = Team(db)
            found = team.valid_token(token)
            return (
                Caller(f"{found.tenant}/{found.person}", team.tenant(found.tenant), token) if found else None
            )

    def is_revoked(self, token: str) -> bool:
        with closing(connect(self.home)) as db:
            return any(each.revoked and token.startswith(f"oxh_{each.id}_") for each in Team(db).tokens())

    def without_paths(self, text: str, tenant: Tenant | None) -> str:
        """A message as a tenant gets it, with names in place of the server's folders."""
        if not tenant:
            return text
        names = {path: name for name, path in tenant.repositories.items()}
        names |= {
            str(self.home.config): "the server's configuration",
            str(self.home.data): "the server's data",
        }
        for path in sorted(names, key=len, reverse=True):
            text = text.replace(path, names[path])
        return text
