"""Runs a session's commands in one container, which is removed when the session ends."""

import asyncio
import os
import sys
import time
import uuid
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from docker.types import LogConfig
from docker.types import Mount as DockerMount

from core.new_file import Owner
from sandbox.api import Limit, Project, SandboxUnavailable
from sandbox.container.box import Box, Report
from sandbox.container.engine import ENGINE_ERRORS, Engine
from sandbox.environments import kept_elsewhere
from sandbox.layout import CONTROL, GATE, Mount, arrange, common_mounts, home_for, workspace_mounts
from sandbox.output import Output
from sandbox.policy import Policy
from sandbox.process import to_the_end, uninterrupted
from sandbox.runner import DidNotStart, Exit, Gate, Job
from sandbox.toolchain import SYSTEM_PATH, Finder, Toolchain, within
from sandbox.workspace import disk
from sandbox.workspace.extras import private_paths
from sandbox.workspace.pool import Workspace

_GRACE_SECONDS = 3
_LOOK_SECONDS = 1


class Docker:
    name = "docker"
    uses_host_dependencies = sys.platform == "linux"  # Another system's programs cannot run in a container.
    isolates = True
    has_own_loopback = True

    def __init__(
        self,
        engine: Engine,
        image: tuple[str, dict[str, str]],
        policy: Policy,
        project: Project,
        dependencies: Iterable[str],
    ) -> None:
        self._engine = engine
        self.identity, self._image_env = image
        self._policy = policy
        self._checkout = project.checkout
        self._home = home_for(project)
        self._boxes: dict[Workspace, tuple[object, Box]] = {}
        # A rootless engine maps its root to the user, who is the only one that can write the workspace.
        self.user = (0, 0) if engine.rootless else (os.getuid() or 1000, os.getgid() or 1000)
        self.owner: Owner = self.user if os.getuid() == 0 and not engine.rootless else None
        toolchain = Toolchain()
        if self.uses_host_dependencies:
            finder = Finder(private_paths(project), os.environ)
            toolchain = finder.for_a_container(dependencies, kept_elsewhere(project.checkout, os.environ))
        self._toolchain = toolchain
        self._mounts = common_mounts(policy, project, toolchain, self.user)

    def environment(self, workspace: Workspace, dependencies: dict[str, str]) -> dict[str, str]:
        path = [*self._toolchain.path, self._image_env.get("PATH", ":".join(SYSTEM_PATH))]
        return {**self._toolchain.env, "HOME": self._home, "PATH": ":".join(path)}

    def path_inside(self, source: Path, target: str) -> str:
        return target

    async def run(self, job: Job) -> Exit:
        return await to_the_end(lambda stop: self._run(job, stop))

    async def release(self, workspace: Workspace) -> None:
        held = self._boxes.pop(workspace, None)
        if held:
            await uninterrupted(held[1].remove())

    async def close(self) -> None:
        self._engine.api.close()

    @asynccontextmanager
    async def gate(self, folder: Path) -> AsyncIterator[Gate]:
        """A second container holds it, because Docker Desktop cannot share a host's socket."""
        api, volume = self._engine.api, Mount(f"oxherd-{uuid.uuid4().hex[:12]}", GATE, writable=True)
        options = {"type": "tmpfs", "device": "tmpfs", "o": "mode=1777,size=1m"}
        mounts = [*self._mounts, volume, Mount(str(folder), CONTROL)]
        disk.replace(folder / "script", f"exec python3 -I {CONTROL}/relay.py gate {GATE} {CONTROL}".encode())
        box, errors, listening = None, Output(2000), asyncio.Event()

        def receive(stream: int, data: bytes) -> None:
            errors.add(data.lstrip(b"."))
            if b"listening" in data:
                listening.set()

        try:
            await asyncio.to_thread(api.create_volume, volume.source, None, options, self._engine.labels)
            box = await Box.start(self._engine, self._settings(mounts, "host", "/"))
            serving = asyncio.ensure_future(box.run(f"{CONTROL}/script", receive))
            serving.add_done_callback(lambda _: listening.set())
            await listening.wait()
            if serving.done():
                raise SandboxUnavailable(f"`mirrors` and `ports` need python3 in the image: {errors.text()}")
            yield Gate([volume._replace(writable=False)], "python3")
        finally:
            if box:
                await uninterrupted(box.remove())
            with suppress(*ENGINE_ERRORS):
                await asyncio.to_thread(api.remove_volume, volume.source)

    async def _run(self, job: Job, stop: asyncio.Event) -> Exit:
        box = await self._box(job)
        running = asyncio.ensure_future(box.run(f"{CONTROL}/script", job.receive))
        limit = await self._wait(box, running, stop, job.timeout)
        if not running.done():
            box.interrupt()
            await asyncio.wait([running], timeout=_GRACE_SECONDS)
        if not running.done() or not running.result():
            await self.release(job.workspace)
        report = await running
        if limit:
            return Exit(124 if limit == "time" else 137, limit)
        if not report:
            raise DidNotStart("its container ended, or the Docker engine went away")
        if report.out_of_memory or report.out_of_processes:
            return Exit(137, "memory" if report.out_of_memory else "processes")
        return Exit(report.code)

    async def _wait(
        self, box: Box, running: "asyncio.Future[Report | None]", stop: asyncio.Event, timeout: float
    ) -> Limit | None:
        deadline, stopped = time.monotonic() + timeout, asyncio.ensure_future(stop.wait())
        waits: list[asyncio.Future[Any]] = [running, stopped]
        try:
            while True:
                left = deadline - time.monotonic()
                if left <= 0:
                    return "time"
                pause = min(left, _LOOK_SECONDS)
                if (await asyncio.wait(waits, timeout=pause, return_when=asyncio.FIRST_COMPLETED))[0]:
                    return None
                # A shell that cannot fork tries again for ever, where other programs fail.
                if left > pause and await box.processes() >= self._policy.processes:
                    return "processes"
        finally:
            stopped.cancel()

    async def _box(self, job: Job) -> Box:
        workspace = job.workspace
        listed = [*self._mounts, *workspace_mounts(workspace, self._checkout, self._home), *job.mounts]
        mounts = arrange(listed, self.owner)
        # A mount moves with its folder when a command renames one, and then the container is no longer right.
        places = [
            Path(m.target) for m in job.mounts if within(m.target, [str(self._checkout)]) and not m.writable
        ]
        found = [disk.lstat(workspace.root / place.relative_to(self._checkout)) for place in places]
        shape = mounts, [entry and entry.st_ino for entry in found]
        if workspace not in self._boxes or self._boxes[workspace][0] != shape:
            await self.release(workspace)
            network = "default" if self._policy.network else "none"
            settings = self._settings(mounts, network, str(self._checkout))
            self._boxes[workspace] = shape, await Box.start(self._engine, settings)
        return self._boxes[workspace][1]

    def _settings(self, mounts: list[Mount], network: str, folder: str) -> dict[str, Any]:
        policy, engine = self._policy, self._engine
        cpus = 0 if "cpus" in engine.unheld_limits else min(policy.cpus, engine.info["NCPU"])
        host = engine.api.create_host_config(
            mounts=[
                DockerMount(m.target, m.source, "bind" if m.source[0] == "/" else "volume", not m.writable)
                for m in mounts
            ],
            network_mode=network,
            mem_limit=int(policy.memory),
            memswap_limit=int(policy.memory),
            nano_cpus=int(cpus * 10**9),
            pids_limit=policy.processes,
            read_only=True,
            tmpfs={"/tmp": f"size={int(policy.tmp_size)},exec,mode=1777,uid={self.user[0]}"},
            shm_size=int(policy.tmp_size),
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            init=False,
            auto_remove=True,
            log_config=LogConfig(type="none"),
        )
        user = f"{self.user[0]}:{self.user[1]}"
        return {"image": self.identity, "host_config": host, "user": user, "working_dir": folder}


async def open_docker(
    policy: Policy, project: Project, dependencies: list[str], progress: Callable[[str], None]
) -> Docker:
    loop = asyncio.get_running_loop()

    def report(line: str) -> None:
        loop.call_soon_threadsafe(progress, line)

    engine = await asyncio.to_thread(Engine, policy)
    unheld = engine.unheld_limits
    if unheld:
        progress(
            f"This Docker engine cannot limit {' or '.join(unheld)}; it needs cgroups with those controllers."
        )
    try:
        image = await asyncio.to_thread(engine.image, report)
    finally:
        engine.abandoned = True
    return Docker(engine, image, policy, project, dependencies)
