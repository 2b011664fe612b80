"""Amounts of money. Currencies are never added together."""

import math
import re
from collections.abc import Mapping

ANY_CURRENCY = ""
_SYMBOLS = {"¥": "CNY", "￥": "CNY", "元": "CNY", "RMB": "CNY", "$": "USD", "€": "EUR"}
_UNIT = r"[¥￥元$€]|[A-Z]{3}"
_AMOUNT = re.compile(rf"({_UNIT})? *(\d+\.?\d*(?:E-?\d\d?)?|\.\d+) *({_UNIT})?")


def parse_money(text: str) -> dict[str, float]:
    """`5`, `¥5`, `2.50 USD` or `20 CNY + 3 USD`, as an amount for each currency."""
    amounts = {}
    for part in text.upper().split("+"):
        found = _AMOUNT.fullmatch(part.strip())
        if not found or (found[1] and found[3]) or not 0 < float(found[2]) < math.inf:
            raise ValueError(f"{text!r} is not an amount above zero. Write it as 5, 2.50USD or 20CNY+3USD")
        unit = found[1] or found[3] or ANY_CURRENCY
        amounts[_SYMBOLS.get(unit, unit)] = float(found[2])
    if len(amounts) <= text.count("+") or (len(amounts) > 1 and ANY_CURRENCY in amounts):
        raise ValueError(f"{text!r} must name each currency once, as in 20CNY+3USD")
    return amounts


def show_amount(amount: float | None, currency: str | None) -> str:
    if amount is None:
        return "unknown"
    digits = 2 if amount >= 10 or amount <= 0 else max(4, 1 - math.floor(math.log10(amount)))
    return f"{amount:,.{digits}f} {currency or ''}".rstrip()


def show_amounts(amounts: Mapping[str, float], unknown: bool = False) -> str:
    parts = [show_amount(amount, currency) for currency, amount in sorted(amounts.items())]
    if unknown:
        parts.append("unknown")
    return " + ".join(parts) or "nothing"
