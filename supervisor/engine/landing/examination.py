"""The examiner as the engine uses it: within its share of the budget, and remembering what it found."""

import asyncio
from dataclasses import dataclass, field

from agents.examiner.examiner import Examiner, ExaminerBrief
from core.account import Account
from core.examination import REGRESSION, TURNED_OFF, Examination
from core.steps import Checked, Record
from core.tasks import cancel_all
from core.verdict import Finding, Severity, Verdict
from supervisor.engine.models.metered import Models
from supervisor.git.store import Store
from supervisor.journal.events import Examined
from supervisor.journal.writer import Journal

SHARE_OF_BUDGET = 0.25


@dataclass(frozen=True)
class Examinations:
    journal: Journal
    store: Store
    models: Models
    examiner: Examiner
    _ahead: dict[str, asyncio.Task[Examination]] = field(default_factory=dict)  # by tree

    async def examine(self, account: Account) -> Examination:
        """Of the tip."""
        tip = self.journal.run.tip
        tree = self.store.tree_of(tip)
        ahead = self._ahead.pop(tree, None)
        await self.stop_ahead()
        if ahead and not ahead.cancelled():
            examination = await ahead
        else:
            examination = await self._examine(tree, account)
        self.journal.append(Examined(tip, examination))
        return examination

    def start_ahead(self, tree: str, account: Account) -> None:
        """On what may become the result. It is paid for even if that fails, so one miss ends such tries."""
        if not self._ahead:
            self._ahead[tree] = asyncio.create_task(self._examine(tree, account))

    async def stop_ahead(self) -> None:
        await cancel_all(*self._ahead.values())

    async def _examine(self, tree: str, account: Account) -> Examination:
        run = self.journal.run
        brief = ExaminerBrief(
            goal=run.goal,
            base=self.store.tree_of(run.base),
            tree=tree,
            account=account,
            earlier=self.latest(),
            tokens=self.models.tokens_within_share("examiner", SHARE_OF_BUDGET),
            skipped=self._reason_to_skip(),
            verify=[check for check in run.agreed.verify if isinstance(check, str)],
            unchecked=run.agreed.unchecked,
        )
        return await self.examiner.examine(brief)

    def latest(self) -> Examination | None:
        examined = self.journal.reader.latest(self.journal.run.id, Examined)
        return examined.examination if examined else None

    async def regressions_left(self, tree: str, record: Record) -> Verdict:
        """The kept probes as a check, for the coder who is to mend what they showed."""
        examination = await self.examiner.run_kept(self.latest() or Examination(), tree)
        accepted = {hold.finding.key for hold in self.journal.run.accepted}
        verdict = Verdict([one for one in regressions_of(examination, "refuse") if one.key not in accepted])
        check = "the examiner's probes show no regression"
        record(Checked(check, tree, verdict.passed, verdict.output))
        return verdict

    def _reason_to_skip(self) -> str:
        options = self.journal.run.options
        if not options.examine:
            return TURNED_OFF
        return "" if self.models.specs or options.replay else "no model is configured"


def regressions_of(examination: Examination, severity: Severity) -> list[Finding]:
    findings = []
    for part in examination.parts:
        paths = tuple(sorted({covered.path for covered in part.covered}))
        for kept in part.probes:
            witness = f"Shown by this probe:\n{kept.probe.as_text()}"
            for difference in kept.regressions:
                # An approval covers these two values, and no others.
                place = f"{difference.label}: {difference.old} -> {difference.new}"
                text = f"Behaviour changed. {difference.as_text()}"
                findings.append(Finding(REGRESSION, place, severity, text, witness=witness, paths=paths))
                witness = ""
    return findings
