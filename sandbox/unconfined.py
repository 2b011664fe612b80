"""The backend `none`: a workspace and a cleared environment, but no isolation."""

import os
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from core.new_file import Owner
from sandbox.api import EXCHANGE_VARIABLE, Project
from sandbox.environments import activated
from sandbox.installs import editable_folders
from sandbox.limits import Guard
from sandbox.policy import Policy
from sandbox.process import supervise
from sandbox.runner import START, Exit, Gate, Job
from sandbox.toolchain import Finder, own_programs
from sandbox.workspace import disk
from sandbox.workspace.extras import private_paths
from sandbox.workspace.pool import Workspace

# Only this process holds the other end of stdin, so the read returns if it is killed.
_LIFELINE = "exec 3<&0 </dev/null; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec 3<&-; "


class Unconfined:
    name = "none"
    owner: Owner = None
    uses_host_dependencies = True
    isolates = False
    has_own_loopback = False

    def __init__(self, policy: Policy, project: Project) -> None:
        self._policy = policy
        self._checkout = project.checkout
        self.user = os.getuid(), os.getgid()
        finder = Finder(private_paths(project), activated(project.checkout, os.environ))
        self._toolchain = finder.everything(())
        self.identity = f"{self.name} {self._toolchain.path}"

    def environment(self, workspace: Workspace, dependencies: dict[str, str]) -> dict[str, str]:
        environments = [*dependencies.values(), *filter(None, [self._toolchain.env.get("VIRTUAL_ENV")])]
        # Editable installs point to the checkout, or to where setup ran. The workspace must come first.
        pairs = [(Path(e), root) for e in environments for root in (str(self._checkout), os.path.dirname(e))]
        sources = [str(workspace.root / folder) for pair in pairs for folder in editable_folders(*pair)]
        sources += filter(None, [self._toolchain.env.get("PYTHONPATH")])
        return {
            **self._toolchain.env,
            "HOME": str(workspace.home),
            "TMPDIR": str(workspace.tmp),
            "PATH": ":".join(self._toolchain.path),
            "PYTHONPATH": ":".join(dict.fromkeys(sources)),
        }

    def path_inside(self, source: Path, target: str) -> str:
        return str(source)

    async def run(self, job: Job) -> Exit:
        workspace = job.workspace
        await self._link(job)
        guard = Guard(self._policy, workspace, None)
        arguments = ["/bin/sh", "-c", _LIFELINE + START, str(workspace.control / "script")]

        def kill(pid: int, exited: bool) -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL)
            _kill_daemons(pid, str(workspace.exchange))

        lifeline, held = os.pipe()
        try:
            return await guard.conclude(
                await supervise(job, arguments, guard.watch, kill, workspace.root, lifeline)
            )
        finally:
            os.close(lifeline)
            os.close(held)

    async def release(self, workspace: Workspace) -> None:
        """Nothing outlives a command."""

    async def close(self) -> None:
        """Nothing is held between commands."""

    @asynccontextmanager
    async def gate(self, folder: Path) -> AsyncIterator[Gate]:
        yield Gate([], sys.executable)

    async def _link(self, job: Job) -> None:
        for mount in job.mounts:
            if Path(mount.target).is_relative_to(self._checkout):
                place = job.workspace.root / Path(mount.target).relative_to(self._checkout)
                if not mount.writable and str(place) != mount.source:
                    await disk.remove(place)
                    place.symlink_to(mount.source)
        tools = job.workspace.control / "bin"
        await disk.empty_folder(tools)
        for name, source in own_programs().items():
            disk.make_folders(tools, os.path.dirname(name))
            (tools / name).symlink_to(source)


def _kill_daemons(leader: int, exchange: str) -> None:
    """One that left the process group is known by the environment that it inherited."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == leader or process.environ().get(EXCHANGE_VARIABLE) == exchange:
                process.kill()
