"""Tests are compared with the baseline's, but nothing can tell whether any other script got weaker."""

from functools import partial

from agents.languages.registry import is_test_file
from agents.verifier.brief import Stage
from agents.verifier.checks.protocol import Case
from core.globs import Globs
from core.scripts import scripts_run_by
from core.trees import read
from core.verdict import Finding


class ScriptsOfChecksAreKept:
    title = "the scripts that the checks run are as they were"
    stages: tuple[Stage, ...] = ("landing", "final")
    needs_runs = False

    async def find(self, case: Case) -> list[Finding]:
        trees, whole = case.trees, case.whole
        edited = [
            path
            for path in sorted(scripts_of_checks(case))
            if trees.entry(whole.old, path) not in (None, trees.entry(whole.new, path))
            and not is_test_file(path)
        ]
        if not edited:
            return []
        approved = Globs(case.brief.approved())
        text = "The change edits {}, which the checks run, and the approved plan did not name that file."
        return [
            Finding("script", path, "hold", text.format(path), paths=(path,))
            for path in edited
            if path not in approved
        ]


def scripts_of_checks(case: Case) -> set[str]:
    """With those that set the checks' scene: services, and the lock command."""
    project = case.project
    around = [command for service in project.services for command in (service.start, service.ready)]
    commands = [*case.brief.plan_checks, *filter(None, [*around, project.lock])]
    return scripts_run_by(commands, partial(read, case.trees, case.whole.old))
