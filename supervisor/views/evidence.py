"""What proves a run's result, and what was not checked."""

from supervisor.journal.events import BaselineTaken, GateJudged
from supervisor.journal.reader import Reader
from supervisor.journal.state import Json, Run, TaskState


def describe_check(check: str | Json) -> str:
    if isinstance(check, str):
        return check
    within, excluding = (", ".join(check.get(key, ())) for key in ("in", "except"))
    return f"absent: {check['absent']}{within and ' in ' + within}{excluding and ' except ' + excluding}"


def counts_in_words(tally: Json) -> str:
    if tally["counts"] is None:
        return f"exit {tally['exit_code']}"
    return (
        ", ".join(f"{count:,} {outcome}" for outcome, count in tally["counts"].items() if count) or "no tests"
    )


def tally_in_words(tally: Json) -> str:
    return f"`{tally['command']}`: {counts_in_words(tally)} in {tally['seconds']:.1f} s"


def final_verdict(reader: Reader, run: Run) -> Json | None:
    """The final gate's latest word on the present tip."""
    return next(
        (judged.verdict for judged in reader.every(run.id, GateJudged) if judged.tip == run.tip), None
    )


def evidence(reader: Reader, state: TaskState) -> Json:
    """`checks` has a row for each check of the plan: its role, and its result before and after."""
    run, terms = state.run, state.run.terms or {}
    verify = [describe_check(check) for check in terms.get("verify", [])]
    baselines = (taken for taken in reader.every(run.id, BaselineTaken) if taken.base == run.base)
    baseline = next((taken for taken in baselines if taken.verify == verify or not terms), None)
    verdict = final_verdict(reader, run)
    before, after = (
        {tally["command"]: counts_in_words(tally) for tally in tallies}
        for tallies in (baseline.tallies if baseline else [], verdict["tallies"] if verdict else [])
    )
    outcome = "not run" if verdict is None else "see the final gate" if verdict["failures"] else "passes"
    verify = verify or (baseline.verify if baseline else [])
    checks = [
        {"kind": "verify", "check": c, "before": before.get(c, "passes"), "after": after.get(c, outcome)}
        for c in verify
    ]
    for check in map(describe_check, terms.get("done", [])):
        checks.append({"kind": "done", "check": check, "before": "fails", "after": outcome})
    unchecked = list(terms.get("unchecked", []))
    if terms and not terms.get("done"):
        unchecked.append("The plan has no `done` check, so no command shows that the whole goal is met.")
    if terms and not terms.get("verify"):
        unchecked.append("The plan has no `verify`, so only the subtasks' own checks guard behaviour.")
    notes = [*(baseline.notes if baseline else []), *(verdict["notes"] if verdict else [])]
    notes += [f"{subtask.id}: {note}" for subtask in state.ordered() for note in subtask.notes]
    return {
        "checks": checks,
        "gate": None if verdict is None else "failed" if verdict["failures"] else "passed",
        "output": verdict["output"] if verdict else "",
        "test_changes": verdict["test_changes"] if verdict else [],
        "declared": terms.get("test_changes", []),
        "accepted": run.accepted,
        "notes": list(dict.fromkeys(notes)),
        "unchecked": unchecked,
    }
