"""Chooses a backend and shows that it works. Each is imported only when it is chosen."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

from sandbox.api import Project, Sandbox, SandboxUnavailable
from sandbox.policy import Policy


@dataclass(frozen=True)
class Diagnosis:
    name: str
    ok: bool
    detail: str


def backend_name(policy: Policy) -> str:
    if policy.backend != "auto":
        return policy.backend
    return "bubblewrap" if sys.platform == "linux" else "docker"


async def open_sandbox(policy: Policy, project: Project, progress: Callable[[str], None]) -> Sandbox:
    from sandbox import bubblewrap
    from sandbox.local import LocalSandbox
    from sandbox.unconfined import Unconfined
    from sandbox.workspace.extras import Extras
    from sandbox.workspace.objects import Objects

    objects = Objects(project.store / "objects")
    extras = Extras.find(project, objects)
    if backend_name(policy) == "none":
        return LocalSandbox(policy, project, Unconfined(policy, project), objects, extras)
    if backend_name(policy) != "bubblewrap":
        raise SandboxUnavailable(f"The {policy.backend} backend is not available.")
    runner = bubblewrap.Bubblewrap(await bubblewrap.probe(), policy, project, extras.dependencies.values())
    return LocalSandbox(policy, project, runner, objects, extras)


async def diagnose(policy: Policy) -> list[Diagnosis]:
    from sandbox import bubblewrap

    try:
        return [Diagnosis("sandbox", True, await bubblewrap.probe())]
    except SandboxUnavailable as error:
        return [Diagnosis("sandbox", False, str(error))]


def remove_orphans(policy: Policy) -> int:
    return 0
