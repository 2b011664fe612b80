"""The verifier as the engine uses it: against the run's baseline, and with all that it does in the journal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from agents.verifier.baseline import BadBaseline
from agents.verifier.before import Expectations
from agents.verifier.brief import CheckBrief
from agents.verifier.verifier import Verifier
from core.baseline import Baseline
from core.plan import Check, describe
from core.steps import Checked, Record, Step
from core.verdict import Verdict
from sandbox.advice import advice_for
from sandbox.api import Project
from supervisor.engine.disk import require_room
from supervisor.git.filters import filter_notes
from supervisor.git.store import Store
from supervisor.journal.events import BaselineTaken, Weakened
from supervisor.journal.state import SubtaskState
from supervisor.journal.writer import Journal


@dataclass(frozen=True)
class Verification:
    journal: Journal
    store: Store
    verifier: Verifier
    project: Project
    baseline_seconds: float

    async def verify(self, brief: CheckBrief, purpose: str, subtasks: Sequence[SubtaskState] = ()) -> Verdict:
        """Its steps show in the transcripts of `subtasks`."""
        verdict = await self.verifier.check(brief, self.log(purpose, subtasks))
        require_room(self.journal.home)
        if verdict.passed:
            self._keep_caveats(verdict)
        return verdict

    async def faults_of_done(self, baseline: Baseline, checks: Sequence[Check]) -> list[str]:
        return await self.verifier.before.fails_before(baseline, checks, self.log("plan"))

    async def baseline(self, verify: Sequence[Check], known_failures: Sequence[str]) -> Baseline:
        """Taken once for a base and its commands. Raises UsageError when they could not guard a change."""
        run, commands = self.journal.run, [describe(check) for check in verify]
        for taken in self.journal.reader.every(run.id, BaselineTaken):
            if (taken.base, taken.verify) == (run.base, commands) and not taken.baseline.outdated:
                self.verifier.baseline = taken.baseline
                return self.verifier.baseline
        baseline = await self._take_baseline(verify, known_failures)
        # A test that failed for want of space would be forgiven for the rest of the run.
        require_room(self.journal.home)
        self.journal.append(BaselineTaken(run.base, commands, baseline))
        self.verifier.baseline = baseline
        return baseline

    def log(self, purpose: str, subtasks: Sequence[SubtaskState] = ()) -> Record:
        def record(step: Step) -> None:
            if isinstance(step, Checked):
                step = replace(step, purpose=purpose)
            if len(subtasks) == 1:
                self.journal.record(step, "verifier", subtasks[0].id, subtasks[0].attempts)
            else:
                self.journal.record(step, "verifier", also=subtasks)

        return record

    async def _take_baseline(self, verify: Sequence[Check], known_failures: Sequence[str]) -> Baseline:
        tree = self.store.tree_of(self.journal.run.base)

        def advise(output: str) -> list[str]:
            return advice_for(self.project, output) + filter_notes(
                Path(self.journal.run.repo), self.store, tree
            )

        expected = Expectations(self.baseline_seconds, known_failures, advise)
        try:
            return await self.verifier.before.take_baseline(tree, verify, self.log("baseline"), expected)
        except BadBaseline:
            require_room(self.journal.home)
            raise

    def _keep_caveats(self, verdict: Verdict) -> None:
        known = {finding.key for finding in self.journal.run.caveats}
        fresh = [finding for finding in verdict.findings if finding.weakens and finding.key not in known]
        if fresh:
            self.journal.append(Weakened(fresh))
