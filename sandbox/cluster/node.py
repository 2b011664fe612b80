"""A run's agent on one node: a store of its own, and the same local sandbox as on a single machine."""

import asyncio
import os
import uuid
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import platformdirs

from sandbox.api import Diagnosis, Outcome, SandboxUnavailable
from sandbox.cluster import transfer
from sandbox.cluster.transfer import Assignment, Carried, Delta, Request
from sandbox.digest import digest
from sandbox.doctor import diagnose_machine
from sandbox.local import LocalSandbox, PooledSession, open_local
from sandbox.policy import Policy
from sandbox.workspace import disk
from sandbox.workspace.locks import locked
from sandbox.workspace.own_git import git, make_bare


def data_folder() -> Path:
    home = os.environ.get("OXHERD_HOME")
    return (Path(home) if home else platformdirs.user_data_path("oxherd")) / "node"


class Node:
    def __init__(self) -> None:
        self._assignment: Assignment
        self._folder: Path
        self._sandbox: LocalSandbox
        self._sessions: dict[str, PooledSession] = {}
        self._running: dict[str, asyncio.Task[Outcome]] = {}
        self._stopped: set[str] = set()

    async def diagnose(self, policy: Policy) -> list[Diagnosis]:
        return await diagnose_machine(policy.node_backend, policy)

    async def greet(self, assignment: Assignment) -> tuple[list[str], bool]:
        """The commits and tags that this node has from earlier runs, and whether it has the carried files."""
        installed = version("oxherd")
        if installed != assignment.version:
            raise SandboxUnavailable(f"It has Oxherd {installed}. Install {assignment.version} there.")
        self._assignment = assignment
        data_folder().mkdir(0o700, parents=True, exist_ok=True)
        self._folder = data_folder() / digest((assignment.project.store, assignment.shallow))
        async with locked(self._folder / "lock"):
            make_bare(self._store)
            if assignment.shallow:
                disk.replace(
                    self._store / "shallow", "".join(f"{oid}\n" for oid in assignment.shallow).encode()
                )
            (self._store / "received").mkdir(exist_ok=True)
        return os.listdir(self._store / "received"), self._carried.exists()

    async def receive(self, name: str, chunk: bytes, last: bool) -> None:
        """A pack, in pieces."""
        partial = self._store / f"objects/pack/tmp_{name}"
        with partial.open("ab") as file:
            file.write(chunk)
        if last:
            await git(self._store, "index-pack", partial.rename(partial.with_name(f"pack-{name}.pack")))

    async def open(self, carried: Carried | None) -> None:
        assignment = self._assignment
        for oid in (assignment.project.base, *assignment.tags.values()):
            (self._store / "received" / oid).touch()
        tags = "".join(f"{oid} {name}\n" for name, oid in assignment.tags.items())
        disk.replace(self._store / "packed-refs", tags.encode())
        async with locked(self._folder / "lock"):
            if carried is not None and not self._carried.exists():
                partial = self._folder / f"partial-{uuid.uuid4().hex}"
                transfer.unpack_carried(partial, carried)
                partial.rename(self._carried)
        project = replace(assignment.project, store=self._store, scratch=self._folder / "scratch")
        # Ray decides how many commands run here at once.
        policy = assignment.policy.model_copy(update={"commands": 100_000})
        self._sandbox = await open_local(policy.node_backend, policy, project, lambda _: None, self._carried)

    async def run(self, request: Request) -> tuple[Outcome, Delta] | None:
        """None if it was stopped."""
        objects = self._sandbox.host.objects
        await transfer.store(objects, request.delta)
        if request.ticket in self._stopped:
            return None
        if request.session not in self._sessions:
            self._sessions[request.session] = self._sandbox.session(sees_denied=request.sees_denied)
        running = self._sessions[request.session].run(request.tree, request.command)
        self._running[request.ticket] = task = asyncio.ensure_future(running)
        await asyncio.wait([task])
        del self._running[request.ticket]
        if task.cancelled():
            return None
        return task.result(), await transfer.delta(objects, task.result().tree, request.tree)

    async def stop(self, ticket: str) -> None:
        self._stopped.add(ticket)  # The command itself may still be on its way.
        task = self._running.get(ticket)
        if task:
            task.cancel()
            await asyncio.wait([task])

    async def end_session(self, session: str) -> None:
        found = self._sessions.pop(session, None)
        if found:
            await found.close()

    async def close(self) -> None:
        await self._sandbox.close()

    @property
    def _store(self) -> Path:
        return self._folder / "store.git"

    @property
    def _carried(self) -> Path:
        return self._folder / f"carried-{self._assignment.carried}"
