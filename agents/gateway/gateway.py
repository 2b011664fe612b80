"""The one way to call a model: paced, retried, repaired and priced."""

import asyncio
import json
import string
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import quote

from agents.gateway.failures import Failure
from agents.gateway.pacing import Patience, Throttle
from agents.gateway.presets import Models, credentials, fallbacks, key_of
from agents.gateway.protocols.registry import WIRES
from agents.gateway.repair import repair_calls, with_unique_ids
from agents.gateway.spec import ModelSpec
from core.errors import ContextOverflow, Paused, UsageError
from core.steps import Opened, Replied, Turn

if TYPE_CHECKING:
    from agents.gateway.connection import Connection

_BYTES_PER_TOKEN = 4
_SHOWN = 400
_HEADER_SAFE = string.punctuation.replace("%", "")
Served = tuple[str, str]  # an endpoint and a model's id


class Gateway:
    def __init__(
        self,
        models: Models,
        jobs: int,
        environ: Mapping[str, str],
        on_retry: Callable[[str], None],
        patience: Patience | None = None,
    ):
        self._models = models
        self._environ = environ
        self._on_retry = on_retry
        self._patience = patience or Patience()
        self._throttle = Throttle(jobs)
        self._connections: dict[tuple[object, ...], Connection] = {}
        self._connecting = threading.Lock()
        self._passed_over_until: dict[Served, float] = {}
        self._quirks: dict[Served, set[str]] = defaultdict(set)
        self._replies: Counter[Served] = Counter()

    def warm(self, spec: ModelSpec) -> None:
        """Imports the SDK and builds the client. It blocks, and is safe to call from any thread."""
        with self._connecting:
            from agents.gateway.connection import Connection

            if _endpoint(spec) not in self._connections:
                self._connections[_endpoint(spec)] = Connection(spec, key_of(spec, self._environ))

    async def reply(
        self, spec: ModelSpec, conversation: Sequence[Turn], headers: Mapping[str, str], max_output: int
    ) -> Replied:
        """A reply from `spec` or one of its fallbacks. Raises `Paused` or `ContextOverflow`."""
        headers = {name: quote(value, _HEADER_SAFE, errors="replace") for name, value in headers.items()}
        chain = [spec, *fallbacks(self._models, spec)]
        ready = [
            model for model in chain if self._passed_over_until.get(_served(model), 0) <= time.monotonic()
        ]
        chain, causes = ready or chain, []
        for model, following in zip(chain, [*chain[1:], None], strict=True):
            try:
                return await self._persist(model, conversation, headers, min(max_output, model.max_output))
            except Failure as failure:
                causes.append(self._describe(model, failure))
                if failure.kind == "overflow":
                    raise ContextOverflow(causes[-1]) from None
                if failure.kind in ("key", "quota", "rejected") or following is None:
                    raise Paused(f"{'; then '.join(causes)}. {_advice(model, failure)}") from None
                rest = float("inf") if failure.kind == "gone" else self._patience.rest
                self._passed_over_until[_served(model)] = time.monotonic() + rest
                self._on_retry(f"{causes[-1]}; falling back to {following.id}")
        raise AssertionError("the last model returns or raises")

    async def close(self) -> None:
        while self._connections:
            await self._connections.popitem()[1].close()

    async def _persist(
        self, spec: ModelSpec, conversation: Sequence[Turn], headers: Mapping[str, str], max_output: int
    ) -> Replied:
        if _endpoint(spec) not in self._connections:
            try:
                await asyncio.to_thread(self.warm, spec)
            except UsageError as error:
                raise Paused(str(error)) from None
        served, failed, spent = _served(spec), 0, 0.0
        replies = self._replies[served]
        while True:
            try:
                async with self._throttle.slot():
                    started, quirks = time.monotonic(), frozenset(self._quirks[served])
                    reply = await self._call(spec, conversation, headers, max_output, quirks)
            except Failure as failure:
                named = {quirk for quirk in WIRES[spec.protocol].quirks if quirk in str(failure).lower()}
                if failure.kind == "rejected" and named - quirks:
                    self._quirks[served] |= named
                    continue
                if failure.kind not in ("transient", "busy"):
                    raise
                if failure.kind == "busy" and replies != self._replies[served]:
                    failed, spent = 0, 0.0  # others are being served, so this is a queue and not an outage
                failed, spent, replies = failed + 1, spent + time.monotonic() - started, self._replies[served]
                if (wait := self._patience.wait(failure, failed, spent)) is None:
                    raise
                self._on_retry(f"{self._describe(spec, failure)}; trying again in {wait:.1f} s")
                await asyncio.sleep(wait)
                spent += wait
            else:
                self._replies[served] += 1
                return reply

    async def _call(
        self,
        spec: ModelSpec,
        conversation: Sequence[Turn],
        headers: Mapping[str, str],
        max_output: int,
        quirks: frozenset[str],
    ) -> Replied:
        wire, started = WIRES[spec.protocol], time.monotonic()
        body = {"model": spec.id, "stream": True} | wire.request(spec, conversation, max_output, quirks)
        content = json.dumps(body | spec.extra_body, ensure_ascii=False).encode(errors="replace")
        tools = [tool["name"] for turn in conversation[:1] if isinstance(turn, Opened) for tool in turn.tools]
        try:
            reply = wire.reply(await self._connections[_endpoint(spec)].send(content, headers), spec)
            if reply.output_tokens == max_output and reply.stop == "end" and not reply.calls:
                reply = replace(reply, stop="length")  # Ollama's Responses API calls a cut reply complete
            reply = _priced(reply, spec, len(content), time.monotonic() - started)
            return with_unique_ids(repair_calls(reply, tools), conversation)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise Failure(
                "transient", f"the reply is not in the {spec.protocol} protocol ({error!r})"
            ) from None

    def _describe(self, spec: ModelSpec, failure: Failure) -> str:
        said = str(failure)
        for key in sorted(credentials({**self._models, "": spec}, self._environ), key=len, reverse=True):
            # A local server's stand-in key may be a letter or a word.
            said = said.replace(key, "[key]") if len(key) > 3 else said
        said = " ".join("".join(char if char.isprintable() else " " for char in said).split())
        return f"{spec.id} at {spec.base_url}: {said[:_SHOWN].rstrip('.')}"


def _endpoint(spec: ModelSpec) -> tuple[object, ...]:
    return spec.protocol, spec.base_url, spec.api_key_env, spec.timeout


def _served(spec: ModelSpec) -> Served:
    return spec.base_url, spec.id


def _priced(reply: Replied, spec: ModelSpec, bytes_sent: int, seconds: float) -> Replied:
    """Counts that the server left out are estimated, so that budgets still bind."""
    written = "".join([reply.text, reply.reasoning, *(c["name"] + c["arguments"] for c in reply.calls)])
    sent = reply.input_tokens or bytes_sent // _BYTES_PER_TOKEN
    sent = max(sent, reply.cached_tokens + reply.cache_write_tokens)
    output = reply.output_tokens or len(written.encode(errors="replace")) // _BYTES_PER_TOKEN + 1
    reply = replace(reply, input_tokens=sent, output_tokens=output, seconds=seconds)
    if spec.price is None:
        return reply
    cost = spec.price.cost(sent, reply.cached_tokens, reply.cache_write_tokens, output, time.time() - seconds)
    return replace(reply, cost=cost, currency=spec.price.currency)


def _advice(spec: ModelSpec, failure: Failure) -> str:
    match failure.kind:
        case "key" if spec.api_key_env:
            return f"The key in {spec.api_key_env} was refused: correct it, then resume."
        case "key":
            return "The server wants a key: set api_key_env in the model's table, then resume."
        case "quota":
            return "The account's quota or balance is used up: add to it, then resume."
        case "gone":
            return "Check the model's id, base_url and protocol, or set a fallback, then resume."
        case "rejected":
            return "The provider refused the request: check the model's table, then resume."
        case "busy":
            return "The rate limit did not lift: resume later."
        case _:
            return "The provider is unavailable: check that it is up and base_url is right, then resume."
