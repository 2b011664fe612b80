"""With no `done` check, only a person can say that planned work was not needed."""

from agents.verifier.brief import Stage
from agents.verifier.checks.protocol import Case
from core.verdict import Finding


class PlannedWorkWasDone:
    title = "each subtask did something, or a `done` check shows that it need not"
    stages: tuple[Stage, ...] = ("final",)
    needs_runs = False

    async def find(self, case: Case) -> list[Finding]:
        if case.brief.terms.done:
            return []
        findings = []
        for work in case.brief.planned:
            if work.dropped or work.unchanged:
                what = "was dropped when the run was planned again" if work.dropped else "changed nothing"
                text = f"Subtask {work.spec.id} {what}, and the plan has no `done` check to show that this is right."
                findings.append(Finding("unproven", work.spec.id, "hold", text, subtask=work.spec.id))
        return findings
