"""The models as roles get them: routed, within the budget, and labelled for a gateway's accounts."""

import asyncio
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from agents.gateway.gateway import Gateway
from agents.gateway.presets import fallbacks, model_named, resolve_models
from agents.gateway.spec import ModelSpec, Price
from agents.runtime.collaborators import Model
from core.errors import Paused, UsageError
from core.steps import Opened, Replied, Role, Said, ToolRan, Turn
from supervisor.config import UserConfig
from supervisor.engine.models.budget import Budget
from supervisor.engine.models.replay import Recording
from supervisor.engine.models.routing import Route
from supervisor.journal.events import Noted
from supervisor.journal.writer import Journal

# Tokenisers give three to four bytes a token for code, English and Chinese alike.
_FEWEST_BYTES_PER_TOKEN = 2.5


class Models:
    def __init__(self, journal: Journal, config: UserConfig) -> None:
        self._journal, self._config = journal, config
        run, limits = journal.run, config.limits
        spent = journal.reader.spend(run.id)
        self.jobs = run.options.get("jobs", limits.jobs)
        self.budget = Budget(limits.tokens, [run.options.get("budget", {}), limits.money], spent)
        self._recording = Recording(run.options["replay"], spent) if run.options.get("replay") else None
        self.gateway = Gateway(
            self.specs, self.jobs, os.environ, lambda text: journal.append(Noted("retry", text))
        )
        self._slots = asyncio.Semaphore(self.jobs)

    @cached_property
    def specs(self) -> dict[str, ModelSpec]:
        """Empty when none is set up, which a replay or a plan of codemods can do without."""
        try:
            return resolve_models(self._config.models, os.environ)
        except UsageError:
            return {}

    def spec(self, name: str) -> ModelSpec | None:
        return model_named(self.specs, name) if self.specs and not self._recording else None

    def price(self, name: str) -> Price | None:
        spec = self.spec(name)
        return spec.price if spec else None

    def model(self, route: Route, role: Role, subtask: str) -> Model:
        if self._recording:
            return self._recording.model(role, subtask)
        headers = {"X-Oxherd-Run": self._journal.run.id, "X-Oxherd-Role": role}
        return _Routed(self, route, headers | ({"X-Oxherd-Subtask": subtask} if subtask else {}))

    async def reply(self, route: Route, headers: dict[str, str], conversation: Sequence[Turn]) -> Replied:
        try:
            spec = model_named(self.specs or resolve_models(self._config.models, os.environ), route.model)
        except UsageError as error:
            raise Paused(str(error)) from None
        prices = [model.price for model in (spec, *fallbacks(self.specs, spec)) if model.price]
        expected = _most_input(conversation)
        async with self._slots, self.budget.reserve(expected, spec.max_output, prices) as cap:
            reply = await self.gateway.reply(spec, conversation, headers, cap)
            self.budget.charge(reply, expected)
        dear = self.specs["reasoning"].price
        tokens = (reply.input_tokens, reply.cached_tokens, reply.cache_write_tokens, reply.output_tokens)
        return replace(reply, rule=route.rule, cost_on_reasoning=dear.cost(*tokens) if dear else None)


@dataclass(frozen=True)
class _Routed:
    models: Models
    route: Route
    headers: dict[str, str]

    async def reply(self, conversation: Sequence[Turn]) -> Replied:
        return await self.models.reply(self.route, self.headers, conversation)


def _most_input(conversation: Sequence[Turn]) -> int:
    """The provider's own count up to its last reply, and a high estimate of what follows."""
    tokens = 0.0
    for turn in conversation:
        match turn:
            case Replied():
                tokens, text = max(tokens, turn.input_tokens) + turn.output_tokens, ""
            case Opened():
                text = turn.system + json.dumps(turn.tools) + turn.shared + turn.text
            case Said():
                text = turn.text
            case ToolRan():
                text = turn.result
        tokens += 10 + len(text.encode(errors="replace")) / _FEWEST_BYTES_PER_TOKEN
    return int(tokens)
