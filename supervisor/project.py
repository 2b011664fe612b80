"""A repository and its settings, as the sandbox takes them."""

from pathlib import Path

from agents.guard.secrets import denied_globs
from core.globs import Globs
from sandbox.api import Project, Service
from supervisor.config import RepositorySettings, UserConfig
from supervisor.home import Home


def project_for(
    home: Home, repo: str, base: str, settings: RepositorySettings, config: UserConfig
) -> Project:
    return Project(
        checkout=Path(repo),
        store=home.store(repo),
        scratch=home.project(repo) / "scratch",
        base=base,
        denied=denied_globs([*config.deny, *settings.deny]),
        include=Globs(settings.include),
        setup=tuple(settings.setup),
        env=settings.env,
        services=tuple(Service(service.start, service.ready) for service in settings.services),
        lock=settings.lock,
    )
