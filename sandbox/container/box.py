"""One container, whose first process runs the scripts that we name on its standard input.

Unlike an exec, it can stop a command, nothing inside can kill it, and it ends when this process does.
"""

import asyncio
import os
import socket
import struct
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from sandbox.container.engine import ENGINE_ERRORS, Engine
from sandbox.runner import DidNotStart

Receiver = Callable[[int, bytes], None]

# While a script runs, a further line or the end of input kills it. Each stream then ends with the mark.
SERVE = r"""
exec 3<&0 4>&2 2>/dev/null
shell=$(command -v bash || echo sh)
while read -r mark script <&3; do
    [ -n "$mark" ] || continue
    (read -r _ <&3; kill -9 -1) &
    printf .
    (exec "$shell" "$script" </dev/null 2>&4 3<&- 4>&-)
    code=$?
    kill -9 -1
    wait
    kills=0 refusals=0
    for file in memory.events memory/memory.oom_control pids.events pids/pids.events; do
        [ -r "/sys/fs/cgroup/$file" ] || continue
        while read -r name count; do
            case "$file $name" in
                *" oom_kill") kills=$count ;;
                *"pids.events max") refusals=$count ;;
            esac
        done <"/sys/fs/cgroup/$file"
    done
    echo "$mark $code $kills $refusals"
    echo "$mark" >&4
done
"""


class Report(NamedTuple):
    code: int
    out_of_memory: bool
    out_of_processes: bool


class _UntilMark:
    """Passes a stream on up to the mark, and keeps the line that follows it."""

    def __init__(self, stream: int, mark: bytes, receive: Receiver) -> None:
        self._stream, self._mark, self._receive = stream, mark, receive
        self.held = b""

    def add(self, data: bytes) -> None:
        data = self.held + data
        end = data.find(self._mark)
        if end < 0:
            partial = (n for n in range(len(self._mark) - 1, 0, -1) if data.endswith(self._mark[:n]))
            end = len(data) - next(partial, 0)
        if end:
            self._receive(self._stream, data[:end])
        self.held = data[end:]

    @property
    def ended(self) -> bool:
        return self.held.startswith(self._mark) and b"\n" in self.held


class Box:
    def __init__(self, engine: Engine, name: str, streams: tuple[asyncio.StreamReader, asyncio.StreamWriter]):
        self._engine = engine
        self._name = name
        self._reader, self._writer = streams
        self._counts = (0, 0)

    @classmethod
    async def start(cls, engine: Engine, settings: dict[str, Any]) -> "Box":
        name = f"oxherd-{uuid.uuid4().hex[:12]}"
        try:
            attached = await asyncio.to_thread(_start, engine, name, settings)
        except ENGINE_ERRORS as error:
            await asyncio.to_thread(engine.remove, name)
            raise DidNotStart(str(getattr(error, "explanation", None) or error)) from error
        return cls(engine, name, await asyncio.open_connection(sock=attached))

    async def run(self, script: str, receive: Receiver) -> Report | None:
        """None if the container ended first."""
        mark = uuid.uuid4().hex.encode()
        streams = {number: _UntilMark(number, mark, receive) for number in (1, 2)}
        self._writer.write(b"%s %s\n" % (mark, script.encode()))
        try:
            while not all(stream.ended for stream in streams.values()):
                number, size = struct.unpack(">B3xI", await self._reader.readexactly(8))
                streams[min(number, 2)].add(await self._reader.readexactly(size))
        except (asyncio.IncompleteReadError, OSError):
            return None
        code, kills, refusals = map(int, streams[1].held.split()[1:4])
        before, self._counts = self._counts, (kills, refusals)
        return Report(code, kills > before[0], refusals > before[1])

    def interrupt(self) -> None:
        self._writer.write(b"\n")

    async def processes(self) -> int:
        with suppress(*ENGINE_ERRORS):
            stats: Any = await asyncio.to_thread(
                self._engine.api.stats, self._name, stream=False, one_shot=True
            )
            return int(stats.get("pids_stats", {}).get("current", 0))
        return 0

    async def remove(self) -> None:
        self._writer.close()
        await asyncio.to_thread(self._engine.remove, self._name)


def _start(engine: Engine, name: str, settings: dict[str, Any]) -> socket.socket:
    engine.api.create_container(
        name=name,
        entrypoint=["/bin/sh", "-c", SERVE],
        command=[],
        stdin_open=True,
        labels=engine.labels,
        use_config_proxy=False,
        healthcheck={"test": ["NONE"]},
        **settings,
    )
    stream: Any = engine.api.attach_socket(name, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
    try:
        engine.api.start(name)
        return socket.socket(fileno=os.dup(stream.fileno()))
    finally:
        stream._response.close()
