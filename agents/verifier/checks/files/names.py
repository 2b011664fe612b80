"""Names that git will not check out."""

from agents.runtime.agent_state import is_inside_git
from agents.verifier.brief import Stage
from agents.verifier.checks.protocol import Case
from core.verdict import Finding


class UsableNames:
    title = "new files have names that git accepts"
    stages: tuple[Stage, ...] = ("draft", "subtask")
    needs_runs = False

    async def find(self, case: Case) -> list[Finding]:
        why = "has a name that git takes for .git and will not check out. Rename it."
        return [
            Finding("file name", change.path, "refuse", f"{change.path} {why}")
            for change in case.change.files
            if not change.old and is_inside_git(change.path)
        ]
