"""What each view of a run holds. The server's pages and the one-file report both draw from here."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple, get_args

from core.codec import Json
from core.plan import Plan
from supervisor.actions import results
from supervisor.config import Limits
from supervisor.engine.models.budget import money_limit
from supervisor.git.branch import patch_between
from supervisor.journal.events import PlanProposed, Resumed, RevisionUndone
from supervisor.journal.reader import Reader, Spend
from supervisor.journal.state import FINISHED, Run, SubtaskState, TaskState
from supervisor.plans.writing import plan_toml
from supervisor.views.cost import COUNTS, By, cost_json, money_of
from supervisor.views.evidence import evidence
from supervisor.views.status import commit_of
from supervisor.views.timeline import Timeline, timeline
from supervisor.web.attempts import attempts_of
from supervisor.web.graph import WIDTH, draw, status_of_group
from supervisor.web.patches import files_of

_CHART_STEPS = 400


class Row(NamedTuple):
    subtask: SubtaskState
    status: str
    money: Json | None  # None: no model was called
    batches: list["Row"]


def overview(reader: Reader, state: TaskState, limits: Limits) -> Json:
    run, line, spend = state.run, timeline(reader, state), reader.spend(state.run.id)
    batches: dict[str, list[SubtaskState]] = {}
    for batch in (s for s in state.ordered() if s.parent and s.status != "dropped"):
        batches.setdefault(batch.parent, []).append(batch)
    money, progress = money_of(spend), Counter(reader.progress(run.id))
    chosen = run.options.budget
    currencies = list(money["costs"]) or [currency for currency in chosen if currency]
    proposal = reader.latest(run.id, PlanProposed) if any(a.kind == "plan" for a in run.asks) else None
    return {
        "drawing": draw(_proposed(state, proposal.plan) if proposal else state, batches, set(line.critical)),
        "box_width": WIDTH,
        "line": line,
        "critical": set(line.critical),
        "ticks": _ticks(line.seconds),
        "parallel": _parallel(line),
        "rows": _rows(state, batches, spend),
        "progress": progress,
        "finished": sum(progress[status] for status in FINISHED),
        "files": len({path for subtask in state.having(*FINISHED) for path in subtask.changed}),
        "money": money,
        "budgets": {currency: money_limit(currency, chosen, limits.money) for currency in currencies},
        "used": {name: sum(getattr(row, name) for row in spend) for name in COUNTS},
        "limits": limits,
        "proof": evidence(reader, state),
        "plan_toml": plan_toml(proposal.plan) if proposal else "",
    }


def subtask_view(reader: Reader, state: TaskState, subtask: SubtaskState) -> Json:
    run, commit = state.run, subtask.commit
    # The shorter way for a landed subtask, since a report asks this of every one.
    patch = (
        patch_between(reader.home.store(run.repo), f"{commit}^", commit)
        if commit
        else results.diff(reader, run.id, subtask.id)
        if subtask.attempts or subtask.status == "expanded"
        else b""
    )
    batches = state.batches(subtask.id) if subtask.spec.each else []
    return {
        "subtask": subtask,
        "status": status_of_group(batches) if batches else subtask.status,
        "commit": commit_of(run, subtask),
        "batches": batches,
        "attempts": attempts_of(reader.entries_of(run.id, subtask.id)),
        "files": files_of(patch),
    }


def role_view(reader: Reader, run: str, role: str) -> Json:
    """The steps that belong to no one subtask."""
    return {"role": role, "attempts": attempts_of(reader.entries_of(run, "", role=role))}


def costs(reader: Reader, runs: Sequence[str]) -> Json:
    """Bars show money when it is all known and in one currency, and tokens when not."""
    reports = {by: [cost_json(reader, run, by) for run in runs] for by in get_args(By)}
    totals: list[Json] = [
        report | {name: sum(row[name] for row in report["rows"]) for name in COUNTS}
        for report in reports["role"]
    ]
    currencies = {currency for total in totals for currency in total["totals"]}
    in_money = len(currencies) == 1 and not any(total["unpriced"] for total in totals)
    charts: dict[str, list[tuple[str, list[Json | None]]]] = {}
    for by, per_run in reports.items():
        keyed: dict[str, list[Json | None]] = defaultdict(lambda: [None] * len(runs))
        for index, report in enumerate(per_run):
            for row in (row for row in report["rows"] if row["calls"] or by == "role"):
                size = row["cost"] if in_money else row["input_tokens"] + row["output_tokens"]
                keyed[row["key"]][index] = row | {"size": size}
        charts[by] = sorted(keyed.items(), key=lambda item: -_largest(item[1]))
    return {
        "totals": totals,
        "in_money": in_money,
        "charts": {by: (rows, _largest(rows[0][1])) for by, rows in charts.items() if rows},
    }


def _proposed(state: TaskState, plan: Plan) -> TaskState:
    subtasks = (
        SubtaskState(spec.id, spec, [position], spec.after) for position, spec in enumerate(plan.subtasks)
    )
    return TaskState(state.run, {subtask.id: subtask for subtask in subtasks})


def reason_of(reader: Reader, run: Run) -> str:
    """A rerun that fails puts the earlier status back, so its own reason has to be looked up."""
    events = [entry.event for entry in reader.entries_of_kinds(run.id, RevisionUndone, Resumed)]
    undone = events[-1].reason if events and isinstance(events[-1], RevisionUndone) else ""
    return "\n\n".join(filter(None, [undone, run.reason]))


def _largest(rows: list[Json | None]) -> float:
    return float(max(row["size"] for row in rows if row))


def _rows(state: TaskState, batches: dict[str, list[SubtaskState]], spend: list[Spend]) -> list[Row]:
    paid: dict[str, list[Spend]] = defaultdict(list)
    for each in (each for each in spend if each.calls):
        paid[each.subtask].append(each)

    def row(subtask: SubtaskState) -> Row:
        inside = batches.get(subtask.id, [])
        own = [each for member in (subtask, *inside) for each in paid[member.id]]
        status = status_of_group(inside) if inside else subtask.status
        return Row(subtask, status, money_of(own) if own else None, [row(batch) for batch in inside])

    return [row(subtask) for subtask in state.ordered() if not (subtask.parent or subtask.undone)]


def _ticks(seconds: float) -> list[float]:
    steps = (0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600)
    step = next((step for step in steps if seconds / step <= 6), 3600 * math.ceil(seconds / 21_600))
    return [index * step for index in range(int(seconds * 0.93 / step) + 1)]


def _parallel(line: Timeline) -> Json:
    """An outline, 1 high for each subtask at work."""
    levels = {round(_CHART_STEPS * at / (line.seconds or 1)): count for at, count in line.parallel}
    outline = "".join(f"H{x}V{-count}" for x, count in levels.items())
    peak = max((count for _, count in line.parallel), default=0)
    return {"path": f"M0 0{outline}H{_CHART_STEPS}V0Z", "peak": peak, "width": _CHART_STEPS}
