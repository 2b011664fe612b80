"""The sandbox of one machine, whichever runner isolates its commands."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path

from core.objects import Objects
from sandbox.api import Command, Outcome, Project, SandboxLost, SandboxUnavailable
from sandbox.installs import is_shadowed
from sandbox.policy import Policy
from sandbox.process import uninterrupted
from sandbox.runner import Runner
from sandbox.session import Host, LocalSession, Surroundings
from sandbox.setup.cache import SetupCache
from sandbox.workspace.extras import Extras
from sandbox.workspace.pool import Pool

Progress = Callable[[str], None]


class LocalSandbox:
    def __init__(self, host: Host, extras: Extras, progress: Progress) -> None:
        self.host = host
        self.pool = Pool(
            host.project.scratch / "workspaces" / host.runner.name, host.objects, host.runner.owner
        )
        self.setup = SetupCache(host, extras, progress) if host.project.setup else None
        self.turns = asyncio.Semaphore(self.capacity)
        self.sessions: set[PooledSession] = set()
        self._plain = Surroundings(extras)

    @property
    def capacity(self) -> int:
        return self.host.policy.concurrency

    def session(self, *, sees_denied: bool = False) -> "PooledSession":
        return PooledSession(self, sees_denied)

    async def close(self) -> None:
        await uninterrupted(self._close())

    async def surroundings(self, tree: str) -> Surroundings | Outcome:
        return await self.setup.surroundings(tree) if self.setup else self._plain

    async def _close(self) -> None:
        await asyncio.gather(*(session.close() for session in list(self.sessions)))
        self.pool.close()
        await self.host.runner.close()


class PooledSession:
    def __init__(self, sandbox: LocalSandbox, sees_denied: bool) -> None:
        self._sandbox = sandbox
        self._session = LocalSession(sandbox.host, sandbox.pool, sees_denied)
        self._running: set[asyncio.Task[Outcome]] = set()

    async def run(self, tree: str, command: Command) -> Outcome:
        self._sandbox.sessions.add(self)
        self._running.add(task := asyncio.ensure_future(self._run(tree, command)))
        task.add_done_callback(self._running.discard)
        return await task

    async def close(self) -> None:
        """Also cancels a command that is still running or waiting."""
        self._sandbox.sessions.discard(self)
        for task in self._running:
            task.cancel()
        await self._session.close()

    async def _run(self, tree: str, command: Command) -> Outcome:
        if isinstance(around := await self._sandbox.surroundings(tree), Outcome):
            return around
        async with self._sandbox.turns:
            return await self._session.run_in(around, tree, command)


async def open_local(
    backend: str, policy: Policy, project: Project, progress: Progress, carried: Path | None = None
) -> LocalSandbox:
    """`carried` stands in for the checkout on a machine that does not have it."""
    check_mounts(policy, project)
    objects = Objects(project.store / "objects")
    extras = Extras.find(project, objects, carried or project.checkout)
    runner = await _runner(backend, policy, project, list(extras.dependencies.values()), progress)
    extras = extras if runner.uses_host_dependencies else extras.without_dependencies()
    host = Host(policy, project, runner, objects)
    host.shadowed = is_shadowed(project.checkout, extras.dependencies.values())
    sandbox = LocalSandbox(host, extras, progress)
    try:
        if sandbox.setup:
            await sandbox.setup.check_base()
        if backend == "docker":
            await _probe(sandbox)
    except BaseException as error:
        await sandbox.close()
        if isinstance(error, SandboxLost):
            raise SandboxUnavailable(
                f"{error}\nCheck the [sandbox] settings with `oxherd doctor`."
            ) from error
        raise
    return sandbox


def check_mounts(policy: Policy, project: Project | None) -> None:
    for mount in policy.mounts:
        if not mount.exists():
            raise SandboxUnavailable(f"sandbox.mounts names {mount}, which does not exist. Remove it there.")
        for private in (project.checkout, project.store, project.scratch) if project else ():
            if private.resolve().is_relative_to(os.path.realpath(mount)):
                raise SandboxUnavailable(
                    f"sandbox.mounts names {mount}, which holds {private}, so commands could read denied "
                    "files. Name the folders inside it that they need."
                )


async def _runner(
    backend: str, policy: Policy, project: Project, dependencies: list[str], progress: Progress
) -> Runner:
    if backend == "bubblewrap":
        from sandbox.bubblewrap import Bubblewrap, probe

        bubblewrap = Bubblewrap(await probe(), policy, project, dependencies)
        await bubblewrap.make_room_for_caches(project.scratch, dependencies)
        return bubblewrap
    if backend == "none":
        from sandbox.unconfined import Unconfined

        return Unconfined(policy, project)
    from sandbox.container.runner import open_docker

    return await open_docker(policy, project, dependencies, progress)


async def _probe(sandbox: LocalSandbox) -> None:
    session = sandbox.session(sees_denied=True)
    try:
        outcome = await session.run(sandbox.host.project.base, Command("test -w .git/HEAD", timeout=60))
    finally:
        await session.close()
    if outcome.exit_code:
        raise SandboxUnavailable(
            f"A container cannot write under {sandbox.host.project.scratch}. Share that folder "
            f"with Docker, or set OXHERD_HOME to one that is shared.\n{outcome.stderr}".strip()
        )
