"""One endpoint, through its protocol's official SDK.

Requests take the SDKs' raw route and events stay dictionaries. That skips the import of their resource
modules and the building of a typed object for every streamed token.
"""

import asyncio
import json
import ssl
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

import httpx2

from agents.gateway.failures import Failure, classify, reading_a_reply
from agents.gateway.protocols.registry import WIRES
from agents.gateway.protocols.wire import Json
from agents.gateway.spec import ModelSpec
from core.errors import UsageError

_CONNECT_SECONDS = 5
# Compatible servers know this version; only Anthropic's own is sure to know the SDK's.
_COMMON_ANTHROPIC_VERSION = "2023-06-01"
# These would otherwise load during the first request, on the event loop.
_LOADED_LATE = ("anyio._backends._asyncio", "encodings.idna", "encodings.utf_16")


class Connection:
    def __init__(self, spec: ModelSpec, key: str | None):
        self._spec = spec
        self._wire = WIRES[spec.protocol]
        self._sdk = import_module("anthropic" if spec.protocol == "anthropic" else "openai")
        try:
            self._client = _client(self._sdk, spec, key)
        except (ValueError, OSError, httpx2.InvalidURL) as error:
            # The error is not quoted: a proxy's address may hold a password.
            raise UsageError(
                f"No connection to {spec.base_url} can be set up ({type(error).__name__}). "
                "Check that address, HTTPS_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE."
            ) from None
        self._stream_class = self._sdk.AsyncStream[object]
        for name in _LOADED_LATE:
            import_module(name)

    async def send(self, content: bytes, headers: Mapping[str, str]) -> Json:
        """The whole body of the reply, or a `Failure`."""
        try:
            # The socket's own timeout would be put off for ever by keep-alives.
            async with asyncio.timeout(self._spec.timeout) as deadline:
                stream = await self._client.post(
                    self._wire.path,
                    cast_to=object,
                    content=content,
                    options={"headers": headers},
                    stream=True,
                    stream_cls=self._stream_class,
                )
                async with stream:
                    body = await self._read(stream, deadline)
        except TimeoutError:
            silence = f"no token came within the model's `timeout` of {self._spec.timeout:g} s"
            raise Failure("transient", f"the server went silent: {silence}") from None
        except self._sdk.APIStatusError as error:
            said = error.body if isinstance(error.body, str) else json.dumps(error.body or "")
            raise classify(error.status_code, said, error.response.headers) from None
        except (self._sdk.APIConnectionError, httpx2.HTTPError, OSError) as error:
            raise Failure("transient", _in_words(error)) from None
        except self._sdk.APIError as error:
            raise classify(200, json.dumps(error.body or error.message)) from None
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise Failure("transient", f"an event of the reply is not JSON ({error})") from None
        if body.get("error"):
            # The rest of a failed response repeats our own prompt, whose words must not be read as the cause.
            raise classify(200, json.dumps({"error": body["error"]}))
        return body

    async def close(self) -> None:
        await self._client.close()

    async def _read(self, stream: Any, deadline: asyncio.Timeout) -> Json:
        response: httpx2.Response = stream.response
        if "event-stream" not in response.headers.get("content-type", ""):
            await response.aread()
            if not response.text.lstrip().startswith(("data:", "event:", ":")):
                return _unstreamed(response.text)
        gathered, clock = self._wire.stream(), asyncio.get_running_loop()
        async for event in stream:
            with reading_a_reply(self._spec.protocol):
                had_tokens = gathered.feed(event)
            if had_tokens and not deadline.expired():
                deadline.reschedule(clock.time() + self._spec.timeout)
        with reading_a_reply(self._spec.protocol):
            return gathered.whole()


def _unstreamed(text: str) -> Json:
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict) or not any(key in body for key in ("choices", "content", "output")):
        raise classify(200, text)
    return body


def _client(sdk: Any, spec: ModelSpec, key: str | None) -> Any:
    secure = spec.base_url.lower().startswith("https:")
    http = httpx2.AsyncClient(
        verify=_tls() if secure else False,
        trust_env=secure,  # a proxy only tunnels https, but would read the key of a plain request
        follow_redirects=False,
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=30),
    )
    timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)
    # Given no key, an SDK would look for one in the environment.
    options = {"api_key": key or "none", "timeout": timeout, "max_retries": 0, "http_client": http}
    headers = {}
    if spec.protocol == "anthropic":
        client = sdk.AsyncAnthropic(
            base_url=spec.base_url.removesuffix("/v1"), open_telemetry=False, **options
        )
        if spec.host != "api.anthropic.com":
            headers["anthropic-version"] = _COMMON_ANTHROPIC_VERSION
    else:
        client = sdk.AsyncOpenAI(base_url=spec.base_url, **options)
        client.organization = client.project = client.admin_api_key = None
    # Both SDKs add the headers in *_CUSTOM_HEADERS, even Authorization, and have no option not to.
    client._custom_headers = headers
    return client


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _in_words(error: BaseException) -> str:
    causes = []
    cause: BaseException | None = error
    while cause:
        causes.append(cause)
        cause = cause.__cause__ or cause.__context__
    connecting = any(isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout) for cause in causes)
    detail = next((str(cause) for cause in causes[1:] + causes[:1] if str(cause)), "")
    return f"{'could not connect' if connecting else 'the connection broke'} ({detail})"
