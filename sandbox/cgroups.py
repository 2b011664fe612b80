"""Kernel-held limits, where this process may make control groups without asking a service manager."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

import psutil

from sandbox.api import Limit
from sandbox.policy import Policy

_ROOT = Path("/sys/fs/cgroup")
_PERIOD = 100_000
OWN_PROCESSES = 2  # bubblewrap and the sandbox's first process


class Cgroups:
    """Version 2 holds memory, CPU and processes. Version 1 is used for processes alone."""

    def __init__(self, parent: Path, controllers: frozenset[str], entrance: str) -> None:
        self.parent = parent
        self.controllers = controllers
        self.entrance = entrance

    @classmethod
    def find(cls, root: Path = _ROOT, membership: Path = Path("/proc/self/cgroup")) -> "Cgroups | None":
        with suppress(OSError):
            own = dict(line.split(":", 2)[1:] for line in membership.read_text().splitlines())
            parent = root / "pids" / own.get("pids", "").lstrip("/")
            if "pids" in own and os.access(parent, os.W_OK):
                return cls(parent, frozenset({"pids"}), "tasks")
            # A version 2 group that holds processes can have no limited children, so ours go beside it.
            parent = root / os.path.dirname(own.get("", "/")).lstrip("/")
            enabled = frozenset((parent / "cgroup.subtree_control").read_text().split())
            if "pids" in enabled and all(os.access(p, os.W_OK) for p in (parent, parent / "cgroup.procs")):
                return cls(parent, enabled & {"pids", "memory", "cpu"}, "cgroup.procs")
        return None

    def create(self, policy: Policy) -> Path:
        group = self.parent / f"oxherd-{os.getpid()}-{uuid.uuid4().hex[:8]}"
        group.mkdir()
        settings = {
            "pids.max": policy.processes + OWN_PROCESSES,
            "memory.max": int(policy.memory),
            "cpu.max": f"{int(policy.cpus * _PERIOD)} {_PERIOD}",
        }
        for name, value in settings.items():
            if name.partition(".")[0] in self.controllers:
                (group / name).write_text(str(value))
        swap = group / "memory.swap.max"
        if swap.exists():
            swap.write_text("0")
        return group

    def orphans(self) -> list[Path]:
        groups = self.parent.glob("oxherd-[0-9]*-*")
        return [group for group in groups if not psutil.pid_exists(int(group.name.split("-")[1]))]

    def remove_orphans(self) -> int:
        orphans = self.orphans()
        for group in orphans:
            discard(group)
        return sum(not group.exists() for group in orphans)


def limit_reached(group: Path) -> Limit | None:
    if _count(group / "memory.events", "oom_kill"):
        return "memory"
    return "processes" if _count(group / "pids.events", "max") else None


def discard(group: Path) -> None:
    with suppress(OSError):  # It is swept up as an orphan if the kernel still holds it.
        group.rmdir()


def _count(events: Path, name: str) -> int:
    lines = events.read_text().splitlines() if events.exists() else []
    return int(dict(line.split() for line in lines).get(name, 0))
