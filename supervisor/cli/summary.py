"""Where a run stands: what changed, what proves it, what it cost, and what to type next."""

from collections import defaultdict
from typing import TYPE_CHECKING

from core.listing import counted
from supervisor.cli.output import COLOURS, one_line, say, table
from supervisor.journal.reader import Reader, Spend
from supervisor.journal.state import FINISHED, Ask, SubtaskState, TaskState
from supervisor.views.cost import cost_json, cost_remarks, money_in_words, money_of, spending
from supervisor.views.evidence import Evidence, evidence, heading_of
from supervisor.views.next_steps import next_commands
from supervisor.views.status import commit_of, shown_subtasks
from supervisor.views.testing import progress_in_words

if TYPE_CHECKING:
    from supervisor.engine.ending import Stop

_SHOWN_NOTES = 8
_WIDTH = 300
_REASON_LINES = 40


def show_status(reader: Reader, state: TaskState) -> None:
    run = state.run
    say(f"Run {run.id}: {one_line(run.goal, 300)}", bold=True)
    spend: dict[str, list[Spend]] = defaultdict(list)
    for row in spending(reader, run)[0]:
        spend[row.subtask].append(row)
    rows = [
        (
            s.id,
            s.status,
            s.attempts,
            sum(row.calls for row in spend[s.id]),
            money_in_words(money_of(spend[s.id])),
            (commit_of(run, s) or "")[:10],
            one_line(s.failures[-1] if s.status == "failed" else s.spec.title or s.spec.instruction, 60),
        )
        for s in shown_subtasks(state)
    ]
    if rows:
        table(("Subtask", "Status", "Attempts", "Calls", "Cost", "Commit", "What"), rows, numbers=(2, 3, 4))
    show_outcome(reader, state)


def show_outcome(reader: Reader, state: TaskState, stop: "Stop | None" = None) -> None:
    run, proof = state.run, evidence(reader, state)
    say()
    if stop and stop.status != run.status:
        say(_shortened(stop.reason) + "\n", colour="red")
    say(
        f"{heading_of(run, proof)}: run {run.id}, {run.working_seconds():.1f} s",
        colour=COLOURS.get(run.status),
        bold=True,
    )
    if run.reason:
        say(_shortened(run.reason))
    for label, lines in _facts(reader, state, proof).items():
        for index, line in enumerate(lines):
            say(f"  {'' if index else label:<13}{line}")
    for ask in run.asks:
        show_ask(ask)
    say("\nNext:")
    for command in next_commands(state):
        say(f"  {command}")


def show_ask(ask: Ask) -> None:
    titles = {
        "plan": "The plan",
        "checks": "Changes to the checks",
        "hold": "Held changes",
        "stalled": "Stalled",
    }
    title = titles.get(ask.kind, f"A question from {ask.subtask or 'the planner'}")
    say(f"\n{title} ({ask.key})", bold=True)
    say(ask.text)


def _facts(reader: Reader, state: TaskState, proof: Evidence) -> dict[str, list[str]]:
    differences = [f"{each.kind}: {one_line(each.as_text(), _WIDTH)}" for each in proof.differences]
    checks = [f"{one_line(row.check, 90)}: {row.before} before, {row.after} after" for row in proof.checks]
    notes = [one_line(note, _WIDTH) for note in proof.notes]
    return {
        "Account": proof.account_summary,
        "Differences": _first(differences, _SHOWN_NOTES),
        "Changed": _changed(state),
        "Left": _left(state),
        "Testing": [progress_in_words(progress) for progress in reader.testing(state.run)],
        "Proof": checks if proof.gate == "passed" else [],
        # These are never cut short, because the word "done" must not stand without them.
        "Weakened by": [one_line(caveat, _WIDTH) for caveat in proof.caveats],
        "Accepted": [one_line(text, _WIDTH) for text in proof.accepted],
        "Not checked": proof.unchecked,
        "Notes": _first(notes, _SHOWN_NOTES),
        "Cost": _cost(reader, state),
    }


def _first(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], "The report has more."]


def _counted_subtasks(state: TaskState) -> list[SubtaskState]:
    return [subtask for subtask in shown_subtasks(state) if subtask.status != "dropped"]


def _changed(state: TaskState) -> list[str]:
    run, subtasks = state.run, _counted_subtasks(state)
    if not subtasks:
        return []
    finished = [subtask for subtask in subtasks if subtask.status in FINISHED]
    files = {path for subtask in finished for path in subtask.changed}
    where = f"on branch {run.branch}" if run.delivered else "and no branch is written yet"
    if run.delivered and state.having("held"):
        where = f"of which branch {run.branch} has only what comes before the first hold"
    if run.revision:
        where = f"in a {run.revision.kind} that is not delivered yet"
    return [f"{counted(len(files), 'file')} in {len(finished):,} of {len(subtasks):,} subtasks, {where}"]


def _left(state: TaskState) -> list[str]:
    left = [f"{s.id} ({s.status})" for s in _counted_subtasks(state) if s.status not in FINISHED]
    return [one_line(", ".join(left), _WIDTH)] if left else []


def _cost(reader: Reader, state: TaskState) -> list[str]:
    cost = cost_json(reader, state.run.id)
    roles = [
        f"{row['key']} {money_in_words(row)} in {counted(row['calls'], 'call')}"
        for row in cost["rows"]
        if row["calls"]
    ]
    if not roles:
        return ["no model was called"]
    return [f"{money_in_words(cost)}: {', '.join(roles)}", *cost_remarks(cost)]


def _shortened(text: str) -> str:
    lines = text.rstrip().split("\n")
    if len(lines) <= _REASON_LINES:
        return text.rstrip()
    return "\n".join([*lines[:10], "[the transcript has the lines between]", *lines[10 - _REASON_LINES :]])
