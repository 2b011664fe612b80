"""The CPUs and memory that commands hold on the cluster."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from sandbox.cluster.fleet import Fleet, WarmNode
from sandbox.cluster.link import Link

# Ray takes up to a second to grant again what was just released, so a reservation waits for the next command.
_LINGER_SECONDS = 3
_ASK_SECONDS = 2  # Then the request is made again, for the nodes that have room by then.


@dataclass(eq=False)
class _Reservation:
    ticket: str
    node: WarmNode
    expiry: asyncio.TimerHandle | None = None  # set while no command uses it


class Reservations:
    def __init__(self, link: Link, fleet: Fleet, most: int | None) -> None:
        self._link = link
        self._fleet = fleet
        self._most = most
        self._held: list[_Reservation] = []
        self._asking = False
        self._changed = asyncio.Event()

    @property
    def capacity(self) -> int:
        slots = sum(self._fleet.slots().values())
        return max(1, min(slots, self._most or slots))

    @asynccontextmanager
    async def hold(self, home: WarmNode | None) -> AsyncIterator[WarmNode]:
        """On `home` while it lives, or else on any warm node."""
        while True:
            reservation = await self._try(home)
            if reservation:
                break
            self._link.check()
            with suppress(TimeoutError):  # Room also appears when a node joins.
                async with asyncio.timeout(1):
                    await self._changed.wait()
        try:
            yield reservation.node
        finally:
            loop = asyncio.get_running_loop()
            reservation.expiry = loop.call_later(_LINGER_SECONDS, self._release, reservation)
            self._announce()

    async def _try(self, home: WarmNode | None) -> _Reservation | None:
        warm = self._fleet.warm
        for lost in [held for held in self._held if warm.get(held.node.member.id) is not held.node]:
            self._release(lost)
        if self._most and sum(not held.expiry for held in self._held) + self._asking >= self._most:
            return None
        nodes = [home.member.id] if home and home.member.id in warm else list(warm)
        for held in self._held:
            if held.expiry and held.node.member.id in nodes:
                held.expiry.cancel()
                held.expiry = None
                return held
        if self._asking:
            return None
        slots = self._fleet.slots()
        roomy = [key for key in nodes if sum(held.node is warm[key] for held in self._held) < slots[key]]
        return await self._ask(roomy) if roomy else None

    async def _ask(self, nodes: list[str]) -> _Reservation | None:
        ticket, node, self._asking = uuid.uuid4().hex, None, True
        try:
            chosen = await self._link.call("reserve", ticket, self._fleet.needs, nodes, _ASK_SECONDS)
            node = self._fleet.warm.get(chosen)
            if node:
                reservation = _Reservation(ticket, node)
                self._held.append(reservation)
                return reservation
            return None
        finally:
            if not node:
                self._link.tell("release", ticket)
            self._asking = False
            self._announce()

    def _release(self, reservation: _Reservation) -> None:
        if reservation in self._held:
            self._held.remove(reservation)
            self._link.tell("release", reservation.ticket)

    def _announce(self) -> None:
        self._changed.set()
        self._changed.clear()
