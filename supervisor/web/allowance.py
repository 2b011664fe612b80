"""A tenant's spending cap. Each run gets its budget out of what the others can no longer spend."""

import math
import os
from collections.abc import Mapping

from agents.gateway.presets import fallbacks, resolve_models
from supervisor.config import UserConfig
from supervisor.engine.models.budget import SMALLEST_REPLY, money_limit
from supervisor.home import Home
from supervisor.journal.reader import Reader
from supervisor.journal.state import ENDED, Run
from supervisor.journal.team import Team, Tenant
from supervisor.money import ANY_CURRENCY, show_amount, show_amounts
from supervisor.views.cost import money_of
from supervisor.web.errors import Refusal

_SMALLEST = 1e-6
_SMALL_CALL_TOKENS = 4_000  # a brief and the tools' descriptions
_FEWEST_CALLS = 10


class Allowance:
    """The cap as it stands now. To act on it, hold the tenant's lock from before this is made."""

    def __init__(
        self, home: Home, config: UserConfig, tenant: Tenant, run: Run | None = None, model: str = "daily"
    ) -> None:
        """`run` is the one about to go on, whose own reservation is up for renewal. `model` gets its next call."""
        self.tenant, self._config, self._run, self._model = tenant, config, run, model
        reader = Reader(home, tenant.name)
        try:
            # Runs are read before money, so that one which ends meanwhile is counted twice rather than never.
            unfinished = [other for other in reader.runs() if other.status not in ENDED]
            self.reserved = dict.fromkeys(tenant.cap, 0.0)
            for other in unfinished:
                if run and other.id == run.id:
                    continue
                spent = money_of(reader.spend(other.id))["costs"]
                for currency in tenant.cap:
                    limit = money_limit(currency, other.options.budget, config.limits.money)
                    self.reserved[currency] += max(0.0, limit - spent.get(currency, 0.0))
            self.spent = Team(reader.db).spent(tenant.name)
            self._own: dict[str, float] = money_of(reader.spend(run.id))["costs"] if run else {}
        finally:
            reader.close()
        self.left = {
            currency: max(0.0, cap - self.spent.get(currency, 0.0) - self.reserved[currency])
            for currency, cap in tenant.cap.items()
        }

    def require_room(self, asked: Mapping[str, float]) -> None:
        for currency, left in self.left.items():
            wanted = _amount(asked, currency)
            if left < self._one_call(currency):
                raise self._refusal(currency, "That cannot pay for a model call. Have the cap raised")
            if wanted is not None and wanted - self._own.get(currency, 0.0) > left + _SMALLEST / 2:
                raise self._refusal(currency, "Ask for a smaller budget, or have the cap raised")
        if self._run and self._is_out_of_money() and not asked:
            had, granted = self._run.options.budget, self.budget(asked)
            if all(
                amount < (_amount(had, currency) or 0) + _SMALLEST for currency, amount in granted.items()
            ):
                tightest = min(self.left, key=lambda currency: self.left[currency] / self._one_call(currency))
                raise self._refusal(tightest, "That cannot pay for this run's next call. Have the cap raised")

    def budget(self, asked: Mapping[str, float]) -> dict[str, float]:
        """For the whole run, and never more than there is room for."""
        self._require_prices()
        had = self._run.options.budget if self._run and self._run.status not in ENDED else {}
        budget = {}
        for currency, left in self.left.items():
            spent, kept = self._own.get(currency, 0.0), _amount(had, currency)
            # Half, so that a run with no budget of its own does not shut the next one out.
            share = max(left / 2, _FEWEST_CALLS * self._one_call(currency))
            more = min(share, money_limit(currency, self._config.limits.money))
            if kept and self._is_out_of_money():
                kept += more
            wanted = _amount(asked, currency) or kept or spent + more
            budget[currency] = math.floor(min(wanted, spent + left) * 1e9 + 1e-3) / 1e9
        return budget

    def _is_out_of_money(self) -> bool:
        return self._run is not None and self._run.shortage == "money"

    def _one_call(self, currency: str) -> float:
        """What a run must be able to reserve before it can call its model at all."""
        spec = resolve_models(self._config.models, os.environ).get(self._model)
        if not spec or not spec.price or spec.price.currency != currency:
            return _SMALLEST
        per_input, per_output = spec.price.ceiling()
        return max(_SMALLEST, (_SMALL_CALL_TOKENS * per_input + SMALLEST_REPLY * per_output) / 1e6)

    def _refusal(self, currency: str, advice: str) -> Refusal:
        left, reserved = self.left[currency], self.reserved[currency]
        standing = (
            f"{self.tenant.name} has {show_amount(left, currency)} left of its spending cap of "
            f"{show_amounts(self.tenant.cap)}"
        )
        if reserved:
            standing += f", and unfinished runs hold {show_amount(reserved, currency)}"
            advice += ", or cancel a run"
        return Refusal(402, f"{standing}. {advice}.")

    def _require_prices(self) -> None:
        """A planner can name any table, and any of them can fall back."""
        models = resolve_models(self._config.models, os.environ)
        for model in (each for spec in models.values() for each in (spec, *fallbacks(models, spec))):
            if not model.price or model.price.currency not in self.tenant.cap:
                raise Refusal(
                    409,
                    f"The spending cap cannot be held, because {model.id} has no price in "
                    f"{' or '.join(self.tenant.cap)}. The server's owner must give it one, or widen the cap.",
                )


def _amount(money: Mapping[str, float], currency: str) -> float | None:
    return money.get(currency, money.get(ANY_CURRENCY))
