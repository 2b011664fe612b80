"""The supervisor's line to its Ray driver.

Ray ends a driver's process when the cluster goes away. A run must pause instead, so the driver is a child.
"""

import asyncio
import importlib.util
import itertools
import os
import pickle
import socket
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from sandbox.api import SandboxLost, SandboxUnavailable

_START = "import sys; sys.path.insert(0, sys.argv[1]); from sandbox.cluster.driver import main; main()"
_PASSED_ON = ("PATH", "HOME", "LANG", "TMPDIR", "LD_LIBRARY_PATH")
_NO_EXTRA = (
    'backend = "ray" needs the extra oxherd[ray], here and on every node. '
    'In a clone of Oxherd, install it with: pip install ".[ray]"'
)


class NodeLost(Exception):
    pass


class Member(NamedTuple):
    id: str
    name: str
    cpus: float
    memory: int


def send(writer: asyncio.StreamWriter, message: object) -> None:
    data = pickle.dumps(message)
    writer.write(len(data).to_bytes(8) + data)


async def receive(reader: asyncio.StreamReader) -> Any:
    """None once the other process has gone."""
    try:
        return pickle.loads(await reader.readexactly(int.from_bytes(await reader.readexactly(8))))
    except (asyncio.IncompleteReadError, OSError):
        return None


class Link:
    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._lost: str | None = None

    async def start(self) -> None:
        if not importlib.util.find_spec("ray"):
            raise SandboxUnavailable(_NO_EXTRA)
        env = {name: value for name, value in os.environ.items() if name in _PASSED_ON or name[:4] == "RAY_"}
        ours, theirs = socket.socketpair()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - open until `close`
        with theirs:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-c", _START, Path(__file__).parents[2]),
                stdin=theirs.fileno(),
                stdout=self._log,
                stderr=self._log,
                env=env | {"RAY_USAGE_STATS_ENABLED": "0"},
                cwd="/",  # Ray puts its driver's folder on the path of every worker.
                start_new_session=True,
            )
        reader, self._writer = await asyncio.open_connection(sock=ours)
        self._listening = asyncio.ensure_future(self._listen(reader))

    def check(self) -> None:
        if self._lost:
            raise SandboxLost(self._lost)

    async def call(self, operation: str, *arguments: object) -> Any:
        self.check()
        number = next(self._numbers)
        self._waiting[number] = reply = asyncio.get_running_loop().create_future()
        send(self._writer, (number, operation, arguments))
        try:
            return await reply
        finally:
            del self._waiting[number]

    def tell(self, operation: str, *arguments: object) -> None:
        if not self._lost:
            send(self._writer, (None, operation, arguments))

    def give_up(self, reason: str) -> None:
        self._lost = self._lost or reason
        for reply in self._waiting.values():
            if not reply.done():
                reply.set_exception(SandboxLost(self._lost))

    async def close(self) -> None:
        """Ray then ends the driver's actors, and their sandboxes end with them."""
        self.give_up("The connection to the Ray cluster is closed.")
        self._writer.close()
        exited = asyncio.ensure_future(self._process.wait())
        await asyncio.wait([exited], timeout=5)
        if not exited.done():
            self._process.kill()
        await asyncio.gather(exited, self._listening)
        self._log.close()

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        while message := await receive(reader):
            number, result = message
            reply = self._waiting.get(number)
            if reply and not reply.done():
                if isinstance(result, Exception):
                    reply.set_exception(result)
                else:
                    reply.set_result(result)
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 400))
        said = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        self.give_up(f"The connection to the Ray cluster ended. {said}".strip())
