"""What a backend adds to the shared workspaces: a way to run one script in isolation."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from core.new_file import Owner
from sandbox.api import Limit
from sandbox.layout import Mount
from sandbox.output import Output
from sandbox.policy import Policy
from sandbox.workspace.pool import Workspace

# The first byte of stdout shows that isolation was set up, so that any later failure is the command's own.
START = 'printf .; command -v bash >/dev/null && shell=bash || shell=sh; $shell "$0"'


class DidNotStart(Exception):
    """The backend failed, not the command, so it is worth trying again."""


@dataclass
class Job:
    """The script to run is `workspace.control / "script"`."""

    workspace: Workspace
    mounts: list[Mount]  # dependencies and history, beyond what the backend always mounts
    timeout: float
    stdout: Output
    stderr: Output
    started: bool = field(default=False, init=False)

    def receive(self, stream: int, data: bytes) -> None:
        if stream == 1 and not self.started:
            self.started, data = True, data[1:]
        (self.stdout if stream == 1 else self.stderr).add(data)


class Exit(NamedTuple):
    code: int
    limit: Limit | None = None


class Gate(NamedTuple):
    """How a command reaches the relay's sockets."""

    mounts: list[Mount]
    python: str  # runs the bridge inside


class Runner(Protocol):
    name: str
    identity: str  # differs when packages that were installed under it might no longer work
    user: tuple[int, int]  # the ids that commands run with
    owner: Owner
    uses_host_dependencies: bool
    isolates: bool  # whether mounts take effect
    has_own_loopback: bool

    def environment(self, workspace: Workspace, dependencies: dict[str, str]) -> dict[str, str]:
        """HOME, PATH and whatever else the toolchain needs."""

    def path_inside(self, source: Path, target: str) -> str:
        """How a command reaches `source`, which an isolating backend mounts at `target`."""

    async def run(self, job: Job) -> Exit:
        """Returns, or lets a cancellation through, only when no process of the command is left."""

    def gate(self, folder: Path) -> AbstractAsyncContextManager[Gate]:
        """`folder` holds the relay program and its routes."""

    async def release(self, workspace: Workspace) -> None: ...

    async def close(self) -> None: ...


def explain(limit: Limit, policy: Policy, timeout: float) -> str:
    return {
        "time": f"it ran for more than {timeout:g} s (sandbox.timeout)",
        "memory": f"it used more than {policy.memory >> 20} MiB of memory (sandbox.memory)",
        "processes": f"it started more than {policy.processes} processes or threads (sandbox.processes)",
        "tmp": f"it put more than {policy.tmp_size >> 20} MiB in /tmp (sandbox.tmp_size)",
    }[limit]
