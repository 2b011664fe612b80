"""The process that talks to Ray: placement groups reserve CPUs and memory, and one actor serves each node."""

import asyncio
import logging
import os
import pickle
import socket
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.placement_group import PlacementGroup
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sandbox.api import SandboxLost, SandboxUnavailable
from sandbox.cluster.link import Member, NodeLost, receive, send

_MANY = 1000


def _agent_class() -> Any:
    # Defined in a function, so that Ray sends its code: `sandbox` is not importable until it has run.
    class OxherdNode:
        node: Any = None

        async def call(self, method: str, arguments: bytes) -> bytes:
            import importlib.util
            import sys

            if not self.node:
                if not importlib.util.find_spec("oxherd"):
                    return b""
                package = importlib.import_module("oxherd.sandbox")
                sys.path.insert(0, os.path.dirname(package.__path__[0]))
                self.node = importlib.import_module("sandbox.cluster.node").Node()
            try:
                return pickle.dumps(await getattr(self.node, method)(*pickle.loads(arguments)))
            except Exception as error:
                return pickle.dumps(error)

    return ray.remote(OxherdNode)


class Driver:
    def __init__(self) -> None:
        self._agent = _agent_class()
        self._actors: dict[str, Any] = {}
        self._groups: dict[str, PlacementGroup] = {}

    async def connect(self, address: str) -> None:
        await asyncio.to_thread(ray.init, address, log_to_driver=False, logging_level=logging.ERROR)

    async def members(self) -> list[Member]:
        """The live nodes that can run commands."""
        found = []
        for node in await asyncio.to_thread(ray.nodes):
            cpus = node["Resources"].get("CPU", 0) if node["Alive"] else 0
            if cpus:
                name = f"{node['NodeManagerHostname']}-{node['NodeID'][:6]}"
                found.append(Member(node["NodeID"], name, cpus, int(node["Resources"].get("memory", 0))))
        return found

    async def reserve(
        self, ticket: str, needs: dict[str, float], nodes: list[str], wait: float
    ) -> str | None:
        """The one of `nodes` that Ray chose, or None if none had room in time."""
        selector = {"ray.io/node-id": f"in({','.join(nodes)})"}
        group = ray.util.placement_group([needs], bundle_label_selector=[selector])
        self._groups[ticket] = group
        if await asyncio.to_thread(group.wait, wait):
            return ray.util.placement_group_table(group)["bundles_to_node_id"].get(0) or None
        return None

    async def release(self, ticket: str) -> None:
        group = self._groups.pop(ticket, None)
        if group:
            ray.util.remove_placement_group(group)

    async def on(self, node: str, method: str, *arguments: object) -> object:
        if method in ("greet", "diagnose"):
            here = NodeAffinitySchedulingStrategy(node, soft=False)
            self._actors[node] = self._agent.options(
                num_cpus=0, max_concurrency=_MANY, scheduling_strategy=here
            ).remote()
        try:
            reply = await self._actors[node].call.remote(method, pickle.dumps(arguments))
        except RayError as error:
            raise NodeLost(str(error).strip().splitlines()[-1]) from error
        if not reply:
            raise SandboxUnavailable("Oxherd is not installed there. Install it, with the extra, beside Ray.")
        return pickle.loads(reply)


async def _serve(line: socket.socket) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_MANY))
    reader, writer = await asyncio.open_connection(sock=line)
    driver, tasks = Driver(), set()

    async def answer(number: int | None, operation: str, arguments: tuple[object, ...]) -> None:
        try:
            result = await getattr(driver, operation)(*arguments)
        except (NodeLost, SandboxUnavailable) as error:
            result = error
        except Exception as error:  # Ray's own classes would make the supervisor import it.
            result = SandboxLost(f"Ray failed: {error}")
        send(writer, (number, result))

    while message := await receive(reader):
        task = asyncio.ensure_future(answer(*message))
        tasks.add(task)
        task.add_done_callback(tasks.discard)
    # Threads may be waiting on a cluster that is gone. Ray cleans up after a driver however it ends.
    os._exit(0)


def main() -> None:
    asyncio.run(_serve(socket.socket(fileno=os.dup(0))))
