"""What a backend adds to the shared workspaces: a way to run one script in isolation."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from sandbox.output import Output
from sandbox.policy import Policy
from sandbox.workspace import disk
from sandbox.workspace.pool import Workspace

Limit = Literal["time", "memory", "processes", "tmp"]

# Paths inside a sandbox.
CONTROL, EXCHANGE, OBJECTS, TOOLS = "/oxherd/control", "/oxherd/exchange", "/oxherd/objects", "/oxherd/bin"
# The first byte of stdout shows that isolation was set up, so that any later failure is the command's own.
START = 'printf .; "$(command -v bash || echo sh)" "$0"'


class DidNotStart(Exception):
    """Nothing of the command ran, so it is safe to try again."""


class Mount(NamedTuple):
    source: str
    target: str
    writable: bool = False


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


class Runner(Protocol):
    name: str
    owner: disk.Owner
    uses_host_dependencies: bool

    def environment(self, workspace: Workspace, dependencies: dict[str, str]) -> dict[str, str]: ...

    def path_inside(self, source: Path, target: str) -> str:
        """How a command reaches `source`, which an isolating backend mounts at `target`."""

    async def run(self, job: Job) -> Exit:
        """Returns, or lets a cancellation through, only when no process of the command is left."""

    async def release(self, workspace: Workspace) -> None: ...

    async def close(self) -> None: ...


def workspace_mounts(workspace: Workspace, checkout: Path, home: str) -> list[Mount]:
    return [
        Mount(str(workspace.home), home, writable=True),
        Mount(str(workspace.root), str(checkout), writable=True),
        Mount(str(workspace.exchange), EXCHANGE, writable=True),
        Mount(str(workspace.control), CONTROL),
    ]


def arrange(mounts: list[Mount], owner: disk.Owner) -> list[Mount]:
    """Orders mounts parents first, and clears any link that an earlier command left where one will go."""
    ordered = sorted({m.target: m for m in mounts}.values(), key=lambda mount: mount.target.count("/"))
    for number, mount in enumerate(ordered):
        holders = (
            outer for outer in reversed(ordered[:number]) if mount.target.startswith(f"{outer.target}/")
        )
        if (holder := next(holders, None)) and holder.writable:
            inside = mount.target[len(holder.target) + 1 :]
            if os.path.isdir(mount.source):
                disk.make_folders(Path(holder.source), inside, owner)
            else:
                disk.make_folders(Path(holder.source), os.path.dirname(inside), owner)
                if os.path.islink(placeholder := f"{holder.source}/{inside}"):
                    os.unlink(placeholder)
    return ordered


def explain(limit: Limit, policy: Policy, timeout: float) -> str:
    return {
        "time": f"it ran for more than {timeout:g} s",
        "memory": f"it used more than {policy.memory >> 20} MiB of memory (sandbox.memory)",
        "processes": f"it started more than {policy.processes} processes (sandbox.processes)",
        "tmp": f"it put more than {policy.tmp_size >> 20} MiB in /tmp (sandbox.tmp_size)",
    }[limit]
