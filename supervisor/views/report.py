"""A run's report: as Markdown that is fit for a pull request, or as JSON."""

import re
from collections.abc import Iterable, Sequence

from core.codec import Json, encode
from supervisor.journal.reader import Reader
from supervisor.journal.state import TaskState
from supervisor.money import show_amount
from supervisor.views.cost import COUNTS, REPLAYED, cost_json, money_in_words
from supervisor.views.evidence import evidence, final_judgement, heading_of
from supervisor.views.status import commit_of, shown_subtasks, status_json

_MARKUP = re.compile(r"[\\`*\[\]<>|~#!&$]|(?<![^\W_])_|_(?![^\W_])")
_STARTS_A_LIST = re.compile(r"^(?:(?=[-+])|\d+(?=[.)](?: |$)))")


def report_markdown(reader: Reader, run_id: str) -> str:
    state = reader.state(run_id)
    run, proof = state.run, evidence(reader, state)
    verdict = (
        heading_of(run, proof) if run.status == "done" else f"**Not done** ({run.status.replace('_', ' ')})"
    )
    branch = f", on {_code(run.branch)}" if run.branch and run.delivered else ""
    checks = [(row.kind, _code(row.check, table=True), row.before, row.after) for row in proof.checks]
    differences = [
        (
            each.kind,
            _text(each.label),
            _code(each.old, table=True),
            _code(each.new, table=True),
            _text(each.reason),
        )
        for each in proof.differences
    ]
    declared = [f"Declared in the plan: {change.tests} ({change.reason})" for change in proof.declared]
    accepted = [f"Accepted by a person: {text}" for text in proof.accepted]
    unjudged = "None." if proof.gate == "passed" else "Not judged, because the final gate has not passed."
    left = [run.reason, *(ask.text for ask in run.asks)]
    sections = {
        "Goal": f"{_text(run.goal)}\n\n{verdict}{branch}. Oxherd run `{run.id}`.",
        "Account": _list(proof.account_summary),
        "Differences in behaviour": _table(("Kind", "Probe", "Old", "New", "Why"), differences),
        "Caveats": _list(proof.caveats),
        "What is left": "\n\n".join(_block(text) for text in left if text),
        "Subtasks": _subtasks(state),
        "Evidence": _table(("Role", "Check", "Before", "After"), checks),
        "Changes to tests": _list([*proof.test_changes, *declared, *accepted]) or unjudged,
        "Notes": _list(proof.notes),
        "Not checked": _list(proof.unchecked) or "The plan names no part of the goal that lacks a check.",
        "Cost": _cost(cost_json(reader, run_id)),
    }
    return "\n\n".join(f"## {title}\n\n{body}" for title, body in sections.items() if body) + "\n"


def report_json(reader: Reader, run_id: str) -> Json:
    state = reader.state(run_id)
    judged = final_judgement(reader, state.run)
    details = {
        "account": judged.account.entries if judged and judged.account else [],
        "findings": judged.verdict.findings if judged else [],
    }
    proof: Json = encode(evidence(reader, state)) | encode(details)
    return status_json(state) | proof | {"cost": cost_json(reader, run_id)}


def _subtasks(state: TaskState) -> str:
    rows = []
    for subtask in shown_subtasks(state):
        what = subtask.summary or subtask.spec.title or subtask.spec.instruction
        commit = (commit_of(state.run, subtask) or "")[:10]
        rows.append((_code(subtask.id), subtask.status, _text(what[:300]), len(subtask.changed), commit))
    return _table(("Subtask", "Status", "What", "Files", "Commit"), rows)


def _cost(cost: Json) -> str:
    rows = [(row["key"], *(f"{row[name]:,}" for name in COUNTS), money_in_words(row)) for row in cost["rows"]]
    alone = cost["on_reasoning_alone"]
    lines = [f"Total: {money_in_words(cost)}."]
    if alone["total"]:
        lines.append(
            f"The same tokens on the reasoning model alone: {show_amount(alone['total'], alone['currency'])}."
        )
    if cost["replay"]:
        lines.append(REPLAYED)
    return (
        f"{_table(('Role', 'Calls', 'Input', 'Cached', 'Output', 'Cost'), rows)}\n\n{' '.join(lines)}".strip()
    )


def _table(head: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return (
        "\n".join(f"| {' | '.join(map(str, row))} |" for row in (head, ["---"] * len(head), *rows))
        if rows
        else ""
    )


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {_text(item)}" for item in items)


def _text(text: str) -> str:
    """Keeps `code` spans, and makes all other markup plain."""
    parts = re.split(r"(?<!`)`([^`|]+)`(?!`)", " ".join(text.split()))
    line = "".join(
        _code(part) if index % 2 else _MARKUP.sub(r"\\\g<0>", part) for index, part in enumerate(parts)
    )
    return _STARTS_A_LIST.sub(r"\g<0>\\", line)


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(ticks) + 1 for ticks in re.findall("`+", text))])


def _code(text: str, *, table: bool = False) -> str:
    line, fence = " ".join(text.split()), _fence(text, 1)
    line = line.replace("|", "\\|") if table else line
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def _block(text: str) -> str:
    return f"{_fence(text, 3)}\n{text}\n{_fence(text, 3)}"
