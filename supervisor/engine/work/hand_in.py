"""What happens to a coder's work: it is finished off, checked alone, and then waits to land."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import assert_never

from agents.coder.brief import Review
from agents.verifier.brief import CheckBrief, PlannedWork
from agents.verifier.change import TreeChange
from agents.verifier.checks.plan.scope import edits_out_of_scope
from core.globs import Globs
from core.listing import in_a_row
from core.verdict import Verdict, in_words
from core.work import Work
from supervisor.engine.landing.candidates import Candidate, Conflicted, HandedBack, Held, Landed, Refused
from supervisor.engine.landing.examination import Examinations
from supervisor.engine.landing.mending import landed_work
from supervisor.engine.landing.merge_queue import MergeQueue
from supervisor.engine.verification import Verification
from supervisor.engine.work.finishing import FinishedTree, Finishing
from supervisor.engine.work.messages import commit_message
from supervisor.git.filters import filter_faults
from supervisor.git.store import Store
from supervisor.journal.events import Finished, PhaseChanged
from supervisor.journal.state import SubtaskState
from supervisor.journal.writer import Journal

_SHOWN_NAMES = 20
_UNCHANGED = "unchanged"
_CHANGED_NOTHING = (
    "You have changed nothing. Make the change. If none is needed, call finish again and say why."
)
_MEND = "Mend this, or call finish again if it is meant."
_UNDO_OR_INSIST = (
    "If your subtask can do without this, undo it. "
    "If it cannot, call finish again and say why, and a person will decide."
)


class Overtaken:
    """What landed meanwhile is in a codemod's way. Running it again on the newer tip is free, and a model is not."""


@dataclass(frozen=True)
class HandIn:
    journal: Journal
    store: Store
    finishing: Finishing
    verification: Verification
    examinations: Examinations
    queue: MergeQueue
    redact: Callable[[str], str]

    async def review(self, subtask: SubtaskState, work: Work) -> Review | Overtaken:
        self.journal.append(PhaseChanged(subtask.id, "verifying"))
        finished = await self.finishing.finish(subtask, work, self.scope_of(subtask))
        review = await self._judge(subtask, replace(work, tree=finished.tree), finished)
        if isinstance(review, Overtaken) or review.accepted:
            return review
        self.journal.append(PhaseChanged(subtask.id, "coding"))
        if not finished.left_out:
            return review
        return replace(
            review, text=f"{review.text}\n{finished.left_out}. To keep a new file, make it with write_file."
        )

    def scope_of(self, subtask: SubtaskState) -> list[str]:
        parent = self.journal.state.subtasks.get(subtask.parent)
        scope = [*subtask.spec.files, *(parent.spec.files if parent else [])]
        if scope and subtask.mends == "regressions":
            # Its own files are only a guess at where the cause lies.
            for work in self._mended_work(subtask):
                scope += [*work.spec.files, *work.changed]
        return list(dict.fromkeys(scope))

    def objections(self, subtask: SubtaskState, base: str, tree: str) -> list[str]:
        change = TreeChange(self.store, self.store.tree_of(base), tree)
        findings = edits_out_of_scope(change, self.scope_of(subtask), may_add_tests=bool(subtask.mends))
        return [finding.text for finding in findings]

    def _mended_work(self, subtask: SubtaskState) -> list[PlannedWork]:
        if not subtask.mends:
            return []
        return [
            PlannedWork(other.spec, None, dropped=False, unchanged=False, changed=other.changed)
            for other in landed_work(self.journal.state)
        ]

    async def _judge(self, subtask: SubtaskState, work: Work, finished: FinishedTree) -> Review | Overtaken:
        base = self.store.tree_of(work.base)
        changes = self.store.changes(base, work.tree)
        changed = [change.path for change in changes]
        if not changed and work.made_by == "codemod":
            return Review(False, "The command changed nothing.")
        brief = self._own_checks(subtask, base, work.tree)
        verdict = Verdict(
            await asyncio.to_thread(filter_faults, Path(self.journal.run.repo), self.store, base, work.tree)
        )
        if verdict.passed:
            verdict = await self.verification.verify(brief, "subtask", [subtask])
        if verdict.passed and subtask.mends == "regressions":
            verdict = await self.examinations.regressions_left(
                work.tree, self.verification.log("subtask", [subtask])
            )
        if not verdict.passed:
            return Review(False, verdict.output, verdict.failures)
        slips = [one for one in verdict.findings if one.mendable and one.key not in work.warned_of]
        if slips and work.can_be_asked:
            return Review(False, f"{in_words(slips)}\n{_MEND}", warnings=[one.key for one in slips])
        event = self._finished(subtask, work, changed, finished.notes)
        review = (
            await self._land(subtask, work, event, brief) if changed else self._accept_unchanged(work, event)
        )
        if isinstance(review, Review) and review.accepted:
            return replace(review, text="\n".join([review.text, *event.notes]))
        return review

    def _own_checks(self, subtask: SubtaskState, base: str, tree: str) -> CheckBrief:
        terms, spec = self.journal.run.agreed, subtask.spec
        # The merge queue runs the plan's verify on a whole stack at once, so it is not run here as well.
        queued = terms.verify if terms.gate == "each" else []
        checks = [check for check in spec.verify if check not in queued]
        if tree == base:
            checks += queued
        return CheckBrief(
            stage="subtask" if terms.gate == "each" else "draft",
            tree=tree,
            since=base,
            checks=checks,
            files=spec.files,
            scope=self.scope_of(subtask),
            may_add_tests=bool(subtask.mends),
            plan_checks=[*terms.verify, *terms.done, *spec.verify],
            planned=self._mended_work(subtask),
        )

    def _finished(self, subtask: SubtaskState, work: Work, changed: list[str], notes: list[str]) -> Finished:
        scope, redact = self.scope_of(subtask), self.redact
        wanted = Globs(scope or ["."])
        outside = [path for path in changed if path not in wanted]
        if outside:
            notes = [*notes, f"Changed outside its files: {in_a_row(outside, _SHOWN_NAMES)}"]
        return Finished(
            subtask=subtask.id,
            status="unchanged",
            made_by=work.made_by,
            summary=redact(work.summary),
            facts=[redact(fact) for fact in work.facts],
            changed=changed,
            notes=notes,
            rests_on_all_before=work.base != subtask.base,
        )

    def _accept_unchanged(self, work: Work, event: Finished) -> Review:
        if not self.journal.run.agreed.done and work.can_be_asked and _UNCHANGED not in work.warned_of:
            return Review(False, _CHANGED_NOTHING, warnings=[_UNCHANGED])
        self.journal.append(event)
        return Review(True, "Accepted, with nothing to land.")

    async def _land(
        self, subtask: SubtaskState, work: Work, event: Finished, checks: CheckBrief
    ) -> Review | Overtaken:
        self.journal.append(PhaseChanged(subtask.id, "merging"))
        if subtask.restart.replay:
            message = self.store.message_of(subtask.restart.replay)
        else:
            message = self.redact(commit_message(self.journal.run.id, subtask, event.summary))
        outcome = await self.queue.submit(Candidate(subtask, work, message, event, checks))
        if isinstance(outcome, Landed):
            if not outcome.commit:
                return Review(True, "The same change had already landed.")
            return Review(True, f"Landed as {outcome.commit[:10]}.")
        # A refusal costs runs of the suite, so a codemod gets only one more go at that.
        outrun = isinstance(outcome, Refused) and outcome.tip != work.base and not subtask.rests_on_all_before
        if work.made_by == "codemod" and (outrun or isinstance(outcome, Conflicted)):
            return Overtaken()
        return _handed_back(outcome, work)


def _handed_back(outcome: HandedBack, work: Work) -> Review:
    moved = ""
    if outcome.tip != work.base:
        moved = "Other subtasks have landed, and your files now hold their changes too.\n"
    review = Review(False, "", base=outcome.tip, tree=outcome.tree)
    match outcome:
        case Conflicted():
            return replace(
                review, text=f"{moved}{outcome.text}\nKeep the intent of both sides, then finish again."
            )
        case Refused():
            return replace(review, text=moved + outcome.verdict.output, failures=outcome.verdict.failures)
        case Held():
            lines = in_words(outcome.findings)
            text = f"{moved}The checks pass, but this needs a person's word:\n{lines}\n{_UNDO_OR_INSIST}"
            return replace(review, text=text, warnings=[finding.key for finding in outcome.findings])
        case _:
            assert_never(outcome)
