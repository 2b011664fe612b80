"""Three real calls to each configured model, to find a mismatch before a run pays for it."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace

from agents.gateway.gateway import Gateway
from agents.gateway.pacing import Patience
from agents.gateway.presets import Models, fallbacks, resolve_models
from agents.gateway.protocols.wire import object_in
from agents.gateway.spec import ModelSpec
from core.errors import ContextOverflow, Paused
from core.steps import Opened, Replied, ToolRan, ToolSpec, Turn
from sandbox.api import Diagnosis

_LOOK_UP = ToolSpec(
    name="look_up",
    description="Gives the code of a shelf.",
    parameters={"type": "object", "properties": {"shelf": {"type": "string"}}, "required": ["shelf"]},
)
_SYSTEM = "This is a test of the connection. Do exactly as you are asked, and be brief."
_TASK = 'Call look_up with shelf "north". Then reply with only the code that it gives.'
# Some providers cache no prefix under 4,096 tokens.
_PREFIX_TOKENS = 5_000
_FILLER = "This line is only here so that the prompt is long enough for a cache to keep it.\n"
_FILLER_TOKENS = 19
_MAX_OUTPUT = 4_096  # leaves room for reasoning
_HEADERS = {"X-Oxherd-Role": "doctor"}


async def try_models(configured: Models, environ: Mapping[str, str]) -> list[Diagnosis]:
    """Every table, and every fallback that a table names. A model is tried once, however many names it has."""
    models = resolve_models(configured, environ)
    named = list(models.items())
    for name, table in configured.items():
        if table.fallback:
            named += [(f"{name}'s fallback", spec) for spec in fallbacks(models, models[name])[:1]]
    trials: dict[str, _Trial] = {}
    for name, spec in named:
        alone = spec.model_copy(update={"fallback": None})  # a fallback's answer would hide the fault
        trials.setdefault(alone.model_dump_json(), _Trial(name, alone, environ))
    found = await asyncio.gather(*(trial.run() for trial in trials.values()))
    return [diagnosis for each in found for diagnosis in each]


class _Trial:
    def __init__(self, name: str, spec: ModelSpec, environ: Mapping[str, str]) -> None:
        self._name, self._spec = name, spec
        self._gateway = Gateway(
            {name: spec}, 1, environ, lambda notice: None, Patience(tries=2, first_wait=1)
        )
        self._replies: list[Replied] = []
        self._stage = "tool call"

    async def run(self) -> list[Diagnosis]:
        found = []
        try:
            async for diagnosis in self._stages():
                found.append(diagnosis)
        except Paused as error:
            found.append(self._found(False, str(error).replace(", then resume.", ", then try again.")))
        except ContextOverflow as error:
            found.append(self._found(False, f"{error}. Set `context` to the server's size, or raise that."))
        finally:
            await self._gateway.close()
        return found

    async def _stages(self) -> AsyncIterator[Diagnosis]:
        lines = min(_PREFIX_TOKENS, self._spec.context // 4) // _FILLER_TOKENS
        # The random word keeps an earlier trial's cache from answering for this one.
        opened = Opened(_SYSTEM, [_LOOK_UP], f"Test {secrets.token_hex(4)}\n{_FILLER * lines}\n", _TASK)
        first = await self._ask(opened)
        fault = _fault_in_call(first)
        yield self._found(not fault, self._gateway.describe(self._spec, fault or "it called the tool"))
        if fault:
            return

        self._stage = "next turn"
        code = secrets.token_hex(4)
        results = [ToolRan("look_up", {}, f"The code is {code}", call["id"]) for call in first.calls]
        second = await self._ask(opened, first, *results)
        if code in second.text or any(code in call["arguments"] for call in second.calls):
            yield self._found(True, "it took its own reply back, and read the tool's result")
        else:
            yield self._found(False, "its answer lacks the tool's result, which the server may have dropped")

        self._stage = "caching"
        other_coder = await self._ask(replace(opened, text="Reply with only the word: ready"))
        yield self._caching(second, other_coder)
        self._stage = "usage"
        yield self._usage(len(opened.shared))
        self._stage = "settings"
        for advice in self._settings_to_change():
            yield self._found(False, advice)

    async def _ask(self, *conversation: Turn) -> Replied:
        while True:  # asking again after a refusal raises, with its reason
            reply = await self._gateway.reply(self._spec, conversation, _HEADERS, _MAX_OUTPUT)
            self._replies.append(reply)
            if reply.stop != "refusal":
                return reply

    def _caching(self, next_turn: Replied, other_coder: Replied) -> Diagnosis:
        if next_turn.cached_tokens or other_coder.cached_tokens:
            return self._found(
                True,
                f"{next_turn.cached_tokens:,} tokens were cached on the next turn, and "
                f"{other_coder.cached_tokens:,} in a new conversation with the same start",
            )
        price = self._spec.price
        if price and price.cached is not None and price.cached < price.input:
            return self._found(
                False,
                "no cached tokens were reported, though its price has a cached rate. Runs will work, and pay "
                "the full rate. Some caches take a while to fill, and some gateways drop them",
            )
        return self._found(True, "no cached tokens were reported, and its price expects none")

    def _usage(self, prompt_bytes: int) -> Diagnosis:
        if not self._gateway.reports_usage(self._spec):
            return self._found(False, "the server gave no usable token counts, so costs will be estimates")
        sent = sum(reply.input_tokens for reply in self._replies)
        written = sum(reply.output_tokens for reply in self._replies)
        cost = sum(reply.cost or 0 for reply in self._replies)
        paid = f"{cost:.4f} {self._spec.price.currency}" if self._spec.price else "an unknown price"
        detail = f"{len(self._replies)} calls took {sent:,} tokens in and {written:,} out, for {paid}"
        if self._replies[0].input_tokens < prompt_bytes // 8:
            detail += ". That is few for the prompt: check that the server's context did not cut it"
        return self._found(True, detail)

    def _settings_to_change(self) -> list[str]:
        dialect, advice = self._gateway.dialect(self._spec), []
        if dialect.context:
            advice.append(
                f"the server's context is smaller than its table says: set context = {dialect.context}"
            )
        if dialect.wants_responses:
            advice.append('the server refuses chat completions: set protocol = "openai-responses"')
        return advice

    def _found(self, ok: bool, detail: str) -> Diagnosis:
        return Diagnosis(f"{self._name}: {self._stage}", ok, detail)


def _fault_in_call(reply: Replied) -> str:
    """Blank when the reply is the call that was asked for."""
    if reply.stop == "length":
        return "its reply was cut before it made a tool call. Raise max_output, or have it reason less"
    if not reply.calls:
        return f"it made no tool call, so check that the server has them switched on. It said: {reply.text!r}"
    call = reply.calls[0]
    if call["name"] != _LOOK_UP["name"]:
        return f"it called {call['name']!r}, which it was not offered"
    if "shelf" not in (object_in(call["arguments"]) or {}):
        return f"its arguments do not fit the tool: {call['arguments']!r}"
    return ""
