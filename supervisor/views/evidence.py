"""What proves a run's result, and what was not checked."""

from dataclasses import dataclass
from typing import Literal

from core.account import Account
from core.examination import Difference, Examination
from core.listing import counted
from core.plan import Check, TestChange, describe
from core.verdict import TEST_CHANGE, Finding, Tally, Verdict
from supervisor.journal.events import BaselineTaken, Examined, GateJudged
from supervisor.journal.reader import Reader
from supervisor.journal.state import Run, TaskState
from supervisor.views.account import account_in_words, left_out_in_words


@dataclass(frozen=True)
class CheckRow:
    kind: Literal["verify", "done"]
    check: str
    before: str
    after: str
    outcome: Literal["passed", "failed", "not run"]


@dataclass(frozen=True)
class Evidence:
    gate: Literal["passed", "failed"] | None
    output: str  # why the final gate failed
    account_summary: list[str]
    differences: list[Difference]
    checks: list[CheckRow]
    caveats: list[str]  # all that makes "done" mean less than it might
    unchecked: list[str]
    test_changes: list[str]
    declared: list[TestChange]
    accepted: list[str]
    notes: list[str]


def final_judgement(reader: Reader, run: Run) -> GateJudged | None:
    """The final gate's latest word on the present tip."""
    return next((judged for judged in reader.every(run.id, GateJudged) if judged.tip == run.tip), None)


def final_examination(reader: Reader, run: Run) -> Examination:
    found = (examined.examination for examined in reader.every(run.id, Examined) if examined.tip == run.tip)
    return next(found, Examination())


def evidence(reader: Reader, state: TaskState) -> Evidence:
    run, terms = state.run, state.run.agreed
    baseline, judged = _baseline(reader, run), final_judgement(reader, run)
    verdict = judged.verdict if judged else Verdict()
    account = (judged and judged.account) or Account()
    examination = final_examination(reader, run)
    notes = [
        finding for finding in verdict.findings if finding.severity == "note" and finding.kind != TEST_CHANGE
    ]
    caveats = _caveats([*run.caveats, *notes]) + left_out_in_words(examination)
    if baseline:
        forgiven = {finding.place for finding in notes if finding.kind == "forgiven"}
        unsaid = [
            note
            for suite in baseline.baseline.suites
            if suite.command not in forgiven
            for note in suite.notes
        ]
        caveats = list(dict.fromkeys(unsaid + caveats))
    remarks = run.branch_remarks + [finding.text for finding in notes if not finding.weakens]
    remarks += [f"{subtask.id}: {note}" for subtask in state.ordered() for note in subtask.notes]
    standing = {hold.digest for hold in run.holds}
    return Evidence(
        gate=None if judged is None else "passed" if verdict.passed else "failed",
        output=verdict.output,
        account_summary=account_in_words(account, examination),
        differences=examination.differences,
        checks=_check_rows(run, baseline, judged),
        caveats=caveats,
        unchecked=_unchecked(run),
        test_changes=verdict.test_changes,
        declared=terms.test_changes,
        accepted=[hold.finding.text for hold in run.accepted if hold.digest in standing],
        notes=list(dict.fromkeys(remarks)),
    )


def heading_of(run: Run, proof: Evidence) -> str:
    """The run's status in words. "Verified" stands alone only when nothing weakens it."""
    if run.status == "done":
        word = "Passed" if run.options.check_only else "Done"
        return (
            f"{word}, with {counted(len(proof.caveats), 'caveat')}"
            if proof.caveats
            else f"{word} and verified"
        )
    if run.status == "failed":
        return "Not passed" if run.options.check_only else "Not done"
    return "Waiting for you" if run.status == "waiting_human" else run.status.title()


def _baseline(reader: Reader, run: Run) -> BaselineTaken | None:
    verify = [describe(check) for check in run.agreed.verify]
    for taken in reader.every(run.id, BaselineTaken):
        if taken.base == run.base and (taken.verify == verify or not run.terms):
            return taken
    return None


def _caveats(findings: list[Finding]) -> list[str]:
    """Of two about the same thing, the later one speaks."""
    return list({finding.key: finding.text for finding in findings if finding.weakens}.values())


def _check_rows(run: Run, baseline: BaselineTaken | None, judged: GateJudged | None) -> list[CheckRow]:
    before = {tally.command: tally.outcome for tally in (baseline.baseline.tallies if baseline else [])}
    verify: list[Check] = run.agreed.verify or list(baseline.verify if baseline else [])
    rows = []
    for check in verify:
        name = describe(check)
        rows.append(CheckRow("verify", name, before.get(name, "passes"), *_after(check, judged)))
    on_the_base = "not run" if run.options.check_only else "fails"
    rows += [
        CheckRow("done", describe(check), on_the_base, *_after(check, judged)) for check in run.agreed.done
    ]
    return rows


def _after(check: Check, judged: GateJudged | None) -> tuple[str, Literal["passed", "failed", "not run"]]:
    if judged is None:
        return "not run", "not run"
    name, verdict = describe(check), judged.verdict
    tally: Tally | None = next((tally for tally in verdict.tallies if tally.command == name), None)
    words = tally.outcome if tally and tally.counts else ""
    if name in verdict.failed_checks:
        return words or "fails", "failed"
    # A refusal by a built-in check, or by a search, spares the commands.
    if isinstance(check, str) and not verdict.tallies and not verdict.passed:
        return "not run", "not run"
    return words or "passes", "passed"


def _unchecked(run: Run) -> list[str]:
    terms = run.terms
    if terms is None:
        return []
    unchecked = list(terms.unchecked)
    if not terms.done and not run.options.check_only:
        unchecked.append("The plan has no `done` check, so no command shows that the whole goal is met.")
    if run.partly_tested and run.passed_tip != run.tip:
        unchecked.append(
            "The whole suite has not passed on this branch: only the tests that its changes can affect have."
        )
    if not terms.verify:
        unchecked.append("The plan has no `verify`, so only the subtasks' own checks guard behaviour.")
    return unchecked
