"""Follows Ray's list of nodes, and makes each one warm before it is given a command."""

import asyncio
import os
import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from core.objects import Objects
from core.tasks import cancel_all
from sandbox.api import SandboxLost, SandboxUnavailable
from sandbox.cluster.link import Link, Member, NodeLost
from sandbox.cluster.transfer import Assignment, Carried
from sandbox.workspace.history import pack

PATIENCE_SECONDS = 20  # with no answer from the cluster, or no node in it
_POLL_SECONDS = 0.5
_CHUNK = 16 * 1024**2
_WARM_UPS = 3


@dataclass
class WarmNode:
    member: Member
    known: set[str] = field(default_factory=set)  # objects that it has beyond the base


class Fleet:
    def __init__(
        self,
        link: Link,
        objects: Objects,
        assignment: Assignment,
        carried: Carried,
        progress: Callable[[str], None],
    ) -> None:
        self.warm: dict[str, WarmNode] = {}
        self._link = link
        self._objects = objects
        self._assignment = assignment
        self._carried = carried
        self._progress = progress
        self._warming: dict[str, asyncio.Task[None]] = {}
        self._tries: dict[str, int] = {}
        self._following: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        """Every node that is there now must work. One that joins later and does not is left out."""
        members = await self._members()
        results = await asyncio.gather(*map(self._warm_up, members), return_exceptions=True)
        for member, result in zip(members, results, strict=True):
            if isinstance(result, BaseException) and not isinstance(result, NodeLost):
                raise SandboxUnavailable(f"Node {member.name} cannot run commands. {result}") from result
        if not self.warm:
            lost = "".join(f" {result}" for result in results[:1])
            raise SandboxUnavailable(f"The Ray cluster has no working node with CPUs. Start one.{lost}")
        self._following.append(asyncio.ensure_future(self._follow()))

    async def stop(self) -> None:
        await cancel_all(*self._following, *self._warming.values())

    @property
    def needs(self) -> dict[str, float]:
        """What a command asks of Ray: the policy's limits, or all of the smallest node."""
        policy, members = self._assignment.policy, [node.member for node in self.warm.values()]
        cpus = min([policy.cpus, *(member.cpus for member in members)])
        memory = min([int(policy.memory), *(member.memory for member in members)])
        return {"CPU": cpus if cpus < 1 else int(cpus)} | ({"memory": memory} if memory else {})

    def slots(self) -> dict[str, int]:
        """How many commands fit on each warm node."""
        needs, slots = self.needs, {}
        for key, node in self.warm.items():
            has = {"CPU": node.member.cpus, "memory": node.member.memory}
            slots[key] = min(int(has[name] / amount) for name, amount in needs.items())
        return slots

    def drop(self, node: WarmNode) -> None:
        if self.warm.get(node.member.id) is node:
            del self.warm[node.member.id]
            self._progress(f"Node {node.member.name} was lost. Its commands run again on other nodes.")

    async def _members(self) -> list[Member]:
        members: list[Member] = await asyncio.wait_for(self._link.call("members"), PATIENCE_SECONDS)
        return members

    async def _follow(self) -> None:
        last_useful = time.monotonic()
        while time.monotonic() - last_useful < PATIENCE_SECONDS:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                alive = {member.id: member for member in await self._members()}
            except (TimeoutError, SandboxLost) as error:
                self._link.give_up(f"The Ray cluster stopped answering. {error}".strip())
                return
            for node in [node for key, node in self.warm.items() if key not in alive]:
                self.drop(node)
            for key in alive.keys() - self.warm.keys() - self._warming.keys():
                if self._tries.get(key, 0) < _WARM_UPS:
                    self._warming[key] = asyncio.ensure_future(self._admit(alive[key]))
            if self.warm or self._warming:
                last_useful = time.monotonic()
        self._link.give_up("The Ray cluster has no working node left.")

    async def _admit(self, member: Member) -> None:
        self._tries[member.id] = self._tries.get(member.id, 0) + 1
        try:
            await self._warm_up(member)
            self._progress(f"Node {member.name} joined.")
        except (NodeLost, SandboxLost, SandboxUnavailable, OSError) as error:
            if self._tries[member.id] == _WARM_UPS:
                self._progress(f"Node {member.name} is left out. {error}")
        finally:
            del self._warming[member.id]

    async def _warm_up(self, member: Member) -> None:
        assignment = self._assignment
        received, has_carried = await self._link.call("on", member.id, "greet", assignment)
        wanted = {assignment.project.base, *assignment.tags.values()} - set(received)
        if wanted:
            await self._send_history(
                member, [*wanted, *(f"^{o}" for o in received if o in self._objects.odb)]
            )
        await self._link.call("on", member.id, "open", None if has_carried else self._carried)
        self.warm[member.id] = WarmNode(member)

    async def _send_history(self, member: Member, revisions: list[str]) -> None:
        project, name = self._assignment.project, uuid.uuid4().hex
        project.scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="pack", dir=project.scratch) as folder:
            made = (await pack(project.store, revisions, Path(folder, "pack"))).decode().strip()
            with open(f"{folder}/pack-{made}.pack", "rb") as file:
                size = os.fstat(file.fileno()).st_size
                self._progress(f"Sending {size // 1024 + 1:,} KiB of history to node {member.name}.")
                while chunk := file.read(_CHUNK):
                    await self._link.call("on", member.id, "receive", name, chunk, file.tell() == size)
