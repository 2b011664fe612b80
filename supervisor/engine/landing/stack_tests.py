"""Testing a stack of changes on the tip."""

from dataclasses import dataclass, replace

from agents.verifier.brief import CheckBrief
from core.tasks import together
from core.verdict import Verdict
from supervisor.engine.landing.candidates import Layer
from supervisor.engine.landing.holds import approved_files
from supervisor.engine.verification import Verification
from supervisor.git.store import Store
from supervisor.journal.writer import Journal


@dataclass(frozen=True)
class StackTests:
    journal: Journal
    store: Store
    verification: Verification

    async def test(self, stack: list[Layer]) -> Verdict:
        brief = self._brief(stack)
        verdict = await self.verification.verify(brief, "merge", [layer.candidate.subtask for layer in stack])
        if brief.checks or not verdict.passed:
            return verdict
        # With no suite to run here, each change's own checks guard the stack.
        tree = brief.tree
        moved = [layer.candidate for layer in stack if layer.candidate.work.tree != tree]
        own = await together(
            self.verification.verify(replace(c.own_checks, tree=tree, since=tree), "merge", [c.subtask])
            for c in moved
        )
        return next((one for one in own if not one.passed), verdict)

    def _brief(self, stack: list[Layer]) -> CheckBrief:
        state, terms = self.journal.state, self.journal.run.agreed
        tree, tip = stack[-1].tree, self.store.tree_of(state.run.tip)
        if terms.gate == "end":
            return CheckBrief("draft", tree, tip, [])
        return CheckBrief(
            stage="landing",
            tree=tree,
            since=tip,
            checks=terms.verify,
            test_changes=terms.test_changes,
            plan_checks=[*terms.verify, *terms.done],
            approved=approved_files(
                state, [(layer.candidate.subtask, layer.candidate.finished) for layer in stack]
            ),
        )
