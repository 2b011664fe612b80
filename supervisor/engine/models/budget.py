"""A run's tokens and money. Each call reserves its worst case first, so parallel calls cannot overshoot."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from agents.gateway.spec import Price
from core.errors import Paused
from core.steps import Replied
from supervisor.journal.reader import Spend
from supervisor.money import ANY_CURRENCY, show_amount

DEFAULT_MONEY = {"CNY": 100.0, ANY_CURRENCY: 15.0}
# A shorter reply could hold no useful tool call.
SMALLEST_REPLY = 256
_TOKENS = "tokens"


@dataclass(frozen=True)
class _Charge:
    """What a call can take from one account: tokens, or one currency."""

    account: str
    fixed: float
    per_output_token: float


def money_limit(currency: str, *choices: Mapping[str, float]) -> float:
    """From the first of `choices` that covers the currency."""
    limits = (choice.get(currency, choice.get(ANY_CURRENCY)) for choice in (*choices, DEFAULT_MONEY))
    return next(limit for limit in limits if limit is not None)


class Budget:
    def __init__(self, tokens: int, money: Sequence[Mapping[str, float]], spent: Sequence[Spend]) -> None:
        self._tokens, self._money = tokens, money
        self._spent: dict[str, float] = defaultdict(float)
        self._reserved: dict[str, float] = defaultdict(float)
        self._in_flight = 0
        self._settled = asyncio.Condition()
        self._surplus = 0  # the most input that a provider has counted beyond our estimate
        # That is not known after a resume, so until a reply comes a call is taken to be as large as those before.
        self._least_input = max((row.input_tokens // row.calls for row in spent if row.calls), default=0)
        for row in spent:
            self._add(row)

    def charge(self, reply: Replied, expected_input: int) -> None:
        self._surplus = max(self._surplus, reply.input_tokens - expected_input)
        self._least_input = 0
        self._add(reply)

    def _add(self, used: Replied | Spend) -> None:
        self._spent[_TOKENS] += used.input_tokens + used.output_tokens
        if used.currency and used.cost:
            self._spent[used.currency] += used.cost

    @asynccontextmanager
    async def reserve(
        self, input_tokens: int, max_output: int, prices: Sequence[Price]
    ) -> AsyncIterator[int]:
        """Gives the output cap that the budget can pay for at any of `prices`."""
        async with self._settled:
            while True:
                charges = _charges(max(input_tokens + self._surplus, self._least_input), prices)
                cap, tightest = self._affordable(charges)
                # Calls in flight usually cost far less than they reserved, so wait before cutting a reply short.
                if cap >= max_output or not self._in_flight:
                    break
                await self._settled.wait()
            if cap < min(SMALLEST_REPLY, max_output):
                raise self._exhausted(tightest)
            cap = min(cap, max_output)
            self._hold(charges, cap, 1)
        try:
            yield int(cap)
        finally:
            self._hold(charges, cap, -1)
            async with self._settled:
                self._settled.notify_all()

    def _limit(self, account: str) -> float:
        return self._tokens if account == _TOKENS else money_limit(account, *self._money)

    def _affordable(self, charges: list[_Charge]) -> tuple[float, str]:
        def output_tokens(charge: _Charge) -> float:
            account = charge.account
            left = self._limit(account) - self._spent[account] - self._reserved[account] - charge.fixed
            if charge.per_output_token:
                return left / charge.per_output_token
            return float("inf") if left >= 0 else 0

        return min((output_tokens(charge), charge.account) for charge in charges)

    def _hold(self, charges: list[_Charge], cap: float, sign: int) -> None:
        self._in_flight += sign
        for charge in charges:
            self._reserved[charge.account] += sign * (charge.fixed + cap * charge.per_output_token)

    def _exhausted(self, account: str) -> Paused:
        spent, limit = self._spent[account], self._limit(account)
        if account == _TOKENS:
            return Paused(
                f"The token budget cannot pay for another call: {spent:,.0f} of {limit:,} are used.", "tokens"
            )
        return Paused(
            f"The budget cannot pay for another call: {show_amount(spent, account)} of "
            f"{show_amount(limit, account)} is spent.",
            "money",
        )


def _charges(input_tokens: int, prices: Iterable[Price]) -> list[_Charge]:
    dearest: dict[str, tuple[float, float]] = {}
    for price in prices:
        known, ceiling = dearest.get(price.currency, (0.0, 0.0)), price.ceiling()
        dearest[price.currency] = (max(known[0], ceiling[0]), max(known[1], ceiling[1]))
    money = [
        _Charge(currency, input_tokens * rates[0] / 1e6, rates[1] / 1e6)
        for currency, rates in dearest.items()
    ]
    return [_Charge(_TOKENS, input_tokens, 1), *money]
