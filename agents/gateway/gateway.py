"""The one way to call a model: paced, retried, repaired and priced."""

import asyncio
import json
import string
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from urllib.parse import quote

from agents.gateway.dialect import Dialect
from agents.gateway.failures import Failure, reading_a_reply
from agents.gateway.pacing import Patience, Throttle
from agents.gateway.presets import Models, credentials, fallbacks, key_of
from agents.gateway.protocols.registry import WIRES
from agents.gateway.protocols.wire import require_text
from agents.gateway.repair import repair_calls, with_unique_ids
from agents.gateway.spec import ModelSpec
from agents.gateway.tokens import has_impossible_usage, output_cap, priced
from core.errors import ContextOverflow, Paused, UsageError
from core.steps import Opened, Replied, Turn

if TYPE_CHECKING:
    from agents.gateway.connection import Connection

_AFTER_REFUSAL = "Nothing in that reply was run. Set a fallback or another model in config.toml, then resume."
_SHOWN = 400
_HEADER_SAFE = string.punctuation.replace("%", "")
Served = tuple[str, str]  # an endpoint and a model's id


@dataclass(frozen=True)
class _Request:
    conversation: Sequence[Turn]
    headers: Mapping[str, str]
    max_output: int

    @property
    def opening(self) -> int:
        """Tells one conversation from another."""
        return hash((self._opened.system, self._opened.shared, self._opened.text))

    @property
    def tool_names(self) -> list[str]:
        return [tool["name"] for tool in self._opened.tools]

    @property
    def _opened(self) -> Opened:
        opened = self.conversation[0]
        assert isinstance(opened, Opened)
        return opened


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
        self._dialects: dict[Served, Dialect] = {}
        self._refusals: dict[int, dict[Served, str]] = {}  # by conversation
        self._estimated: set[Served] = set()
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
        """A reply from `spec` or one of its fallbacks. Raises `Paused` or `ContextOverflow`.

        A refusal comes back without its calls, so that its cost is counted. Asking again then goes to the
        fallback, or pauses with the refusal's reason.
        """
        headers = {name: quote(value, _HEADER_SAFE, errors="replace") for name, value in headers.items()}
        request = _Request(conversation, headers, max_output)
        chain = self._models_to_try(spec, request)
        causes = []
        for model, following in zip(chain, [*chain[1:], None], strict=True):
            try:
                reply = await self._persist(model, request)
            except Failure as failure:
                causes.append(self.describe(model, str(failure)))
                if failure.kind == "overflow":
                    raise ContextOverflow(causes[-1]) from None
                if failure.kind in ("key", "quota", "rejected") or following is None:
                    raise Paused(f"{'; then '.join(causes)}. {_advice(model, failure)}") from None
                rest = float("inf") if failure.kind == "gone" else self._patience.rest
                self._passed_over_until[_served(model)] = time.monotonic() + rest
                self._on_retry(f"{causes[-1]}; falling back to {following.id}")
                continue
            if reply.stop == "refusal":
                return self._refusal(model, following, request, reply)
            return reply
        raise AssertionError("the last model returns or raises")

    def dialect(self, spec: ModelSpec) -> Dialect:
        return self._dialects.get(_served(spec), Dialect())

    def reports_usage(self, spec: ModelSpec) -> bool:
        return _served(spec) not in self._estimated

    async def close(self) -> None:
        while self._connections:
            await self._connections.popitem()[1].close()

    def _models_to_try(self, spec: ModelSpec, request: _Request) -> list[ModelSpec]:
        # A model that has refused goes on refusing in the same conversation, and charges for each time.
        refusals = self._refusals.get(request.opening, {})
        chain = [model for model in (spec, *fallbacks(self._models, spec)) if _served(model) not in refusals]
        if not chain:
            raise Paused(f"{'; then '.join(refusals.values())}. {_AFTER_REFUSAL}")
        now = time.monotonic()
        return [model for model in chain if self._passed_over_until.get(_served(model), 0) <= now] or chain

    def _refusal(
        self, spec: ModelSpec, following: ModelSpec | None, request: _Request, reply: Replied
    ) -> Replied:
        cause = self.describe(spec, f"the model refused to answer: {reply.text or 'it gave no reason'}")
        self._refusals.setdefault(request.opening, {})[_served(spec)] = cause
        if following:
            self._on_retry(f"{cause}; falling back to {following.id}")
        return replace(reply, calls=[], raw=None)

    async def _persist(self, spec: ModelSpec, request: _Request) -> Replied:
        served = _served(spec)
        replies = self._replies[served]
        failed, spent = 0, 0.0
        while True:
            try:
                async with self._throttle.slot():
                    started, dialect = time.monotonic(), self.dialect(spec)
                    reply = await self._call(dialect.applied_to(spec), dialect.quirks, request)
            except Failure as failure:
                if dialect.after(failure, dialect.applied_to(spec)) != dialect:
                    # Other calls may have taught us something meanwhile.
                    self._dialects[served] = self.dialect(spec).after(failure, dialect.applied_to(spec))
                    continue
                if failure.kind not in ("transient", "busy"):
                    raise
                if failure.kind == "busy" and replies != self._replies[served]:
                    failed, spent = 0, 0.0  # others are being served, so this is a queue and not an outage
                replies = self._replies[served]
                failed += 1
                spent += time.monotonic() - started
                wait = self._patience.wait(failure, failed, spent)
                if wait is None:
                    raise
                self._on_retry(f"{self.describe(spec, str(failure))}; trying again in {wait:.1f} s")
                await asyncio.sleep(wait)
                spent += wait
            else:
                self._replies[served] += 1
                return reply

    async def _call(self, spec: ModelSpec, quirks: frozenset[str], request: _Request) -> Replied:
        connection = await self._connection(spec)
        wire, conversation = WIRES[spec.protocol], request.conversation
        cap = output_cap(spec, conversation, request.max_output)
        body = {"model": spec.id, "stream": True} | wire.request(spec, conversation, cap, quirks)
        content = json.dumps(body | spec.extra_body, ensure_ascii=False).encode(errors="replace")
        started = time.monotonic()
        answer = await connection.send(content, request.headers)
        with reading_a_reply(spec.protocol):
            reply = wire.reply(answer, spec)
            require_text(reply)
        if reply.output_tokens == cap and reply.stop == "end" and not reply.calls:
            reply = replace(reply, stop="length")  # Ollama's Responses API calls a cut reply complete
        if has_impossible_usage(reply) or not (reply.input_tokens and reply.output_tokens):
            self._estimated.add(_served(spec))
        if has_impossible_usage(reply):
            self._on_retry(self.describe(spec, "it reported an impossible usage, so tokens are estimated"))
        reply = priced(reply, spec, len(content), time.monotonic() - started)
        return with_unique_ids(repair_calls(reply, request.tool_names), conversation)

    async def _connection(self, spec: ModelSpec) -> "Connection":
        if _endpoint(spec) not in self._connections:
            try:
                await asyncio.to_thread(self.warm, spec)
            except UsageError as error:
                raise Paused(str(error)) from None
        return self._connections[_endpoint(spec)]

    def describe(self, spec: ModelSpec, said: str) -> str:
        """What a server said, as one short line that holds no key."""
        for key in sorted(credentials({**self._models, "": spec}, self._environ), key=len, reverse=True):
            # A local server's stand-in key may be a letter or a word.
            said = said.replace(key, "[key]") if len(key) > 3 else said
        said = " ".join("".join(char if char.isprintable() else " " for char in said).split())
        return f"{spec.id} at {spec.base_url}: {said[:_SHOWN].rstrip('.')}"


def _endpoint(spec: ModelSpec) -> tuple[object, ...]:
    return spec.protocol, spec.base_url, spec.api_key_env, spec.timeout


def _served(spec: ModelSpec) -> Served:
    return spec.base_url, spec.id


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
