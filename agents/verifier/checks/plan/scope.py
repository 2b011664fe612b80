"""A subtask may not edit what judges it, unless the plan gave it those files."""

from collections.abc import Container, Sequence

from agents.languages.source import parse
from agents.verifier.brief import Stage
from agents.verifier.change import TreeChange
from agents.verifier.checks.plan.scripts import scripts_of_checks
from agents.verifier.checks.protocol import Case
from agents.verifier.guarded import guarded_edit
from core.globs import Globs
from core.text import as_text
from core.trees import read
from core.verdict import Finding

_ADVICE = "Undo that edit; if it is truly needed, give_up."


class EditsStayInScope:
    title = "no test, setting or script outside the subtask's files is edited"
    stages: tuple[Stage, ...] = ("draft", "subtask")
    needs_runs = False

    async def find(self, case: Case) -> list[Finding]:
        scope = case.brief.scope
        if scope is None:
            return []
        return edits_out_of_scope(
            case.change, scope, scripts_of_checks(case), may_add_tests=case.brief.may_add_tests
        )


def edits_out_of_scope(
    change: TreeChange, scope: Sequence[str], scripts: Container[str] = (), *, may_add_tests: bool
) -> list[Finding]:
    wanted, findings = Globs(scope), []
    for file in change.files:
        if file.path in wanted:
            continue
        before, after = (read(change.trees, tree, file.path) for tree in (change.old, change.new))
        guarded = guarded_edit(file.path, before, after)
        if guarded == "test" and change.only_looks_like_a_test(file.path):
            guarded = None
        if guarded == "test" and may_add_tests and before is None and _holds_tests(file.path, after):
            continue
        # A subtask that names no files may edit any test, but not how tests are run.
        if guarded and (scope or guarded != "test"):
            what = "a test" if guarded == "test" else guarded.replace("runner", "test-runner")
            text = f"{file.path} is {what} outside your subtask's files. {_ADVICE}"
        elif scope and file.old and file.path in scripts:
            text = f"{file.path} is run by a check, and is outside your subtask's files. {_ADVICE}"
        else:
            continue
        findings.append(Finding("out of scope", file.path, "refuse", text, heading="Refused."))
    return findings


def _holds_tests(path: str, content: bytes | None) -> bool:
    """Unlike a new helper or snapshot, which could change what the old tests see."""
    source = parse(path, as_text(content or b""))
    return source is not None and bool(source.tests)
