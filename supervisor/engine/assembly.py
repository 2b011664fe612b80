"""The one place where a run's real collaborators are built."""

import os
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache
from pathlib import Path

from agents.codemap.codemap import CodeMap
from agents.gateway.presets import credentials
from agents.guard.secrets import Redactor, denied_globs
from agents.runtime.tools.mcp import connect
from agents.verifier.verifier import Verifier
from core.globs import Globs
from core.trees import EXECUTABLE, REGULAR
from sandbox.api import Project
from sandbox.backends import open_sandbox
from supervisor.config import RepositorySettings, UserConfig
from supervisor.engine.context import Context
from supervisor.engine.models.metered import Models
from supervisor.git.store import Store
from supervisor.journal.events import Noted
from supervisor.journal.writer import Journal


def project_of(journal: Journal, config: UserConfig) -> Project:
    run, home = journal.run, journal.home
    settings = RepositorySettings.model_validate(run.settings)
    return Project(
        checkout=Path(run.repo),
        store=home.store(run.repo),
        scratch=home.project(run.repo) / "scratch",
        base=run.base,
        denied=denied_globs([*config.deny, *settings.deny]),
        include=Globs(settings.include),
        setup=tuple(settings.setup),
    )


def redactor_for(project: Project, store: Store, config: UserConfig) -> Redactor:
    tree = store.tree_of(project.base)

    def contents(*, denied: bool) -> Iterator[bytes]:
        for path, entry in store.entries(tree).items():
            if entry.mode in (REGULAR, EXECUTABLE) and (path in project.denied) == denied:
                yield store.blob(entry.blob)

    @cache
    def already_visible(secret: str) -> bool:
        wanted = secret.encode(errors="replace")
        return any(wanted in content for content in contents(denied=False))

    keys = credentials(config.models, os.environ)
    keys |= {
        value
        for server in config.mcp.values()
        for name in server.variables
        if (value := os.environ.get(name))
    }
    keys |= {os.environ.get(name, "").strip() for name in config.target_variables()}
    return Redactor(keys, contents(denied=True), already_visible, config.redact_personal_data)


@asynccontextmanager
async def assemble(journal: Journal, config: UserConfig, models: Models) -> AsyncIterator[Context]:
    project = project_of(journal, config)
    store = Store(project.store)
    redactor = redactor_for(project, store, config)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(models.gateway.close)
        sandbox = await open_sandbox(
            config.sandbox, project, lambda text: journal.append(Noted("sandbox", text))
        )
        stack.push_async_callback(sandbox.close)
        yield Context(
            journal=journal,
            config=config,
            settings=RepositorySettings.model_validate(journal.run.settings),
            store=store,
            project=project,
            sandbox=sandbox,
            verifier=Verifier(sandbox, store, redactor, project, config.sandbox.timeout),
            codemap=CodeMap(store, project.scratch / "outlines"),
            redactor=redactor,
            models=models,
            mcp_tools=await stack.enter_async_context(connect(config.mcp, os.environ)),
        )
