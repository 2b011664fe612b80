"""The only way out of a sandbox. It runs on any Python 3.8 or later, with no packages.

The bridge, inside, passes loopback ports to socket files. The gate, outside, serves each file: as an HTTP
proxy that connects to the allowed mirrors and nothing else, or as a line to one port of this machine.
"""

from __future__ import annotations

import asyncio
import json
import os
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

PORT = 3128
_DROPPED = (b"authorization", b"proxy-authorization", b"cookie", b"connection", b"proxy-connection", b"host")
_BROKEN = (OSError, ValueError, asyncio.IncompleteReadError, asyncio.LimitOverrunError)


def _origin(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
        writer.write_eof()


async def _relay(
    client: asyncio.StreamReader | None,
    reply: asyncio.StreamWriter,
    server: tuple[asyncio.StreamReader, asyncio.StreamWriter],
) -> None:
    """Until the server is done. With no `client`, nothing more is sent to the server."""
    sending = asyncio.ensure_future(_pump(client, server[1]) if client else asyncio.sleep(0))
    try:
        await _pump(server[0], reply)
    finally:
        sending.cancel()
        server[1].close()


async def _forward(
    address: tuple[str, int], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    await _relay(reader, writer, await asyncio.open_connection(*address))


async def _proxy(
    mirrors: list[str], origin: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """`origin` completes a request that was not meant for a proxy."""
    request, *headers = (await reader.readuntil(b"\r\n\r\n")).splitlines()[:-1]
    method, target, _ = request.decode("ascii").split(" ")
    url = f"https://{target}" if method == "CONNECT" else target
    if url.startswith("/"):
        url = origin + url
    # A tunnel could carry any request, so a mirror that is listed as http gets none.
    scheme = "https:" if method == "CONNECT" else "http:"
    allowed = {_origin(mirror) for mirror in mirrors if mirror.startswith(scheme)}
    if _origin(url) not in allowed or method not in ("CONNECT", "GET", "HEAD"):
        reason = f"{method} {_origin(url)[0]} is not allowed by sandbox.mirrors"
        writer.write(f"HTTP/1.1 403 {reason}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode())
        return
    try:
        server = await asyncio.open_connection(*_origin(url))
    except OSError:
        writer.write(b"HTTP/1.1 502 The mirror does not answer\r\nContent-Length: 0\r\n\r\n")
        return
    if method == "CONNECT":
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await _relay(reader, writer, server)
        return
    parts = urlsplit(url)
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    start = f"{method} {path} HTTP/1.1\r\nHost: {parts.netloc.rpartition('@')[2]}\r\nConnection: close"
    kept = [line for line in headers if line.partition(b":")[0].strip().lower() not in _DROPPED]
    server[1].write(b"\r\n".join([start.encode(), *kept, b"", b""]))
    await _relay(None, writer, server)


def _routes(settings: str) -> dict[int, Callable[..., Awaitable[None]]]:
    """What the gate does with a connection to each port of the bridge."""
    wanted = json.loads(Path(settings, "routes.json").read_text())
    mirrors = wanted["mirrors"]
    routes: dict[int, Callable[..., Awaitable[None]]] = {}
    for port in wanted["ports"]:
        routes[port] = partial(_forward, ("localhost", port))
    for mirror in mirrors:
        routes[PORT] = partial(_proxy, mirrors, "")
        host, port = _origin(mirror)
        # Go and others never send a loopback address to a proxy, so such a mirror has its own port too.
        if host in ("localhost", "127.0.0.1", "::1") and port >= 1024:
            if mirror.startswith("https:"):
                routes[port] = partial(_forward, (host, port))
            else:
                routes[port] = partial(_proxy, mirrors, f"http://{urlsplit(mirror).netloc}")
    return routes


async def _serve(
    handle: Callable[..., Awaitable[None]], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    with suppress(*_BROKEN, asyncio.CancelledError):
        await handle(reader, writer)
    writer.close()


async def open_gate(folder: str, settings: str) -> list[asyncio.AbstractServer]:
    # A socket's path may have only about a hundred bytes, and the folder's may be longer.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        return [
            await asyncio.start_unix_server(partial(_serve, handle), f"/proc/self/fd/{descriptor}/{port}")
            for port, handle in _routes(settings).items()
        ]
    finally:
        os.close(descriptor)


async def _gate(folder: str, settings: str) -> None:
    servers = await open_gate(folder, settings)
    print("listening", flush=True)
    await asyncio.gather(*(server.serve_forever() for server in servers))


async def _to_gate(file: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    await _relay(reader, writer, await asyncio.open_unix_connection(file))


async def _bridge(listeners: list[socket.socket], folder: str) -> None:
    servers = []
    for listener in listeners:
        handle = partial(_to_gate, f"{folder}/{listener.getsockname()[1]}")
        servers.append(await asyncio.start_server(partial(_serve, handle), sock=listener))
    await asyncio.gather(*(server.serve_forever() for server in servers))


def _start_bridge(folder: str, settings: str) -> None:
    listeners = []
    for port in _routes(settings):
        listeners.append(socket.create_server(("127.0.0.1", port)))
        with suppress(OSError):  # Not every machine has IPv6.
            listeners.append(socket.create_server(("::1", port), family=socket.AF_INET6))
    if not os.fork():  # The parent returns only once the ports accept connections.
        asyncio.run(_bridge(listeners, folder))


if __name__ == "__main__":
    if sys.argv[1] == "gate":
        asyncio.run(_gate(*sys.argv[2:]))
    else:
        _start_bridge(*sys.argv[2:])
