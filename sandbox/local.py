"""The sandbox of one machine, whichever runner isolates its commands."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from core.objects import Objects
from sandbox.api import Command, Outcome, Project, SandboxLost, SandboxUnavailable
from sandbox.caches.go_seed import seed_go_cache
from sandbox.editable.following import Following
from sandbox.environments import activated
from sandbox.installs import is_shadowed
from sandbox.layout import Additions
from sandbox.network.routes import certificates, to_ports
from sandbox.policy import Policy
from sandbox.process import uninterrupted
from sandbox.rebuilds.rebuilder import Rebuilder
from sandbox.rebuilds.record import StaleBuilds
from sandbox.runner import Runner
from sandbox.script import SERVICE_FAILED
from sandbox.session import Host, LocalSession, Surroundings, noted
from sandbox.setup.cache import SetupCache
from sandbox.workspace.extras import Extras
from sandbox.workspace.locks import locked
from sandbox.workspace.pool import Pool

Progress = Callable[[str], None]


class LocalSandbox:
    def __init__(self, host: Host, extras: Extras, progress: Progress) -> None:
        self.host = host
        self.pool = Pool(
            host.project.scratch / "workspaces" / host.runner.name, host.objects, host.runner.owner
        )
        self.setup = SetupCache(host, extras, progress)
        self._turns = asyncio.Semaphore(self.capacity)
        self.sessions: set[PooledSession] = set()
        self._following = Following(host)
        self._rebuilder = Rebuilder(host, self._run_alone)
        self._stale = StaleBuilds()
        self._held = AsyncExitStack()
        self._network = certificates(host.runner) if host.policy.network else Additions()

    async def start(self) -> None:
        host = self.host
        self._network += await self._held.enter_async_context(
            to_ports(host.policy, host.project, host.runner)
        )
        await self.setup.of_base()

    @property
    def capacity(self) -> int:
        return 1 if self._shares_servers else self.host.policy.concurrency

    @property
    def _shares_servers(self) -> bool:
        host = self.host
        return bool(host.policy.ports or (host.project.services and not host.runner.has_own_loopback))

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """Where servers are shared, the commands of this project's other runs wait too."""
        alone = locked(self.host.project.scratch / "servers.lock") if self._shares_servers else nullcontext()
        async with self._turns, alone:
            yield

    def session(self, *, sees_denied: bool = False) -> "PooledSession":
        return PooledSession(self, sees_denied)

    async def close(self) -> None:
        await uninterrupted(self._close())

    def stale_builds(self, tree: str) -> Mapping[str, str]:
        return self._stale.of(tree)

    async def run(self, session: LocalSession, tree: str, command: Command) -> Outcome:
        if command.online:
            return await self._run_online(session, tree, command)
        around, note = await self._surroundings(tree), ""
        if isinstance(around, Outcome):
            if session.sees_denied:
                return around
            # A coder must still be able to look around, and to mend what broke.
            said = f"{around.stdout[-1000:]}\n{around.stderr[-1500:]}".strip()
            note = f"this ran on the old dependencies and builds, since making new ones fails:\n{said}"
            around = self._following.adapt(await self.setup.of_base(), tree)
        async with self._turn():
            outcome = await session.run_in(around.plus(self._network), tree, command)
        if session.sees_denied:
            self._stale.note(tree, outcome)
        # Cargo can lock a version from its copy of the index, and only the build finds the crate missing.
        if (
            outcome.exit_code
            and not note
            and "offline" in outcome.stderr
            and self.setup.could_not_fetch(tree)
        ):
            note = f"the change locks other packages. {self.setup.reach(tree)}"
        return noted(outcome, note) if note else outcome

    async def _surroundings(self, tree: str) -> Surroundings | Outcome:
        """An outcome means that the tree's dependencies do not install, or that it does not build."""
        around = await self.setup.surroundings(tree)
        if isinstance(around, Outcome):
            return around
        return await self._rebuilder.refresh(self._following.adapt(around, tree), tree)

    async def _run_alone(self, around: Surroundings, tree: str, command: Command) -> Outcome:
        session = LocalSession(self.host, self.pool, sees_denied=False)
        try:
            async with self._turn():
                return await session.run_in(around, tree, command)
        finally:
            await session.close()

    async def _run_online(self, session: LocalSession, tree: str, command: Command) -> Outcome:
        command = replace(command, timeout=command.timeout or self.host.policy.setup_timeout)
        async with self._turn(), self.setup.for_locking() as around:
            outcome = await session.run_in(around, tree, command)
        return replace(outcome, reach=self.setup.reach(tree))

    async def _close(self) -> None:
        await asyncio.gather(*(session.close() for session in list(self.sessions)))
        self.pool.close()
        await self._rebuilder.close()
        await self._held.aclose()
        await self.host.runner.close()


class PooledSession:
    def __init__(self, sandbox: LocalSandbox, sees_denied: bool) -> None:
        self._sandbox = sandbox
        self._session = LocalSession(sandbox.host, sandbox.pool, sees_denied)
        self._running: set[asyncio.Task[Outcome]] = set()

    async def run(self, tree: str, command: Command) -> Outcome:
        self._sandbox.sessions.add(self)
        task = asyncio.ensure_future(self._sandbox.run(self._session, tree, command))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return await task

    async def close(self) -> None:
        """Also cancels a command that is still running or waiting."""
        self._sandbox.sessions.discard(self)
        for task in self._running:
            task.cancel()
        await self._session.close()


async def open_local(
    backend: str, policy: Policy, project: Project, progress: Progress, carried: Path | None = None
) -> LocalSandbox:
    """`carried` stands in for the checkout on a machine that does not have it."""
    check_mounts(policy, project)
    objects = Objects(project.store / "objects")
    extras = Extras.find(project, objects, carried or project.checkout)
    runner = await _runner(backend, policy, project, list(extras.dependencies.values()), progress)
    if not runner.uses_host_dependencies:
        extras = extras.without_dependencies()
    host = Host(policy, project, runner, objects)
    host.shadowed = is_shadowed(
        project.checkout, extras.dependencies.values(), activated(project.checkout, os.environ)
    )
    sandbox = LocalSandbox(host, extras, progress)
    try:
        await seed_go_cache(host, sandbox.pool, extras)
        await sandbox.start()
        if backend == "docker" or project.services:
            await _probe(sandbox)
    except BaseException as error:
        await sandbox.close()
        if isinstance(error, SandboxLost):
            raise SandboxUnavailable(
                f"{error}\nCheck the [sandbox] settings with `oxherd doctor`."
            ) from error
        raise
    return sandbox


def check_mounts(policy: Policy, project: Project) -> None:
    for mount in policy.mounts:
        if not mount.exists():
            raise SandboxUnavailable(f"sandbox.mounts names {mount}, which does not exist. Remove it there.")
        for private in (project.checkout, project.store, project.scratch):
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
        outcome = await session.run(sandbox.host.project.base, Command("test -w .git/HEAD", timeout=600))
    finally:
        await session.close()
    if SERVICE_FAILED in outcome.outputs or (outcome.limit and sandbox.host.project.services):
        raise SandboxUnavailable(outcome.stderr.strip()[-4000:])
    if outcome.exit_code:
        raise SandboxUnavailable(
            f"A container cannot write under {sandbox.host.project.scratch}. Share that folder "
            f"with Docker, or set OXHERD_HOME to one that is shared.\n{outcome.stderr}".strip()
        )
