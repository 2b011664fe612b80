"""What every request passes first: its host, origin, token, rate and size."""

import math
import time
from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from supervisor.journal.team import Tenant
from supervisor.web.errors import Refusal
from supervisor.web.site import Caller, Site

MAX_BODY_BYTES = 4_000_000
SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
_SIGN_IN_BYTES = 1_000
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}
_NO_TOKEN = "This needs a valid token: the link that the server printed, or a personal token."


class Guard:
    def __init__(self, app: ASGIApp, site: Site, refuse: Callable[[Request, Refusal], Response]) -> None:
        self._app, self._site, self._refuse = app, site, refuse
        self._hosts = {*_LOOPBACK, _without_port(urlsplit(site.url).netloc)}
        self._buckets: dict[str, tuple[float, float]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, cookie = Request(scope), ""
        is_static = scope["path"].startswith("/static/")

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS | {"cache-control": "no-cache" if is_static else "no-store"})
                if cookie:
                    headers.append("set-cookie", cookie)
            await send(message)

        try:
            self._check_source(request)
            public = is_static or (scope["path"], scope["method"]) == (SIGN_IN, "POST")
            if not public:
                caller = request.state.caller = await self._admit(request)
                if caller.tenant and scope["path"] != SIGN_OUT:
                    self._count(caller.tenant)
                if request.query_params.get("token") == caller.token:
                    cookie = self._site.cookie_header(caller.token)
            receive = await _buffered(request, receive, _SIGN_IN_BYTES if public else MAX_BODY_BYTES)
        except Refusal as refusal:
            await self._refuse(request, refusal)(scope, receive, send_guarded)
        else:
            await self._app(scope, receive, send_guarded)

    def _check_source(self, request: Request) -> None:
        host = request.headers.get("host", "").lower()
        if _without_port(host) not in self._hosts:
            raise Refusal(
                400, "This server does not answer to that host name. Start it with --url to add one."
            )
        if request.headers.get("origin") not in (None, f"http://{host}", self._site.url):
            raise Refusal(403, "Requests from other sites are refused.")

    async def _admit(self, request: Request) -> Caller:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        token = (
            (bearer.strip() if scheme.lower() == "bearer" else "")
            or request.query_params.get("token")
            or request.cookies.get(self._site.cookie)
        )
        caller = await run_in_threadpool(self._site.identify, token) if token else None
        if not caller:
            raise await run_in_threadpool(not_signed_in, self._site, token or "")
        return caller

    def _count(self, tenant: Tenant) -> None:
        now, refill = time.monotonic(), tenant.rate / 60
        level, then = self._buckets.get(tenant.name, (tenant.rate, now))
        level = min(tenant.rate, level + (now - then) * refill)
        if level < 1:
            wait = math.ceil((1 - level) / refill)
            message = f"{tenant.name} may make {tenant.rate} requests a minute. Try again in {wait} s."
            raise Refusal(429, message, {"retry-after": str(wait)})
        self._buckets[tenant.name] = (level - 1, now)


def not_signed_in(site: Site, token: str) -> Refusal:
    if not token:
        message = _NO_TOKEN
    elif site.is_revoked(token):
        message = "That token has been revoked. Ask the server's owner for a new one."
    else:
        message = "That token is not valid. The link that the server prints lasts only until it is restarted."
    return Refusal(401, message, {"www-authenticate": "Bearer"})


def _without_port(host: str) -> str:
    name, _, port = host.rpartition(":")
    return name if port.isdigit() else host


async def _buffered(request: Request, receive: Receive, limit: int) -> Receive:
    """Reads the whole body, so that one past the limit is refused before anything acts on it."""
    too_large = Refusal(413, f"The request is larger than {limit:,} bytes.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] != "http.request":
            break
        body += message.get("body", b"")
        if len(body) > limit:
            raise too_large
        if not message.get("more_body"):
            message = {"type": "http.request", "body": bytes(body)}
            break
    waiting = [message]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay
