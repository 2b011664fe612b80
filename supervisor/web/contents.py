"""What each view of a run holds. The server's pages and the one-file report both draw from here."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, get_args

from core.account import FILE
from core.codec import Json
from core.listing import in_a_row
from core.plan import Plan
from core.steps import ToolRan
from supervisor.actions import results
from supervisor.config import Limits
from supervisor.engine.models.budget import money_limit
from supervisor.git.branch import patch_between
from supervisor.journal.events import (
    AttemptStarted,
    Examined,
    Finished,
    Resumed,
    RevisionUndone,
)
from supervisor.journal.reader import Entry, Reader, Spend
from supervisor.journal.state import Run, SubtaskState, TaskState
from supervisor.views.cost import COUNTS, By, cost_json, money_of, spending
from supervisor.views.evidence import evidence, heading_of
from supervisor.views.outcomes import SUCCEEDED, Outcome, attempt_outcomes, outcome_counts, subtask_outcomes
from supervisor.views.status import commit_of
from supervisor.views.timeline import Timeline, timeline
from supervisor.web.attempts import attempts_of
from supervisor.web.graph import WIDTH, draw, status_of_group
from supervisor.web.patches import files_of
from supervisor.web.plan_editor import plan_editor

ROLES = ("planner", "verifier", "examiner", "deployer")
_CHART_STEPS = 400
_SHOWN_SUBJECTS = 4


class Row(NamedTuple):
    subtask: SubtaskState
    status: str
    money: Json | None  # None: no model was called
    batches: list["Row"]


def overview(reader: Reader, state: TaskState, limits: Limits) -> Json:
    run, line = state.run, timeline(reader, state)
    spend, recorded = spending(reader, run)
    batches: dict[str, list[SubtaskState]] = {}
    for batch in (s for s in state.ordered() if s.parent and s.status != "dropped"):
        batches.setdefault(batch.parent, []).append(batch)
    money, outcomes, proof = money_of(spend), subtask_outcomes(state), evidence(reader, state)
    landed = [subtask for subtask in state.subtasks.values() if outcomes[subtask.id] in SUCCEEDED]
    chosen = run.options.budget
    currencies = list(money["costs"]) or [currency for currency in chosen if currency]
    editor = plan_editor(reader, run)
    return {
        "drawing": draw(_proposed(state, editor.plan) if editor else state, batches, set(line.critical)),
        "box_width": WIDTH,
        "line": line,
        "critical": set(line.critical),
        "ticks": _ticks(line.seconds),
        "parallel": _parallel(line),
        "rows": _rows(state, batches, spend, outcomes),
        "progress": outcome_counts(state),
        "files": len({path for subtask in landed for path in subtask.changed}),
        "recorded": recorded,
        "money": money,
        "budgets": {currency: money_limit(currency, chosen, limits.money) for currency in currencies},
        "used": {name: sum(getattr(row, name) for row in spend) for name in COUNTS},
        "limits": limits,
        "proof": proof,
        "verdict": heading_of(run, proof),
        "was_examined": any(row.role == "examiner" for row in spend),
        "editor": editor,
    }


def subtask_view(
    reader: Reader, state: TaskState, subtask: SubtaskState, outcomes: dict[str, Outcome]
) -> Json:
    run, commit = state.run, subtask.commit
    store, patch = reader.home.store(run.repo), b""
    if commit:
        # The shorter way for a landed subtask, since a report asks this of every one.
        patch = patch_between(store, f"{commit}^", commit)
    elif subtask.attempts or subtask.status == "expanded":
        patch = results.diff(reader, run.id, subtask.id)
    batches = state.batches(subtask.id) if subtask.spec.each else []
    entries, files = reader.entries_of(run.id, subtask.id), files_of(patch)
    attempts = attempts_of(entries, attempt_outcomes(reader, run.id, subtask, outcomes[subtask.id], entries))
    for attempt in attempts:
        if attempt.result and attempt.result.is_current:
            attempt.files = files
        elif attempt.result:
            attempt.files = files_of(_patch_of_attempt(store, attempt.number, entries))
    return {
        "subtask": subtask,
        "status": status_of_group(batches, outcomes) if batches else outcomes[subtask.id],
        "commit": commit_of(run, subtask),
        "batches": [(batch.id, outcomes[batch.id]) for batch in batches],
        "attempts": attempts,
        "files": files,
    }


def _patch_of_attempt(store: Path, number: int, entries: list[Entry]) -> bytes:
    """What it handed in, or else its files as it left them."""
    base = tree = ""
    for event in (entry.event for entry in entries if entry.attempt == number):
        if isinstance(event, Finished) and event.commit:
            return patch_between(store, f"{event.commit}^", event.commit)
        if isinstance(event, AttemptStarted):
            base = event.base
        elif isinstance(event, ToolRan):
            base, tree = event.base or base, event.tree or tree
    return patch_between(store, base, tree) if base and tree else b""


def role_view(reader: Reader, run: str, role: str) -> Json:
    """The steps that belong to no one subtask."""
    if role != "examiner":
        return {"role": role, "attempts": attempts_of(reader.entries_of(run, "", role=role), {})}
    names = dict.fromkeys(row.subtask for row in reader.spend(run) if row.role == role)
    transcripts = {name: reader.entries_of(run, name, role=role) for name in names}
    covered = {
        part.name: part.covered for each in reader.every(run, Examined) for part in each.examination.parts
    }
    parts = []
    for name in sorted(names, key=lambda name: transcripts[name][0].seq):
        subjects = [one.path if one.name == FILE else one.name for one in covered.get(name, ())]
        for attempt in attempts_of(transcripts[name], {}):
            attempt.title = in_a_row(subjects, _SHOWN_SUBJECTS) if subjects else name
            parts.append(attempt)
    return {"role": role, "attempts": parts}


def roles_with_a_page(reader: Reader, run: Run) -> list[str]:
    have_worked = {row.role for row in reader.spend(run.id)}
    usual = ("verifier",) if run.options.check_only else ("planner", "verifier")
    return [role for role in ROLES if role in usual or role in have_worked]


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


def _rows(
    state: TaskState, batches: dict[str, list[SubtaskState]], spend: list[Spend], outcomes: dict[str, Outcome]
) -> list[Row]:
    paid: dict[str, list[Spend]] = defaultdict(list)
    for each in (each for each in spend if each.calls):
        paid[each.subtask].append(each)

    def row(subtask: SubtaskState) -> Row:
        inside = batches.get(subtask.id, [])
        own = [each for member in (subtask, *inside) for each in paid[member.id]]
        status = status_of_group(inside, outcomes) if inside else outcomes[subtask.id]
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
