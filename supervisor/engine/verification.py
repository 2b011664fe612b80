"""The verifier as the engine uses it: against the run's baseline, and with all that it does in the journal."""

from collections.abc import Sequence
from dataclasses import dataclass

from agents.verifier.brief import CheckBrief
from agents.verifier.verifier import Judgement, Verifier
from core.baseline import Baseline, Selection
from core.plan import Absent, Check, Terms
from core.shell import commands_in
from core.steps import Record
from core.verdict import Verdict
from supervisor.engine.baselines import Baselines
from supervisor.engine.disk import require_room
from supervisor.engine.verifier_log import verifier_log
from supervisor.git.store import Store
from supervisor.journal.events import Weakened
from supervisor.journal.state import SubtaskState
from supervisor.journal.writer import Journal

_SEARCHING_PROGRAMS = {"grep", "egrep", "fgrep", "rg", "test", "[", "git", "cat", "wc", "ast-grep"}


@dataclass(frozen=True)
class Verification:
    journal: Journal
    store: Store
    verifier: Verifier
    baselines: Baselines

    async def verify(self, brief: CheckBrief, purpose: str, subtasks: Sequence[SubtaskState] = ()) -> Verdict:
        return (await self.judge(brief, purpose, subtasks)).verdict

    async def judge(
        self, brief: CheckBrief, purpose: str, subtasks: Sequence[SubtaskState] = ()
    ) -> Judgement:
        terms, record = self.journal.run.agreed, self.log(purpose, subtasks)
        judgement = None
        # A change that passes its own checks with no test forgiven need not wait for the baseline.
        if brief.stage in ("subtask", "draft") and not self.baselines.if_taken(terms):
            self.verifier.baseline = self._no_results_yet()
            judgement = await self.verifier.judge(brief, record)
        if judgement is None or (judgement.runs and not judgement.verdict.passed):
            self.verifier.baseline = await self.baselines.of(terms)
            judgement = await self.verifier.judge(brief, record)
        require_room(self.journal.home)
        if judgement.verdict.passed:
            self._keep_caveats(judgement.verdict)
        return judgement

    async def run_tests(
        self, tree: str, selection: Selection, subtasks: Sequence[SubtaskState] = ()
    ) -> Judgement:
        self.verifier.baseline = await self.baselines.of(self.journal.run.agreed)
        return await self.verifier.run_tests(tree, selection, self.log("blame", subtasks))

    async def faults_of_done(self, terms: Terms, checks: Sequence[Check]) -> list[str]:
        """Raises UsageError when the commands of `verify` are found unfit."""
        baseline = await self.baselines.if_quick(terms)
        # Only a check that may run tests has to know which of them are red already.
        if baseline is None and not all(map(_only_searches, checks)):
            baseline = await self.baselines.of(terms)
        return await self.verifier.before.fails_before(
            baseline or self._no_results_yet(), checks, self.log("plan")
        )

    def log(self, purpose: str, subtasks: Sequence[SubtaskState] = ()) -> Record:
        return verifier_log(self.journal, purpose, subtasks)

    def _no_results_yet(self) -> Baseline:
        return Baseline(self.store.tree_of(self.journal.run.base), ())

    def _keep_caveats(self, verdict: Verdict) -> None:
        known = {finding.key for finding in self.journal.run.caveats}
        fresh = [finding for finding in verdict.findings if finding.weakens and finding.key not in known]
        if fresh:
            self.journal.append(Weakened(fresh))


def _only_searches(check: Check) -> bool:
    return isinstance(check, Absent) or all(
        command.program in _SEARCHING_PROGRAMS for command in commands_in(check)
    )
