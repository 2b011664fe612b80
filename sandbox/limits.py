"""Holds a local command to the policy's limits: with control groups where possible, and a watchdog."""

import asyncio
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from sandbox import cgroups
from sandbox.api import Limit
from sandbox.policy import Policy
from sandbox.runner import Exit
from sandbox.workspace import disk
from sandbox.workspace.pool import Workspace

_INTERVAL = 0.05
_THREADS_A_PROCESS = 4
_IDLE_FACTOR = 20  # A look that took long is followed by a longer pause, so watching stays cheap.


class Limits:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self.cgroups = cgroups.Cgroups.find()

    @property
    def backstop(self) -> str:
        """Shell text that caps a flood of processes between two looks of the watchdog.

        Root ignores this limit, and before Linux 5.14 it also counted the user's processes outside.
        """
        kernel = [int(number) for number in re.findall(r"\d+", os.uname().release)[:2]]
        if self.cgroups or kernel < [5, 14]:
            return ""
        most = self._policy.processes * _THREADS_A_PROCESS
        return f"{{ ulimit -u {most} || ulimit -p {most}; }} 2>/dev/null; "

    def describe(self) -> str:
        held = self.cgroups.controllers if self.cgroups else frozenset()
        memory, processes = ("cgroups" if name in held else "a watchdog" for name in ("memory", "pids"))
        cpus = "CPUs by cgroups" if "cpu" in held else "CPUs are not limited"
        return f"memory by {memory}, processes by {processes}, /tmp and time by a watchdog; {cpus}"

    @contextmanager
    def guard(self, workspace: Workspace) -> Iterator["Guard"]:
        entrance = None
        if self.cgroups:
            with suppress(OSError):  # The watchdog holds every limit without it.
                entrance = self.cgroups.create(self._policy) / self.cgroups.entrance
        try:
            yield Guard(self._policy, workspace, entrance)
        finally:
            if entrance:
                cgroups.discard(entrance.parent)

    def close(self) -> None:
        if self.cgroups:
            self.cgroups.remove_orphans()


class Guard:
    def __init__(self, policy: Policy, workspace: Workspace, entrance: Path | None) -> None:
        self._policy = policy
        self._temporary = (workspace.tmp, workspace.shm)
        self._entrance = entrance

    def wrap(self, arguments: list[str]) -> list[str]:
        if not self._entrance:
            return arguments
        return ["/bin/sh", "-c", '{ echo 0 >"$0"; } 2>&-; exec "$@"', str(self._entrance), *arguments]

    async def watch(self, pid: int) -> Limit:
        pause, next_measure = _INTERVAL, 0.0
        while True:
            await asyncio.sleep(pause)
            began = time.thread_time()
            limit = self._kernel_limit() or self._process_limit(pid)
            if limit:
                return limit
            pause = max(_INTERVAL, min(0.25, (time.thread_time() - began) * _IDLE_FACTOR))
            if time.monotonic() > next_measure:
                began = time.monotonic()
                if await self._tmp_is_over():
                    return "tmp"
                next_measure = began + min(5, (time.monotonic() - began) * _IDLE_FACTOR)

    async def conclude(self, ended: Exit) -> Exit:
        """Catches a limit that was passed since the watchdog's last look."""
        if await self._tmp_is_over():
            for folder in self._temporary:
                await disk.empty_folder(folder)
            return Exit(137, "tmp")
        limit = None if ended.limit else self._kernel_limit()
        return Exit(137, limit) if limit else ended

    def _kernel_limit(self) -> Limit | None:
        return cgroups.limit_reached(self._entrance.parent) if self._entrance else None

    def _process_limit(self, pid: int) -> Limit | None:
        most = self._policy.processes + cgroups.OWN_PROCESSES
        pids = descendants(pid, most + 1)
        if len(pids) > most:
            return "processes"
        # Resident sizes are quick to read, but count a shared page once for each process.
        if all(_memory(pids, exact) > self._policy.memory for exact in (False, True)):
            return "memory"
        return None

    async def _tmp_is_over(self) -> bool:
        used, pace = 0, disk.Pace()
        for folder in self._temporary:
            for _, found in disk.walk(folder):
                used += found.st_blocks * 512 // max(1, found.st_nlink)
                await pace.breathe()
        return used > self._policy.tmp_size


def descendants(pid: int, most: int) -> list[int]:
    """The process and those below it, parents first."""
    pids = [pid]
    if not os.path.exists(f"/proc/self/task/{os.getpid()}/children"):
        with suppress(psutil.Error):
            pids += [child.pid for child in psutil.Process(pid).children(recursive=True)]
        return pids[:most]
    for parent in pids:  # psutil would read every process on the machine.
        if len(pids) >= most:
            break
        with suppress(OSError):
            for thread in os.listdir(f"/proc/{parent}/task"):
                with open(f"/proc/{parent}/task/{thread}/children", "rb") as children:
                    pids += map(int, children.read().split())
    return pids[:most]


def _memory(pids: list[int], exact: bool) -> int:
    total = 0
    for pid in pids:
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            process = psutil.Process(pid)
            size = process.memory_info().rss
            if exact:
                with suppress(psutil.AccessDenied):
                    size = getattr(process.memory_full_info(), "pss", size)
            total += size
    return total
