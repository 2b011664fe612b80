"""What one run of a check comes to, and how that is told."""

import textwrap
from dataclasses import dataclass, field

from agents.verifier.findings import Findings
from agents.verifier.runners.registry import runners_of
from agents.verifier.runs import Job
from agents.verifier.text import head_and_tail
from core.baseline import Selection, Suite, by_cause, is_many
from core.listing import counted
from core.results import CheckRun, Result
from core.verdict import Finding, Tally

_TESTS_SHOWN_IN_FULL = 10
_LOG_SHOWN = 6000


@dataclass(frozen=True)
class Judged:
    run: CheckRun
    found: Findings
    tally: Tally
    failed: list[Result]  # the tests that fail and are not forgiven
    cached: bool = False
    forgiven: list[Result] = field(default_factory=list)
    selection: Selection | None = None  # None when the whole command ran


def problem_of(job: Job, run: CheckRun, suite: Suite | None, failed: list[Result]) -> str:
    """Apart from an exit code that nothing explains."""
    if run.fault:
        return f"fails: {run.fault}"
    if failed:
        how = f"exits {run.exit_code}, with" if run.exit_code else "has"
        return f"{how} {counted(len(failed), 'failing test')}:"
    if suite and suite.part(job.selection) and not run.reports:
        return f"exits {run.exit_code} and leaves no test report, though the baseline had one"
    if run.unfinished and (suite or run.exit_code or (runners_of(run) and not run.failed)):
        return f"exits {run.exit_code}, but its test report is incomplete: {run.unfinished}"
    return ""


def refusals(job: Job, run: CheckRun, problem: str, failed: list[Result]) -> Findings:
    """The failing tests and their messages come first. The log is shown only where they say too little."""
    found = Findings()
    heading = f"`{head_and_tail(job.script, 300)}` {problem}"
    if not failed:
        found.refuse("command", job.script, heading, run.output)
        return found
    texts: dict[str, str] = {}
    for result in failed:
        in_full = len(texts) < _TESTS_SHOWN_IN_FULL and "\n" in result.message
        text = f"{result.id}: {result.headline}" if result.message else result.id
        if in_full:
            text = f"{result.id}:\n{textwrap.indent(result.message, '    ')}"
        texts.setdefault(result.id, text)
    details = [f"{result.id}\n{result.trace}" for result in failed[:_TESTS_SHOWN_IN_FULL] if result.trace]
    if run.unfinished:
        details.append(f"Other tests may not have run: {run.unfinished}.")
    if run.fault or not all(result.message for result in failed):
        details.append(run.output)
    elif not runners_of(run) or any(report.prints_in_log for report in run.reports):
        details = [head_and_tail(run.output, _LOG_SHOWN), *details]
    found.refuse_each("test", heading, texts, "\n\n".join(details))
    return found


def weaknesses(job: Job, run: CheckRun, suite: Suite | None, forgiven: list[Result]) -> Findings:
    """Whatever makes a pass prove less than it seems to."""
    found = Findings()
    command = head_and_tail(suite.command if suite else job.script, 300)
    if forgiven:
        count, causes = counted(len(forgiven), "failing test"), "; ".join(by_cause(forgiven))
        text = f"`{command}` is forgiven {count} that already failed before the change: {causes}"
        found.note("forgiven", command, " ".join([text, *(suite.advice if suite else ())]), weakens=True)
    if suite and not suite.run.reports and suite.notes:
        found.note("exit code", command, suite.notes[0], weakens=True)
    skipped = [result for result in run.results if result.status == "skipped"]
    if suite and not job.selection and is_many(len(skipped), len(run.results)):
        text = f"`{command}` skips {len(skipped)} of {len(run.results)} tests: {'; '.join(by_cause(skipped))}"
        found.note("skips", command, text, weakens=True)
    return found


def flaky_notes(script: str, first: Judged) -> list[Finding]:
    """`first` was refused, and a second run of the same files has passed."""
    names = sorted({result.id for result in first.failed}) or [f"`{head_and_tail(script, 300)}`"]
    text = "is flaky: it failed once and passed once on the same files"
    return [Finding("flaky", name, "note", f"{name} {text}", weakens=True) for name in names]
