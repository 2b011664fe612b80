"""Testing a stack of changes on the tip: with the whole suite if that is quick, or else with the tests that matter."""

import asyncio
from collections.abc import Awaitable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from agents.verifier.brief import CheckBrief
from agents.verifier.suites import can_select
from agents.verifier.verifier import Judgement
from core.baseline import Baseline, Selection
from core.results import TestId
from core.tasks import in_background, together
from core.verdict import Verdict
from supervisor.engine.baselines import is_slow
from supervisor.engine.landing.blame import blame, try_guesses
from supervisor.engine.landing.candidates import Layer, Tested
from supervisor.engine.landing.choice import Chooser, is_long
from supervisor.engine.landing.company import is_all_that_is_left
from supervisor.engine.landing.examination import Examinations
from supervisor.engine.landing.holds import approved_files
from supervisor.engine.landing.whole_runs import WholeRuns
from supervisor.engine.verification import Verification
from supervisor.git.store import Store
from supervisor.journal.state import SubtaskState
from supervisor.journal.writer import Journal

# Where the stack may well fail, a run that ends sooner gives the examiner no start worth that risk.
_SECONDS_BEFORE_EXAMINING = 5.0


@dataclass(frozen=True)
class StackTests:
    journal: Journal
    store: Store
    verification: Verification
    whole_runs: WholeRuns
    examinations: Examinations
    chooser: Chooser
    # Tests that a change which has landed broke unseen. They are for the final gate to blame.
    _broken_on_the_tip: set[TestId] = field(default_factory=set)
    _passes: list[bool] = field(default_factory=list)  # of each stack that was tested
    _tested: set[str] = field(default_factory=set)  # the subtasks that have been in one

    def seconds_of_a_run(self) -> float | None:
        """Zero for a quick suite, and None while the baseline is still being taken."""
        terms = self.journal.run.agreed
        if terms.gate == "end":
            return 0.0
        baseline = self.verification.baselines.if_taken(terms)
        if baseline is None:
            return None
        return baseline.seconds if is_slow(baseline) else 0.0

    def can_blame(self) -> bool:
        baseline = self.verification.baselines.if_taken(self.journal.run.agreed)
        return baseline is not None and self._selects(baseline)

    async def test(
        self, stack: Sequence[Layer], *, last: bool = False, retry: bool = True, seen: Collection[str] = ()
    ) -> Tested:
        """`last`: nothing else is left to land. `seen`: files whose tests passed in a stack that held all of this."""
        if last and self._is_worth_a_look_first(stack):
            tested = await self._test(stack, False, retry, seen)
            if not tested.verdict.passed:
                return tested
        testing = self._test(stack, last, retry, seen)
        if last and is_all_that_is_left(self.journal.state, _subtasks(stack)):
            return await self._beside_the_examiner(testing, stack[-1].tree)
        return await testing

    async def _beside_the_examiner(self, testing: Awaitable[Tested], tree: str) -> Tested:
        async with in_background(testing) as running:
            patience = 0 if self._is_likely_to_pass() else _SECONDS_BEFORE_EXAMINING
            ended, _ = await asyncio.wait([asyncio.ensure_future(running)], timeout=patience)
            if ended:
                return await running
            self.examinations.start_ahead(tree, await self.whole_runs.account(tree))
            tested = await running
            if not tested.verdict.passed:
                await self.examinations.stop_ahead()
            return tested

    def _is_worth_a_look_first(self, stack: Sequence[Layer]) -> bool:
        """Once changes have failed, untried ones meet their nearest tests before a long run of them all."""
        baseline = self.verification.baselines.if_taken(self.journal.run.agreed)
        if baseline is None or not self._selects(baseline) or not is_long(baseline) or all(self._passes):
            return False
        return not self._tested.issuperset(subtask.id for subtask in _subtasks(stack))

    def _is_likely_to_pass(self) -> bool:
        return bool(self._passes) and all(self._passes)

    async def _test(self, stack: Sequence[Layer], last: bool, retry: bool, seen: Collection[str]) -> Tested:
        brief = replace(self._brief(stack), retry=retry)
        if not brief.checks:
            return Tested(await self._test_without_a_suite(stack, brief))
        baselines, terms = self.verification.baselines, self.journal.run.agreed
        if last and not baselines.if_taken(terms):
            await self.whole_runs.run_beside_the_baseline(brief)
        baseline = await baselines.of(terms)
        if last:
            brief = await self.whole_runs.as_whole_run(brief)
        elif self._selects(baseline):
            selection = await asyncio.to_thread(self.chooser.of, baseline, brief.since, brief.tree, seen)
            brief = replace(brief, selection=selection)
        judgement = await self.verification.judge(brief, "merge", _subtasks(stack))
        self._passes.append(judgement.verdict.passed)
        self._tested.update(subtask.id for subtask in _subtasks(stack))
        self.chooser.note_failures(judgement.failed_tests)
        return await self._excusing_the_tip(judgement, stack)

    async def culprits(self, stack: Sequence[Layer], failed: Sequence[TestId]) -> dict[int, list[TestId]]:
        baseline = await self.verification.baselines.of(self.journal.run.agreed)
        trees = [self.store.tree_of(self.journal.run.tip), *(layer.tree for layer in stack)]

        def reach_of_each() -> list[Selection | None]:
            return [self.chooser.impact.affected(baseline, below, tree) for below, tree in pairwise(trees)]

        reaches = await asyncio.to_thread(reach_of_each)
        everyone = list(range(len(stack)))
        suspects = {
            test: [at for at, reach in enumerate(reaches) if reach is None or reach.touches(test)] or everyone
            for test in failed
        }

        async def failing_alone(at: int, tests: Sequence[TestId]) -> set[TestId]:
            alone = self.store.merge(trees[at], trees[0], trees[at + 1])
            return set() if alone.conflicts else await self.failing(alone.tree, tests)

        guesses = await asyncio.to_thread(self.chooser.impact.likeliest_causes, failed, trees)
        suspects |= await try_guesses(suspects, guesses, failing_alone)
        return await blame(suspects, lambda at, tests: self.failing(stack[at].tree, tests))

    async def confirm(self, layer: Layer, tests: Sequence[TestId]) -> Verdict:
        """Of a suspect that is alone on the tip, with only the tests that it is blamed for."""
        judgement = await self.verification.run_tests(layer.tree, Selection.of(tests), _subtasks([layer]))
        return judgement.verdict if judgement.failed_tests else Verdict()

    async def failing(self, tree: str, tests: Sequence[TestId]) -> set[TestId]:
        failed = (await self.verification.run_tests(tree, Selection.of(tests))).failed_tests
        return {test for test in tests if any(Selection.of([test]).touches(other) for other in failed)}

    async def landed_culprits(self, failed: Sequence[TestId]) -> dict[str, list[TestId]]:
        """For tests that selection did not run when they broke, so every commit is a suspect."""
        commits = self.journal.state.committed()
        trees = [self.store.tree_of(subtask.commit or "") for subtask in commits]
        suspects = dict.fromkeys(failed, range(len(commits)))
        found = await blame(suspects, lambda at, tests: self.failing(trees[at], tests))
        return {commits[at].id: tests for at, tests in found.items()}

    def _selects(self, baseline: Baseline) -> bool:
        return (
            self.journal.run.agreed.gate == "each"
            and is_slow(baseline)
            and any(map(can_select, baseline.suites))
        )

    async def _excusing_the_tip(self, judgement: Judgement, stack: Sequence[Layer]) -> Tested:
        """A test that fails without the stack as well is not the stack's fault, unless it is there to mend it."""
        run, verdict, failed = self.journal.run, judgement.verdict, judgement.failed_tests
        partly = any(one.selection is not None for one in judgement.runs.values())
        if failed and run.partly_tested and not any(subtask.mends for subtask in _subtasks(stack)):
            unknown = [test for test in failed if test not in self._broken_on_the_tip]
            if unknown:
                self._broken_on_the_tip.update(await self.failing(self.store.tree_of(run.tip), unknown))
            excused = {str(test) for test in failed if test in self._broken_on_the_tip}
            findings = [f for f in verdict.findings if f.severity != "refuse" or f.place not in excused]
            verdict, partly = replace(verdict, findings=findings), partly or bool(excused)
            failed = [test for test in failed if str(test) not in excused]
        return Tested(verdict, partly, failed, judgement.passing_files)

    async def _test_without_a_suite(self, stack: Sequence[Layer], brief: CheckBrief) -> Verdict:
        """Each change's own checks guard the stack."""
        verdict = await self.verification.verify(brief, "merge", _subtasks(stack))
        if not verdict.passed:
            return verdict
        tree = brief.tree
        moved = [layer.candidate for layer in stack if layer.candidate.work.tree != tree]
        own = await together(
            self.verification.verify(replace(c.own_checks, tree=tree, since=tree), "merge", [c.subtask])
            for c in moved
        )
        return next((one for one in own if not one.passed), verdict)

    def _brief(self, stack: Sequence[Layer]) -> CheckBrief:
        state, terms = self.journal.state, self.journal.run.agreed
        tree, tip = stack[-1].tree, self.store.tree_of(state.run.tip)
        if terms.gate == "end":
            return CheckBrief("draft", tree, tip, [])
        landing = [(layer.candidate.subtask, layer.candidate.finished) for layer in stack]
        return CheckBrief(
            stage="landing",
            tree=tree,
            since=tip,
            checks=terms.verify,
            test_changes=terms.test_changes,
            plan_checks=[*terms.verify, *terms.done],
            approved=lambda: approved_files(state, landing),
        )


def _subtasks(stack: Sequence[Layer]) -> list[SubtaskState]:
    return [layer.candidate.subtask for layer in stack]
