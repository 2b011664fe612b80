"""The sandbox whose commands run on the nodes of a Ray cluster."""

import asyncio
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version

from core.objects import Objects
from sandbox.api import Command, Diagnosis, Outcome, Project, SandboxLost, SandboxUnavailable
from sandbox.cluster import transfer
from sandbox.cluster.fleet import PATIENCE_SECONDS, Fleet, WarmNode
from sandbox.cluster.link import Link, Member, NodeLost
from sandbox.cluster.reservations import Reservations
from sandbox.cluster.transfer import Assignment, Request
from sandbox.digest import digest
from sandbox.policy import Policy
from sandbox.process import uninterrupted
from sandbox.rebuilds.record import StaleBuilds
from sandbox.workspace.extras import Extras
from sandbox.workspace.history import whole_history

_MOST_LOSSES = 5
_CLEAN_UP_SECONDS = 5


class ClusterSandbox:
    def __init__(self, policy: Policy, link: Link, fleet: Fleet, objects: Objects, base: str) -> None:
        self.link = link
        self.fleet = fleet
        self.objects = objects
        self.base_tree = objects.tree_of(base)
        self.reservations = Reservations(link, fleet, policy.commands)
        self.stale = StaleBuilds()

    @property
    def capacity(self) -> int:
        return self.reservations.capacity

    def session(self, *, sees_denied: bool = False) -> "ClusterSession":
        return ClusterSession(self, sees_denied)

    def stale_builds(self, tree: str) -> Mapping[str, str]:
        return self.stale.of(tree)

    async def close(self) -> None:
        await uninterrupted(self._close())

    async def tidy(self, node: WarmNode, method: str, *arguments: object) -> None:
        """Clean-up that a lost node no longer needs."""
        with suppress(NodeLost, SandboxLost, TimeoutError):
            await asyncio.wait_for(
                self.link.call("on", node.member.id, method, *arguments), _CLEAN_UP_SECONDS
            )

    async def _close(self) -> None:
        await self.fleet.stop()
        await asyncio.gather(*(self.tidy(node, "close") for node in self.fleet.warm.values()))
        await self.link.close()


class ClusterSession:
    """Stays on one node, which has its /tmp and scratch .git. After a loss it starts afresh on another."""

    def __init__(self, sandbox: ClusterSandbox, sees_denied: bool) -> None:
        self._sandbox = sandbox
        self._sees_denied = sees_denied
        self._id = uuid.uuid4().hex
        self._home: WarmNode | None = None
        self._one_at_a_time = asyncio.Lock()

    async def run(self, tree: str, command: Command) -> Outcome:
        command = replace(command, env=dict(command.env), inputs=dict(command.inputs), progress=None)
        async with self._one_at_a_time:
            for _ in range(_MOST_LOSSES):
                async with self._sandbox.reservations.hold(self._home) as node:
                    try:
                        self._home = node
                        return await self._run_on(node, tree, command)
                    except NodeLost as error:
                        self._sandbox.fleet.drop(node)
                        reason = error
        raise SandboxLost(f"A command lost its node {_MOST_LOSSES} times. The last time: {reason}")

    async def close(self) -> None:
        home, self._home = self._home, None
        if home and home.member.id in self._sandbox.fleet.warm:
            await uninterrupted(self._sandbox.tidy(home, "end_session", self._id))

    async def _run_on(self, node: WarmNode, tree: str, command: Command) -> Outcome:
        sandbox, whole = self._sandbox, self._sandbox.objects.tree_of(tree)
        delta = await transfer.delta(sandbox.objects, whole, sandbox.base_tree, node.known)
        request = Request(uuid.uuid4().hex, self._id, self._sees_denied, whole, command, delta)
        try:
            reply = await sandbox.link.call("on", node.member.id, "run", request)
        except asyncio.CancelledError:
            await uninterrupted(sandbox.tidy(node, "stop", request.ticket))
            raise
        except (OSError, SandboxLost, SandboxUnavailable) as error:  # Such as a node's full disk.
            sandbox.link.check()
            raise NodeLost(str(error)) from error
        if not reply:
            raise asyncio.CancelledError
        outcome, changes = reply
        await transfer.store(sandbox.objects, changes)
        node.known.update(delta, changes)
        if self._sees_denied:
            sandbox.stale.note(tree, outcome)
        result: Outcome = replace(outcome, node=node.member.name)
        return result if command.capture else replace(result, tree=tree)


async def open_cluster(policy: Policy, project: Project, progress: Callable[[str], None]) -> ClusterSandbox:
    link = await _connect(policy)
    try:
        objects = Objects(project.store / "objects")
        carried = transfer.gather_carried(
            Extras.find(project, objects, project.checkout), policy.capture_size
        )
        refs = (await whole_history(project, objects)).refs
        assignment = Assignment(policy, project, refs.tags, refs.shallow, digest(carried), version("oxherd"))
        fleet = Fleet(link, objects, assignment, carried, progress)
        await fleet.start()
    except BaseException as error:
        await uninterrupted(link.close())
        if isinstance(error, SandboxLost | TimeoutError):
            raise SandboxUnavailable(f"The Ray cluster stopped answering. {error}") from error
        raise
    return ClusterSandbox(policy, link, fleet, objects, project.base)


async def diagnose_cluster(policy: Policy) -> list[Diagnosis]:
    try:
        link = await _connect(policy)
    except SandboxUnavailable as error:
        return [Diagnosis("sandbox", False, str(error))]
    try:
        members = await link.call("members")
        nodes = await asyncio.gather(*(_diagnose_node(link, policy, member) for member in members))
    except SandboxLost as error:
        return [Diagnosis("sandbox", False, str(error))]
    finally:
        await link.close()
    return [Diagnosis("sandbox", bool(members), f"ray, with {len(members)} nodes that have CPUs"), *nodes]


async def _diagnose_node(link: Link, policy: Policy, member: Member) -> Diagnosis:
    try:
        found = await asyncio.wait_for(link.call("on", member.id, "diagnose", policy), 3 * PATIENCE_SECONDS)
    except (NodeLost, SandboxUnavailable, OSError) as error:
        return Diagnosis(f"node {member.name}", False, str(error) or "it does not answer")
    details = [f"{member.cpus:g} CPUs", *(f"{item.name}: {item.detail}" for item in found)]
    return Diagnosis(f"node {member.name}", all(item.ok for item in found), "; ".join(details))


async def _connect(policy: Policy) -> Link:
    link = Link()
    await link.start()
    address = policy.address or "auto"
    try:
        if address == "local" or "://" in address:
            raise SandboxLost('Give the head node as "host:port", or "auto".')
        await asyncio.wait_for(link.call("connect", address), PATIENCE_SECONDS)
    except BaseException as error:
        await uninterrupted(link.close())
        if not isinstance(error, SandboxLost | TimeoutError):
            raise
        raise SandboxUnavailable(
            f"Cannot join the Ray cluster at {address} (sandbox.address). "
            f"{str(error) or 'It does not answer.'}\n"
            "This machine must be one of its nodes: ray start --address HOST:PORT --num-cpus 0"
        ) from error
    return link
