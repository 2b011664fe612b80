"""A run's report: as Markdown that is fit for a pull request, or as JSON."""

from core.codec import Json, encode
from supervisor.journal.reader import Reader
from supervisor.journal.state import TaskState
from supervisor.money import show_amount
from supervisor.views import markdown
from supervisor.views.cost import COUNTS, cost_json, cost_remarks, money_in_words
from supervisor.views.evidence import evidence, final_judgement, heading_of
from supervisor.views.outcomes import delivery_in_words, subtask_outcomes
from supervisor.views.status import commit_of, shown_subtasks, status_json


def report_markdown(reader: Reader, run_id: str) -> str:
    state = reader.state(run_id)
    run, proof = state.run, evidence(reader, state)
    verdict = (
        heading_of(run, proof) if run.status == "done" else f"**Not done** ({run.status.replace('_', ' ')})"
    )
    branch = f", on {markdown.code(run.branch)}" if run.branch and run.delivered else ""
    checks = [
        (row.kind, markdown.code(row.check, in_table=True), row.before, row.after) for row in proof.checks
    ]
    differences = [
        (
            each.kind,
            markdown.text(each.label),
            markdown.code(each.old, in_table=True),
            markdown.code(each.new, in_table=True),
            markdown.text(each.reason),
        )
        for each in proof.differences
    ]
    declared = [f"Declared in the plan: {change.tests} ({change.reason})" for change in proof.declared]
    accepted = [f"Accepted by a person: {text}" for text in proof.accepted]
    unjudged = "None." if proof.gate == "passed" else "Not judged, because the final gate has not passed."
    all_checked = "" if run.options.check_only else "The plan names no part of the goal that lacks a check."
    left = [run.reason, *(ask.text for ask in run.asks)]
    sections = {
        "Goal": f"{markdown.text(run.goal)}\n\n{verdict}{branch}. Oxherd run `{run.id}`.",
        "Account": markdown.bullets(proof.account_summary),
        "Differences in behaviour": markdown.table(("Kind", "Probe", "Old", "New", "Why"), differences),
        "Caveats": markdown.bullets(proof.caveats),
        "What is left": "\n\n".join(markdown.block(text) for text in left if text),
        "Branch and patch": markdown.bullets(delivery_in_words(state)),
        "Subtasks": _subtasks(state),
        "Evidence": markdown.table(("Role", "Check", "Before", "After"), checks),
        "Changes to tests": markdown.bullets([*proof.test_changes, *declared, *accepted]) or unjudged,
        "Notes": markdown.bullets(proof.notes),
        "Not checked": markdown.bullets(proof.unchecked) or all_checked,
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
    rows, outcomes = [], subtask_outcomes(state)
    for subtask in shown_subtasks(state):
        what = subtask.summary or subtask.spec.title or subtask.spec.instruction
        commit = (commit_of(state.run, subtask) or "")[:10]
        rows.append(
            (
                markdown.code(subtask.id),
                outcomes[subtask.id].replace("_", " "),
                markdown.text(what[:300]),
                len(subtask.changed),
                commit,
            )
        )
    return markdown.table(("Subtask", "Status", "What", "Files", "Commit"), rows)


def _cost(cost: Json) -> str:
    rows = [(row["key"], *(f"{row[name]:,}" for name in COUNTS), money_in_words(row)) for row in cost["rows"]]
    alone = cost["on_reasoning_alone"]
    lines = [f"Total: {money_in_words(cost)}."]
    if alone["total"]:
        lines.append(
            f"The same tokens on the reasoning model alone: {show_amount(alone['total'], alone['currency'])}."
        )
    lines += cost_remarks(cost)
    return f"{markdown.table(('Role', 'Calls', 'Input', 'Cached', 'Output', 'Cost'), rows)}\n\n{' '.join(lines)}".strip()
