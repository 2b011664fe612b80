"""One caller's view of the server, for the length of a request."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from agents.gateway.presets import resolve_models
from core.codec import Json
from core.errors import UsageError
from supervisor.config import UserConfig, user_config
from supervisor.journal.reader import Reader
from supervisor.journal.state import Run, SubtaskState, TaskState
from supervisor.journal.team import Team
from supervisor.views.releases import releases_json
from supervisor.views.status import named_subtask, run_json, status_json
from supervisor.web.allowance import Allowance
from supervisor.web.contents import reason_of
from supervisor.web.errors import Refusal
from supervisor.web.site import Caller, Site


class Visit:
    def __init__(self, site: Site, caller: Caller) -> None:
        self.site, self.caller, self.tenant = site, caller, caller.tenant
        self.reader = Reader(site.home, caller.tenant.name if caller.tenant else None)

    def close(self) -> None:
        self.reader.close()

    @cached_property
    def config(self) -> UserConfig:
        return user_config(self.site.home)

    @cached_property
    def repositories(self) -> dict[str, str]:
        """Where the caller may start a run: each path, by its name."""
        if self.tenant:
            return self.tenant.repositories
        named: dict[str, str] = {}
        for path in dict.fromkeys(filter(None, [self.site.repository, *self.reader.repositories()])):
            name = Path(path).name
            if Path(path).is_dir():
                named[f"{name}-{self.site.home.project(path).name[:6]}" if name in named else name] = path
        return named

    @cached_property
    def models(self) -> list[str]:
        with suppress(UsageError):
            return list(resolve_models(self.config.models, os.environ))
        return []

    def state(self, run: str) -> TaskState:
        return self.reader.state(self.reader.resolve(run))

    def subtask(self, state: TaskState, name: str) -> SubtaskState:
        try:
            return named_subtask(state, name)
        except UsageError as error:
            raise Refusal(404, str(error)) from None

    def repository_of(self, run: Run) -> str:
        names = (name for name, path in self.repositories.items() if path == run.repo)
        return next(names, Path(run.repo).name)

    def why_read_only(self, run: Run) -> str:
        """Empty when the caller may act on the run."""
        if not self.tenant or run.repo in self.tenant.repositories.values():
            return ""
        return (
            f"This run's repository is no longer registered to {self.tenant.name}, so the run can only be read. "
            "The server's owner can register it again, or cancel the run."
        )

    def run_json(self, run: Run) -> Json:
        return run_json(run) | self._public(run)

    def status_json(self, state: TaskState) -> Json:
        return status_json(state) | self._public(state.run)

    def releases(self, run: str | None = None) -> Json:
        found = releases_json(self.site.home, self.reader.tenant, run)
        for release in (release for target in found["targets"] for release in target["releases"]):
            release["reason"] = self.site.without_paths(release["reason"], self.tenant)
        return found

    def allowance_of(self, run: Run) -> Allowance | None:
        """What the run's tenant has left for it, if it has a cap."""
        tenant = Team(self.reader.db).tenant(run.tenant) if run.tenant else None
        return Allowance(self.site.home, self.config, tenant, run) if tenant and tenant.cap else None

    def profile(self) -> Json:
        money = None
        if self.tenant and self.tenant.cap:
            allowance = Allowance(self.site.home, self.config, self.tenant)
            money = {"cap": self.tenant.cap} | {
                name: getattr(allowance, name) for name in ("spent", "reserved", "left")
            }
        return {
            "name": self.caller.name,
            "tenant": self.tenant.name if self.tenant else None,
            "repositories": list(self.repositories),
            "models": self.models,
            "requests_a_minute": self.tenant.rate if self.tenant else None,
            "money": money,
        }

    def _public(self, run: Run) -> Json:
        return {
            "repo": self.repository_of(run) if self.tenant else run.repo,
            "reason": self.site.without_paths(reason_of(self.reader, run), self.tenant),
            "tenant": run.tenant or None,
            "url": f"{self.site.url}/runs/{run.id}",
        }


def _visit(request: Request) -> Iterator[Visit]:
    with closing(Visit(request.app.state.site, request.state.caller)) as visit:
        yield visit


# Closed before the response is sent, so that a stream holds no connection to the journal.
Visiting = Annotated[Visit, Depends(_visit, scope="function")]
