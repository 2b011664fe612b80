"""The models as roles get them: routed, within the budget, and labelled for a gateway's accounts."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from agents.gateway.gateway import Gateway
from agents.gateway.presets import fallbacks, model_named, resolve_models
from agents.gateway.spec import ModelSpec, Price
from agents.gateway.tokens import most_input
from agents.runtime.collaborators import Model
from core.errors import Paused, UsageError
from core.steps import Replied, Role, Turn
from supervisor.config import UserConfig
from supervisor.engine.models.budget import Budget, money_limit
from supervisor.engine.models.replay import Recording
from supervisor.engine.models.routing import Route
from supervisor.journal.events import Noted
from supervisor.journal.writer import Journal

# Of a conversation's tokens, about this many are the model's own.
_OUTPUT_SHARE = 0.25


class Models:
    def __init__(self, journal: Journal, config: UserConfig) -> None:
        self._journal, self._config = journal, config
        run, limits = journal.run, config.limits
        spent = journal.reader.spend(run.id)
        self.jobs = run.options.jobs or limits.jobs
        self.budget = Budget(limits.tokens, [run.options.budget, limits.money], spent)
        self._recording = Recording(run.options.replay, spent) if run.options.replay else None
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

    def tokens_within_share(self, role: Role, share: float) -> int:
        """How many more tokens of the reasoning model the role may use, to stay within its share of each limit."""
        run, limits = self._journal.run, self._config.limits
        spent = [row for row in self._journal.reader.spend(run.id) if row.role == role]
        tokens = share * limits.tokens - sum(row.input_tokens + row.output_tokens for row in spent)
        price = self.price(run.options.model or "reasoning")
        if price and any(price.ceiling()):
            money = share * money_limit(price.currency, run.options.budget, limits.money)
            money -= sum(row.cost or 0.0 for row in spent if row.currency == price.currency)
            input_rate, output_rate = price.ceiling()
            tokens = min(tokens, 1e6 * money / (input_rate + _OUTPUT_SHARE * (output_rate - input_rate)))
        return max(0, int(tokens))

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
        reachable = [spec, *fallbacks(self.specs, spec)]
        unpriced = [model.id for model in reachable if not model.price]
        # The configuration may have changed since the run was submitted.
        if unpriced and self._journal.run.options.budget:
            raise Paused(f"The budget cannot be held, because {unpriced[0]} has no price.", "prices")
        prices = [model.price for model in reachable if model.price]
        expected = most_input(conversation)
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
