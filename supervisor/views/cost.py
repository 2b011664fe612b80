"""What a run cost. An unknown price makes a sum unknown, and currencies are never added together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from core.codec import Json
from core.steps import Replied
from supervisor.journal.events import RerunStarted, RunCreated, UpdateStarted
from supervisor.journal.reader import Reader, Spend
from supervisor.journal.state import Run
from supervisor.money import show_amounts

By = Literal["role", "subtask", "model"]
COUNTS = ("calls", "input_tokens", "cached_tokens", "output_tokens")
_REPLAYED = "The replies were recorded, so nothing was spent: these are the recorded run's figures."
_ROLES = ("planner", "coder", "verifier", "examiner", "deployer")


def cost_json(reader: Reader, run_id: str, by: By = "role") -> Json:
    run = reader.run(run_id)
    spend, recorded = spending(reader, run)
    groups: dict[str, list[Spend]] = defaultdict(list)
    for row in sorted(spend, key=lambda row: (_ROLES.index(row.role), len(row.subtask), row.subtask)):
        if by == "subtask" and row.role == "examiner":
            groups[row.role].append(row)  # its parts are not subtasks
        elif row.calls or by != "model":
            groups[getattr(row, by) or row.role].append(row)
    total = money_of(spend)
    # A recording brings its own prices.
    currency = run.reasoning_currency or (total["currency"] if run.options.replay else None)
    alone = _sum(row.cost_on_reasoning for row in spend) if currency else None
    return {
        "run": run.id,
        "by": by,
        "currency": total["currency"],
        "total": total["cost"],
        "totals": total["costs"],
        "unpriced": total["unpriced"],
        "on_reasoning_alone": {"currency": currency, "total": alone},
        "replay": bool(run.options.replay),
        "recorded": recorded,
        "rows": [_row(key, rows) for key, rows in groups.items()],
    }


def spending(reader: Reader, run: Run) -> tuple[list[Spend], dict[str, float]]:
    """Once a recorded run has been rerun with a real model, what the recording had cost is given apart."""
    spend = reader.spend(run.id)
    created = reader.latest(run.id, RunCreated)
    if run.options.replay or not created or not created.run.options.replay:
        return spend, {}
    rerun = next(reader.entries_of_kinds(run.id, RerunStarted, UpdateStarted))
    paid: dict[tuple[str, str, str, str], list[Replied]] = defaultdict(list)
    for entry in reader.entries(run.id, rerun.seq):
        if isinstance(entry.event, Replied):
            paid[entry.role, entry.subtask, entry.event.model, entry.event.currency or ""].append(entry.event)
    rows = []
    for row in spend:
        replies = paid[row.role, row.subtask, row.model, row.currency]
        cost = _sum(reply.cost for reply in replies)
        rows.append(row._replace(cost=cost, cost_on_reasoning=_sum(r.cost_on_reasoning for r in replies)))
    spent = money_of(rows)["costs"]
    recorded = {
        currency: round(amount - spent.get(currency, 0.0), 12)
        for currency, amount in money_of(spend)["costs"].items()
    }
    return rows, {currency: amount for currency, amount in recorded.items() if amount}


def money_of(rows: Sequence[Spend]) -> Json:
    """`cost` is a number only when every price is known and in one currency; `costs` is the known part."""
    known: dict[str, list[float]] = defaultdict(list)
    for row in rows:
        if row.currency and row.cost is not None:
            known[row.currency].append(row.cost)
    unpriced = any(row.cost is None for row in rows)
    return {
        "currency": next(iter(known)) if len(known) == 1 else None,
        "cost": _sum(row.cost for row in rows) if len(known) <= 1 else None,
        "costs": {currency: _sum(amounts) for currency, amounts in known.items()},
        "unpriced": unpriced,
    }


def money_in_words(money: Json) -> str:
    """For a report, a row of one, or the result of `money_of`."""
    return show_amounts(money["totals" if "totals" in money else "costs"], money["unpriced"])


def cost_remarks(report: Json) -> list[str]:
    """What a reader must know about the figures of a run whose replies were recorded."""
    if report["replay"]:
        return [_REPLAYED]
    if report["recorded"]:
        recorded = show_amounts(report["recorded"])
        return [
            f"The cost of run {report['run']} leaves out {recorded} of recorded replies, which was not spent."
        ]
    return []


def _row(key: str, rows: list[Spend]) -> Json:
    counts = {name: sum(getattr(row, name) for row in rows) for name in COUNTS}
    return {"key": key, **counts, **money_of(rows), "seconds": round(sum(row.seconds for row in rows), 3)}


def _sum(amounts: Iterable[float | None]) -> float | None:
    total = 0.0
    for amount in amounts:
        if amount is None:
            return None
        total += amount
    return round(total, 12)
