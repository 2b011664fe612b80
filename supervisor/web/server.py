"""Listening."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn

from core.errors import UsageError
from supervisor.config import user_config
from supervisor.git.checkout import find_root
from supervisor.home import Home
from supervisor.journal.reader import Reader
from supervisor.web.app import create_app
from supervisor.web.site import Site

_EVERY_ADDRESS = ("", "0.0.0.0", "::")


def serve(
    home: Home, host: str, port: int, url: str | None, owner: str, announce: Callable[[Site], None]
) -> None:
    if host in _EVERY_ADDRESS and not url:
        raise UsageError(
            "To listen on every address, say which one people use: --url https://oxherd.example.com"
        )
    public, repository = _origin(url) if url else None, None
    user_config(home)
    Reader(home).close()
    with suppress(UsageError):
        repository = str(find_root(Path.cwd()))
    with _listener(host, port) as listener:
        name = f"[{host}]" if ":" in host else host.lower()
        site = Site(home, public or f"http://{name}:{listener.getsockname()[1]}", owner, repository)
        app = create_app(site)

        class Server(uvicorn.Server):
            async def startup(self, sockets: list[socket.socket] | None = None) -> None:
                await super().startup(sockets)
                announce(site)

            async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
                app.state.feeds.close()
                await super().shutdown(sockets)

        # No access log: an address may hold a token.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=5,
        )
        with suppress(KeyboardInterrupt):
            asyncio.run(Server(config).serve([listener]))


def _origin(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url.lower())
        origin = f"{parts.scheme}://{parts.netloc}"
        if parts.scheme in ("http", "https") and parts.hostname and origin == url.lower().rstrip("/"):
            return origin.removesuffix(":443" if parts.scheme == "https" else ":80") if parts.port else origin
    raise UsageError("--url must be an address with no path, such as https://oxherd.example.com")


def _listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise UsageError(
            f"Cannot listen on {host}:{port}: {cause}. Choose another --port, or 0 for any."
        ) from None
    # Connections inherit this. Without it a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
