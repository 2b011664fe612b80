"""The only way out of a setup sandbox. It runs on any Python 3.8 or later, with no packages.

The bridge, inside, passes a loopback port to a socket file. The gate, outside, serves that file as an HTTP
proxy that connects to the allowed mirrors and nothing else.
"""

from __future__ import annotations

import asyncio
import os
import socket
import sys
from collections.abc import Iterable
from contextlib import suppress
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


async def _proxy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, mirrors: list[str]) -> None:
    request, *headers = (await reader.readuntil(b"\r\n\r\n")).splitlines()[:-1]
    method, target, _ = request.decode("ascii").split(" ")
    url = f"https://{target}" if method == "CONNECT" else target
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


async def open_gate(folder: str, mirrors: Iterable[str]) -> asyncio.AbstractServer:
    allowed = list(mirrors)

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(*_BROKEN, asyncio.CancelledError):
            await _proxy(reader, writer, allowed)
        writer.close()

    # A socket's path may have only about a hundred bytes, and the folder's may be longer.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        return await asyncio.start_unix_server(serve, f"/proc/self/fd/{descriptor}/socket")
    finally:
        os.close(descriptor)


async def _gate(folder: str, settings: str) -> None:
    server = await open_gate(folder, Path(settings, "mirrors").read_text().split())
    print("listening", flush=True)
    await server.serve_forever()


async def _bridge(listener: socket.socket, folder: str) -> None:
    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            await _relay(reader, writer, await asyncio.open_unix_connection(f"{folder}/socket"))
        writer.close()

    await (await asyncio.start_server(serve, sock=listener)).serve_forever()


if __name__ == "__main__":
    if sys.argv[1] == "gate":
        asyncio.run(_gate(*sys.argv[2:]))
    else:
        port = socket.create_server(("127.0.0.1", PORT))
        if not os.fork():  # The parent returns only once the port accepts connections.
            asyncio.run(_bridge(port, sys.argv[2]))
