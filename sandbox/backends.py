"""Chooses a backend and shows that it works. Each is imported only when it is chosen."""

import asyncio
import sys
from collections.abc import Callable

from sandbox.api import Diagnosis, Project, Sandbox, SandboxUnavailable
from sandbox.policy import Policy

__all__ = ["Diagnosis", "backend_name", "diagnose", "open_sandbox", "remove_orphans"]


def backend_name(policy: Policy) -> str:
    if policy.backend != "auto":
        return policy.backend
    return "bubblewrap" if sys.platform == "linux" else "docker"


async def open_sandbox(policy: Policy, project: Project, progress: Callable[[str], None]) -> Sandbox:
    """Raises SandboxUnavailable, with the fix, unless the backend runs a command and `setup` passes."""
    if policy.backend == "ray":
        from sandbox.cluster.remote import open_cluster

        return await open_cluster(policy, project, progress)
    from sandbox.local import open_local

    if backend_name(policy) == "docker":
        await asyncio.to_thread(remove_orphans, policy)
    return await open_local(backend_name(policy), policy, project, progress)


async def diagnose(policy: Policy) -> list[Diagnosis]:
    if policy.backend == "ray":
        from sandbox.cluster.remote import diagnose_cluster

        return await diagnose_cluster(policy)
    from sandbox.doctor import diagnose_machine

    return await diagnose_machine(backend_name(policy), policy)


def remove_orphans(policy: Policy) -> int:
    """Removes containers and control groups whose supervisor has died, and counts them."""
    if backend_name(policy) == "docker":
        from sandbox.container.engine import Engine

        try:
            return Engine(policy).remove_orphans()
        except SandboxUnavailable:
            return 0  # An engine that is not running has no containers running either.
    from sandbox.cgroups import Cgroups

    cgroups = Cgroups.find()
    return cgroups.remove_orphans() if cgroups else 0
