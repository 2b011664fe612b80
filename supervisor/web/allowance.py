"""A tenant's spending cap. Each run gets its budget out of what the others can no longer spend."""

import math
import os
from collections.abc import Mapping

from agents.gateway.presets import fallbacks, resolve_models
from supervisor.config import UserConfig
from supervisor.engine.models.budget import money_limit
from supervisor.home import Home
from supervisor.journal.reader import Reader
from supervisor.journal.state import ENDED, Run
from supervisor.journal.team import Team, Tenant
from supervisor.money import ANY_CURRENCY, show_amount, show_amounts
from supervisor.views.cost import money_of
from supervisor.web.errors import Refusal

_SMALLEST = 1e-6


class Allowance:
    """The cap as it stands now. To act on it, hold the tenant's lock from before this is made."""

    def __init__(self, home: Home, config: UserConfig, tenant: Tenant, run: Run | None = None) -> None:
        """`run` is the one about to go on, whose own reservation is up for renewal."""
        self._tenant, self._config, self._run = tenant, config, run
        reader = Reader(home, tenant.name)
        try:
            # Runs are read before money, so that one which ends meanwhile is counted twice rather than never.
            unfinished = [other for other in reader.runs() if other.status not in ENDED]
            self.reserved = dict.fromkeys(tenant.cap, 0.0)
            for other in (other for other in unfinished if not run or other.id != run.id):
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
            more = _SMALLEST if wanted is None else wanted - self._own.get(currency, 0.0)
            if more > left + _SMALLEST / 2:
                raise Refusal(
                    402,
                    f"{self._tenant.name} has {show_amount(left, currency)} left of its spending cap of "
                    f"{show_amounts(self._tenant.cap)}, and unfinished runs hold "
                    f"{show_amount(self.reserved[currency], currency)}. "
                    "Ask for a smaller budget, cancel a run, or have the cap raised.",
                )

    def budget(self, asked: Mapping[str, float]) -> dict[str, float]:
        """For the whole run, and never more than there is room for."""
        self._require_prices()
        kept = self._run.options.budget if self._run and self._run.status not in ENDED else {}
        budget = {}
        for currency, left in self.left.items():
            spent = self._own.get(currency, 0.0)
            # Half, so that a run with no budget of its own does not shut the next one out.
            usual = spent + min(left / 2, money_limit(currency, self._config.limits.money))
            wanted = _amount(asked, currency) or _amount(kept, currency) or usual
            budget[currency] = math.floor(min(wanted, spent + left) * 1e9 + 1e-3) / 1e9
        return budget

    def _require_prices(self) -> None:
        """A planner can name any table, and any of them can fall back."""
        models = resolve_models(self._config.models, os.environ)
        for model in (each for spec in models.values() for each in (spec, *fallbacks(models, spec))):
            if not model.price or model.price.currency not in self._tenant.cap:
                raise Refusal(
                    409,
                    f"The spending cap cannot be held, because {model.id} has no price in "
                    f"{' or '.join(self._tenant.cap)}. The server's owner must give it one, or widen the cap.",
                )


def _amount(money: Mapping[str, float], currency: str) -> float | None:
    return money.get(currency, money.get(ANY_CURRENCY))
