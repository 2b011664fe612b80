"""Deploying a run to a test target, and going back to an earlier release."""

import asyncio
from contextlib import ExitStack, suppress
from pathlib import Path

from agents.deployer.orders import Failed, Outcome
from core.codec import Json
from core.errors import UsageError
from sandbox.api import SandboxLost, SandboxUnavailable
from supervisor.config import RepositorySettings, UserConfig
from supervisor.deploy.dispatch import Dispatcher, Progress
from supervisor.deploy.requests import write_request
from supervisor.deploy.targets import Chosen, require_usable, settings_of
from supervisor.home import Home
from supervisor.journal.state import Run
from supervisor.journal.writer import Journal
from supervisor.releases.records import FILES, builds


def require_done(run: Run) -> str:
    """The verified commit."""
    if run.status != "done" or not run.delivered:
        raise UsageError(
            f"Only a verified result is deployed, and run {run.id} is {run.status}. See: oxherd status {run.id}"
        )
    return run.delivered


def deploy(journal: Journal, config: UserConfig, chosen: Chosen, actor: str, progress: Progress) -> Json:
    from supervisor.deploy.build import Builder
    from supervisor.git.store import Store
    from supervisor.project import project_for
    from supervisor.redaction import redactor_for

    home, run = journal.home, journal.run
    commit, settings = require_done(run), settings_of(run)
    project = project_for(home, run.repo, run.base, RepositorySettings.model_validate(run.settings), config)
    store = Store(project.store)
    redactor = redactor_for(store, run.head, project.denied, config)
    sender = Dispatcher(home, require_usable(chosen), actor, progress, journal, redactor)
    builder = Builder(home, run, settings, config.sandbox, project, redactor, sender.record, progress)
    try:
        release = asyncio.run(builder.release(store.tree_of(commit), sender.ledger()))
    except SandboxUnavailable as error:
        raise UsageError(redactor.redact(str(error))) from None
    except (Failed, SandboxLost, OSError) as error:
        return sender.conclude(Outcome("failed", reason=redactor.redact(str(error)))) | {"run": run.id}
    outcome = asyncio.run(sender.send(release, builds(home) / release.version / FILES))
    request: Path | None = None
    if outcome.status == "live":
        request = write_request(journal, release, f"on {chosen.name}, {outcome.evidence}")
    return sender.conclude(outcome) | {
        "run": run.id,
        "artifact_hash": release.artifact_hash,
        "request": request and str(request),
    }


def rollback(home: Home, chosen: Chosen, version: str, actor: str, progress: Progress) -> Json:
    """Its steps go into the transcript of the run whose release it takes down."""
    sender = Dispatcher(home, require_usable(chosen), actor, progress)
    ledger = sender.ledger()
    if not ledger.releases:
        raise UsageError(f"Nothing has been deployed to {chosen.name}. Start with: oxherd deploy RUN")
    with ExitStack() as stack:
        # A run that is busy or forgotten must not stand in the way of a rollback.
        with suppress(UsageError):
            leaving = ledger.releases.get(ledger.live or "")
            if leaving:
                sender.journal = stack.enter_context(Journal.open(home, leaving.run))
        return sender.conclude(asyncio.run(sender.send(version=version)))
