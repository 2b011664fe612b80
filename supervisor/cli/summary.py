"""Where a run stands: what changed, what proves it, what it cost, and what to type next."""

import shlex
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from supervisor.cli.output import COLOURS, one_line, say, table
from supervisor.journal.reader import Reader, Spend
from supervisor.journal.state import ACTIVE, FINISHED, Ask, TaskState
from supervisor.views.cost import REPLAYED, cost_json, money_in_words, money_of
from supervisor.views.evidence import evidence
from supervisor.views.status import commit_of, shown_subtasks

if TYPE_CHECKING:
    from supervisor.engine.ending import Stop

_SHOWN_NOTES = 8
_REASON_LINES = 40


def show_status(reader: Reader, state: TaskState) -> None:
    run = state.run
    say(f"Run {run.id}: {one_line(run.goal, 300)}", bold=True)
    spend: dict[str, list[Spend]] = defaultdict(list)
    for row in reader.spend(run.id):
        spend[row.subtask].append(row)
    rows = [
        (
            s.id,
            s.status,
            s.attempts,
            sum(row.calls for row in spend[s.id]),
            money_in_words(money_of(spend[s.id])),
            (commit_of(run, s) or "")[:10],
            one_line(
                s.failures[-1] if s.status == "failed" else s.spec.get("title") or s.spec["instruction"], 60
            ),
        )
        for s in shown_subtasks(state)
    ]
    if rows:
        table(("Subtask", "Status", "Attempts", "Calls", "Cost", "Commit", "What"), rows, numbers=(2, 3, 4))
    show_outcome(reader, state)


def show_outcome(reader: Reader, state: TaskState, stop: "Stop | None" = None) -> None:
    run = state.run
    say()
    if stop and stop.status != run.status:
        say(_shortened(stop.reason) + "\n", colour="red")
    titles = {"done": "Done and verified", "waiting_human": "Waiting for you", "failed": "Not done"}
    say(
        f"{titles.get(run.status, run.status.title())}: run {run.id}, {run.working_seconds():.1f} s",
        colour=COLOURS.get(run.status),
        bold=True,
    )
    if run.reason:
        say(_shortened(run.reason))
    for label, lines in _facts(reader, state).items():
        for index, line in enumerate(lines):
            say(f"  {'' if index else label:<12}{line}")
    for ask in run.asks:
        show_ask(ask)
    say("\nNext:")
    for command in _next_commands(state):
        say(f"  {command}")


def show_ask(ask: Ask) -> None:
    titles = {
        "plan": "The plan",
        "checks": "Changes to the checks",
        "hold": "Held changes",
        "stalled": "Stalled",
    }
    title = titles.get(ask["kind"], f"A question from {ask['subtask'] or 'the planner'}")
    say(f"\n{title} ({ask['key']})", bold=True)
    say(ask["text"])


def _facts(reader: Reader, state: TaskState) -> dict[str, list[str]]:
    run, proof, cost = state.run, evidence(reader, state), cost_json(reader, state.run.id)
    subtasks = [subtask for subtask in shown_subtasks(state) if subtask.status != "dropped"]
    finished = [subtask for subtask in subtasks if subtask.status in FINISHED]
    files = {path for subtask in finished for path in subtask.changed}
    branch = f"on branch {run.branch}" if run.delivered else "and no branch is written yet"
    left = ", ".join(
        f"{subtask.id} ({subtask.status})" for subtask in subtasks if subtask.status not in FINISHED
    )
    roles = ", ".join(
        f"{row['key']} {money_in_words(row)} in {row['calls']:,} call{'s' * (row['calls'] != 1)}"
        for row in cost["rows"]
        if row["calls"]
    )
    notes = [one_line(note, 300) for note in proof["notes"]]
    return {
        "Changed": [
            f"{len(files):,} file{'s' * (len(files) != 1)} in {len(finished):,} of {len(subtasks):,} subtasks, {branch}"
        ]
        if subtasks
        else [],
        "Left": [one_line(left, 300)] if left else [],
        "Proof": [
            f"{one_line(c['check'], 90)}: {c['before']} before, {c['after']} after"
            for c in proof["checks"]
            if proof["gate"] == "passed"
        ],
        "Not checked": proof["unchecked"],
        "Notes": notes[:_SHOWN_NOTES] + ["The report has more."] * (len(notes) > _SHOWN_NOTES)
        if run.terms
        else [],
        "Cost": [f"{money_in_words(cost)}: {roles}", *[REPLAYED] * cost["replay"]]
        if roles
        else ["no model was called"],
    }


def _next_commands(state: TaskState) -> list[str]:
    run, failed = state.run, state.having("failed")
    commands = []
    for ask in run.asks:
        which = f" --ask {shlex.quote(ask['key'])}" if len(run.asks) > 1 else ""
        if ask["kind"] in ("question", "stalled"):
            commands.append(f'oxherd answer {run.id} "..."{which}')
        else:
            commands += [f"oxherd approve {run.id}{which}", f'oxherd deny {run.id} --feedback "..."{which}']
    if run.status == "done":
        git = "git" if Path.cwd().is_relative_to(run.repo) else f"git -C {shlex.quote(run.repo)}"
        merge = f"{git} merge {run.branch}" if run.base == run.head else f"oxherd apply {run.id}"
        return [f"oxherd diff {run.id}", f"oxherd report {run.id}", merge]
    if run.status in ACTIVE:
        return [*commands, f"oxherd transcript {run.id} --follow", f"oxherd cancel {run.id}"]
    if failed and not run.revision:
        commands += [
            f"oxherd transcript {run.id} {failed[0].id}",
            f'oxherd rerun {run.id} {failed[0].id} --hint "..."',
        ]
    elif run.status == "failed":
        commands += [f"oxherd transcript {run.id} --role {'verifier' if run.terms else 'planner'}"]
        commands += [f'oxherd run --from {run.id} "..."'] if run.delivered else []
    if run.status in ("paused", "cancelled") or (run.status == "waiting_human" and not run.asks):
        commands.append(f"oxherd resume {run.id}" + (" --budget MONEY" if "--budget" in run.reason else ""))
    return commands


def _shortened(text: str) -> str:
    lines = text.rstrip().split("\n")
    if len(lines) <= _REASON_LINES:
        return text.rstrip()
    return "\n".join([*lines[:10], "[the transcript has the lines between]", *lines[10 - _REASON_LINES :]])
