"""Cost reports as tables and as CSV."""

import csv
import sys
from collections.abc import Sequence

from core.codec import Json
from supervisor.cli.output import harmless, say, table
from supervisor.money import show_amount
from supervisor.views.cost import COUNTS, cost_remarks, money_in_words


def show_costs(reports: Sequence[Json]) -> None:
    if len(reports) == 1:
        _show_one(reports[0])
    else:
        _show_side_by_side(reports)
    for remark in dict.fromkeys(remark for report in reports for remark in cost_remarks(report)):
        say(remark)


def write_csv(reports: Sequence[Json]) -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(("run", "key", *COUNTS, "cost", "currency", "seconds"))
    for report in reports:
        for row in report["rows"]:
            key = harmless(row["key"])
            # A spreadsheet would run a cell that starts like a formula.
            if row["key"].lstrip().startswith(("=", "+", "-", "@")):
                key = f"'{key}"
            cost = money_in_words(row) if row["cost"] is None else f"{row['cost']:.8f}"
            writer.writerow(
                (report["run"], key, *(row[name] for name in COUNTS), cost, row["currency"], row["seconds"])
            )


def _show_one(report: Json) -> None:
    rows = [
        (row["key"], *(row[name] for name in COUNTS), f"{row['seconds']:.1f}", money_in_words(row))
        for row in report["rows"]
    ]
    total = (
        "total",
        *(sum(row[name] for row in report["rows"]) for name in COUNTS),
        "",
        money_in_words(report),
    )
    head = (report["by"].title(), "Calls", "Input", "Cached", "Output", "Seconds", "Cost")
    table(head, [*rows, total], numbers=range(1, 7))
    say(f"The same tokens on the reasoning model alone: {_alone(report)}")


def _show_side_by_side(reports: Sequence[Json]) -> None:
    by_key = [{row["key"]: row for row in report["rows"]} for report in reports]
    rows: list[list[object]] = []
    for key in dict.fromkeys(key for found in by_key for key in found):
        cells: list[object] = [key]
        for found in by_key:
            cells += _cells([found[key]], found[key]) if key in found else ("-", "-", "-")
        rows.append(cells)
    rows.append(["total", *(cell for report in reports for cell in _cells(report["rows"], report))])
    rows.append(["on reasoning alone", *(cell for report in reports for cell in ("", "", _alone(report)))])
    head = [
        reports[0]["by"].title(),
        *(title for report in reports for title in (f"{report['run']}: calls", "tokens", "cost")),
    ]
    table(head, rows, numbers=range(1, len(head)))


def _cells(rows: Sequence[Json], money: Json) -> tuple[object, ...]:
    tokens = sum(row["input_tokens"] + row["output_tokens"] for row in rows)
    return sum(row["calls"] for row in rows), tokens, money_in_words(money)


def _alone(report: Json) -> str:
    return show_amount(report["on_reasoning_alone"]["total"], report["on_reasoning_alone"]["currency"])
