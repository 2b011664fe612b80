"""What `oxherd doctor` says about a repository: its tests are run in the sandbox, just as a run would begin."""

import asyncio
import json
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from agents.gateway.presets import credentials
from agents.guard.secrets import denied_globs
from agents.languages.files import Files
from agents.verifier.before import Expectations
from agents.verifier.runners.detection import usual_command
from agents.verifier.verifier import Verifier
from core.baseline import Baseline, Suite
from core.errors import UsageError
from core.plan import Check
from core.plan_format import checks_of
from sandbox.advice import advice_for
from sandbox.api import Diagnosis, Project, SandboxLost, SandboxUnavailable
from sandbox.backends import open_sandbox
from sandbox.locking.relock import manifests_of
from sandbox.network.registries import suggested_mirrors
from supervisor.config import RepositorySettings, UserConfig, repository_settings
from supervisor.git.checkout import Checkout, inspect
from supervisor.git.snapshot import take_snapshot
from supervisor.git.store import Store
from supervisor.home import Home
from supervisor.project import project_for
from supervisor.redaction import redactor_for

_A_GUESS = "\nThat command is a guess. `oxherd init` writes it to oxherd.toml, where you can change it."


def diagnose_repository(
    home: Home, root: Path, config: UserConfig, progress: Callable[[str], None], *, has_sandbox: bool
) -> Iterator[Diagnosis]:
    try:
        checkout, settings = inspect(root), repository_settings(root)
        home.make_private()
        store, denied = Store(home.store(str(root))), denied_globs([*config.deny, *settings.deny])
        snapshot = take_snapshot(checkout, store, denied, [home.data], credentials(config.models, os.environ))
    except UsageError as error:
        yield Diagnosis("repository", False, str(error))
        return
    verify = settings.model_dump(mode="json")["verify"]
    yield Diagnosis(
        "repository", True, f"{root}; verify: {json.dumps(verify) if verify else 'left to the planner'}"
    )
    project = project_for(home, str(root), snapshot.commit, settings, config)
    yield from _mirrors(project, store, config)
    if has_sandbox:
        yield from _tests(checkout, project, settings, config, progress)


def _mirrors(project: Project, store: Store, config: UserConfig) -> Iterator[Diagnosis]:
    policy = config.sandbox
    if policy.mirrors:
        yield Diagnosis("mirrors", True, ", ".join(policy.mirrors))
    elif not policy.network and policy.backend != "none":
        manifests = manifests_of(store, store.tree_of(project.base), project)
        lines = suggested_mirrors(project.checkout, map(os.path.basename, manifests.blobs), os.environ)
        if lines:
            advice = (
                "Commands can download no packages, which matters only if a change edits your dependencies.\n"
                "To allow it, add this to your config.toml:"
            )
            yield Diagnosis("mirrors", True, f"none\n{advice}\n{lines}")


def _tests(
    checkout: Checkout,
    project: Project,
    settings: RepositorySettings,
    config: UserConfig,
    progress: Callable[[str], None],
) -> list[Diagnosis]:
    store = Store(project.store)
    guess = None if settings.verify else usual_command(Files.of_tree(store, store.tree_of(project.base)))
    checks: list[Check] = [guess] if guess else checks_of(settings.verify)
    if not checks:
        return []
    progress("Running the project's tests in the sandbox.")
    redactor = redactor_for(store, checkout.head, project.denied, config)

    async def take() -> Baseline:
        sandbox = await open_sandbox(config.sandbox, project, progress)
        try:
            verifier = Verifier(sandbox, store, redactor, project, config.sandbox.timeout)
            expected = Expectations(
                config.limits.seconds, settings.known_failures, partial(advice_for, project)
            )
            return await verifier.before.take_baseline(
                store.tree_of(project.base), checks, lambda _: None, expected
            )
        finally:
            await sandbox.close()

    try:
        return [Diagnosis("tests", True, _summary(suite)) for suite in asyncio.run(take()).suites]
    except (UsageError, SandboxUnavailable, SandboxLost) as error:
        # A run would leave the command to the planner, so a wrong guess of ours is no fault of the project.
        note = _A_GUESS if guess else ""
        return [Diagnosis("tests", bool(guess), redactor.redact(f"{error}{note}"))]


def _summary(suite: Suite) -> str:
    counts = [f"{number} {status}" for status, number in (suite.run.counts or {}).items() if number]
    return "\n".join(
        [f"`{suite.command}`: {', '.join(counts) or 'passes'}, in {suite.run.seconds:.1f} s", *suite.notes]
    )
