"""What `oxherd doctor` says about the sandbox of one machine."""

import asyncio
import tempfile
from pathlib import Path

import pygit2

from sandbox.api import Command, Diagnosis, Project, SandboxLost, SandboxUnavailable
from sandbox.limits import Limits
from sandbox.local import open_local
from sandbox.policy import Policy

_TOOLS = ("git", "ast-grep", "python", "python3", "uv", "conda", "node", "go", "cargo", "java", "mvn", "make")


async def diagnose_machine(backend: str, policy: Policy) -> list[Diagnosis]:
    try:
        if backend == "docker":
            return await _diagnose_docker(policy)
        tools = await _toolchains(backend, policy)
    except (SandboxUnavailable, SandboxLost) as error:
        return [Diagnosis("sandbox", False, str(error))]
    if backend == "none":
        return [Diagnosis("sandbox", True, "none: commands run on this machine with no isolation"), tools]
    limits = Limits(policy)
    orphans = _orphans(len(limits.cgroups.orphans()) if limits.cgroups else 0, "control groups")
    network = "with the network open" if policy.network else "with no network"
    working = Diagnosis("sandbox", True, f"bubblewrap runs commands {network}")
    return [working, Diagnosis("limits", True, f"{_sizes(policy)}: {limits.describe()}"), tools, orphans]


async def _diagnose_docker(policy: Policy) -> list[Diagnosis]:
    from sandbox.container.engine import Engine

    engine = await asyncio.to_thread(Engine, policy)
    unheld = engine.unheld_limits
    held = f"the engine cannot limit {' or '.join(unheld)}" if unheld else "held by the engine's cgroups"
    found = [
        Diagnosis("sandbox", True, f"docker {engine.info['ServerVersion']}"),
        Diagnosis("limits", not unheld, f"{_sizes(policy)}, {policy.cpus:g} CPUs: {held}"),
        _orphans(len(await asyncio.to_thread(engine.orphans)), "containers"),
    ]
    if not policy.image and not await asyncio.to_thread(engine.find_image):
        return [*found, Diagnosis("image", True, f"the first run will build it on {policy.base_image}")]
    return [*found, Diagnosis("image", True, engine.image_name), await _toolchains("docker", policy)]


async def _toolchains(backend: str, policy: Policy) -> Diagnosis:
    """Asks a real sandbox, so that the answer is what commands will find."""
    with tempfile.TemporaryDirectory(prefix="oxherd-doctor-") as name:
        folder = Path(name, "store")
        store = pygit2.init_repository(folder, bare=True)
        who = pygit2.Signature("Oxherd", "oxherd@localhost")
        base = str(store.create_commit(None, who, who, "Empty", store.TreeBuilder().write(), []))
        project = Project(Path(name, "checkout"), folder, Path(name, "scratch"), base)
        sandbox = await open_local(backend, policy, project, lambda _: None)
        try:
            script = f"for tool in {' '.join(_TOOLS)}; do command -v $tool >/dev/null && echo $tool; done"
            found = (await sandbox.session().run(base, Command(script, timeout=30))).stdout.split()
        finally:
            await sandbox.close()
    return Diagnosis("toolchains", True, ", ".join(found) or "none found")


def _sizes(policy: Policy) -> str:
    memory, tmp = policy.memory >> 20, policy.tmp_size >> 20
    return f"{memory} MiB, {policy.processes} processes, {tmp} MiB of /tmp, {policy.timeout:g} s"


def _orphans(count: int, kind: str) -> Diagnosis:
    detail = f"{count} {kind} outlived their run; `oxherd clean` removes them" if count else "none"
    return Diagnosis("orphans", True, detail)
