"""Stacks the ready changes on the tip, tests the stack once, and finds who is to blame when it fails."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Protocol

from core.results import TestId
from core.tasks import together
from core.verdict import Verdict
from supervisor.engine.landing.batch_size import FailureRates
from supervisor.engine.landing.candidates import (
    Candidate,
    Conflicted,
    Held,
    Landed,
    Layer,
    QueueOutcome,
    Refused,
    Tested,
)
from supervisor.engine.landing.company import is_all_that_is_left, wait_for_company
from supervisor.engine.landing.tip import Tip
from supervisor.journal.writer import Journal

# Below this many suspects, testing several prefixes side by side saves less than it costs.
_FEWEST_FOR_PARALLEL_SEARCH = 6


class Tester(Protocol):
    def seconds_of_a_run(self) -> float | None: ...

    def can_blame(self) -> bool: ...

    async def test(
        self, stack: Sequence[Layer], *, last: bool = False, retry: bool = True, seen: Collection[str] = ()
    ) -> Tested: ...

    async def culprits(self, stack: Sequence[Layer], failed: Sequence[TestId]) -> dict[int, list[TestId]]: ...

    async def confirm(self, layer: Layer, tests: Sequence[TestId]) -> Verdict: ...


class MergeQueue:
    def __init__(self, journal: Journal, tip: Tip, tester: Tester, at_once: Callable[[], int]) -> None:
        """`at_once` is how many tests can run side by side, which changes with a cluster's size."""
        self._journal, self._tip, self._tester, self._at_once = journal, tip, tester, at_once
        self._waiting: dict[Candidate, asyncio.Future[QueueOutcome]] = {}
        self._wrongly_blamed: set[Candidate] = set()
        self._rates = FailureRates()
        self._worker: asyncio.Task[None] | None = None

    async def submit(self, candidate: Candidate) -> QueueOutcome:
        outcome = self.add(candidate)
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await outcome

    def add(self, candidate: Candidate) -> asyncio.Future[QueueOutcome]:
        self._waiting[candidate] = asyncio.get_running_loop().create_future()
        return self._waiting[candidate]

    async def step(self) -> None:
        """Tests one stack of the changes that wait, and lands or hands back what that decides."""
        stack = self._next_stack()
        if not stack:
            return
        last = self._is_last(stack)
        may_blame = self._wrongly_blamed.isdisjoint(layer.candidate for layer in stack)
        # Searching a stack for its culprit is a second try at its tests, so a flake needs no other.
        retried = len(stack) == 1 or not may_blame
        tested = await self._tester.test(stack, last=last, retry=retried)
        if self._tip.is_clean(stack[-1], tested):
            self._land(stack, tested)
        elif tested.failed and not retried and self._tester.can_blame():
            await self._blame(stack, tested)
        else:
            await self._bisect(stack, tested, retried, whole=last and not may_blame)

    async def close(self) -> None:
        if self._worker:
            self._worker.cancel()
            await asyncio.wait([self._worker])
        self._waiting.clear()

    async def _work(self) -> None:
        try:
            while self._waiting:
                await wait_for_company(self._journal, self._tester.seconds_of_a_run)
                await self.step()
        except Exception as error:
            while self._waiting:
                _, outcome = self._waiting.popitem()
                if not outcome.done():
                    outcome.set_exception(error)

    def _is_last(self, stack: list[Layer]) -> bool:
        return is_all_that_is_left(self._journal.state, [layer.candidate.subtask for layer in stack])

    def _next_stack(self) -> list[Layer]:
        """What clashes only with a change that has not landed yet stays for the next round."""
        candidates = sorted(self._waiting, key=lambda candidate: candidate.subtask.position)
        if not self._tester.can_blame():
            size = self._rates.batch_size([candidate.subtask.id for candidate in candidates])
            candidates = candidates[:size]
        stack: list[Layer] = []
        for candidate in candidates:
            merged = self._tip.merge(candidate, stack)
            if not merged.conflicts and merged.tree != self._tip.tree_with(stack):
                stack.append(Layer(candidate, merged.tree))
            elif not stack and merged.conflicts:
                self._answer(candidate, Conflicted(self._tip.commit, merged.tree, merged.describe()))
            elif not stack:
                self._journal.append(replace(candidate.finished, changed=[]))
                self._answer(candidate, Landed(None))
        return stack

    async def _blame(self, stack: list[Layer], tested: Tested) -> None:
        """Hands back every culprit at once, and lands the rest on the tests that were not seen to pass."""
        culprits, tip = await self._tester.culprits(stack, tested.failed), self._tip.commit

        async def hand_back(candidate: Candidate, alone: list[Layer], tests: list[TestId]) -> None:
            verdict = await self._tester.confirm(alone[0], tests) if alone else Verdict()
            if verdict.passed:
                self._wrongly_blamed.add(candidate)
            else:
                self._answer(candidate, Refused(tip, alone[0].tree, verdict))

        async def land(rest: list[Layer]) -> None:
            again = await self._tester.test(rest, retry=False, seen=tested.passing_files) if rest else None
            if again and self._tip.is_clean(rest[-1], again):
                self._land(rest, again)

        blamed = {stack[at].candidate: tests for at, tests in culprits.items()}
        others = self._tip.stack([layer.candidate for layer in stack if layer.candidate not in blamed])
        handing_back = [hand_back(one, self._tip.stack([one]), tests) for one, tests in blamed.items()]
        await together([*handing_back, land(others)])

    async def _bisect(self, stack: list[Layer], tested: Tested, retried: bool, whole: bool) -> None:
        """Lands the longest part of the stack that was seen to pass, and deals with the change above it.

        `whole` is for a failure that the failing tests do not show when they run alone.
        """
        results = {len(stack): tested}
        good, bad = 0, len(stack)
        while bad - good > 1:
            parts = min(self._at_once() + 1, bad - good) if bad - good >= _FEWEST_FOR_PARALLEL_SEARCH else 2
            sizes = sorted({good + (bad - good) * part // parts for part in range(1, parts)})
            tries = await together(self._tester.test(stack[:size], last=whole, retry=False) for size in sizes)
            results |= zip(sizes, tries, strict=True)
            bad = next(
                (size for size in sizes if not self._tip.is_clean(stack[size - 1], results[size])), bad
            )
            good = max([good, *(size for size in sizes if size < bad)])
        failed_twice = retried or bad < len(stack)
        if not failed_twice and not results[bad].verdict.passed:
            results[bad] = await self._tester.test(stack, last=self._is_last(stack), retry=True)
        if good:
            self._land(stack[:good], results[good])
        self._hand_back_or_land(stack[good], results[bad])

    def _hand_back_or_land(self, layer: Layer, tested: Tested) -> None:
        work, tip = layer.candidate.work, self._tip.commit
        findings = [hold.finding for hold in self._tip.new_holds(layer, tested)]
        if not tested.verdict.passed:
            self._answer(layer.candidate, Refused(tip, layer.tree, tested.verdict))
        elif work.can_be_asked and any(finding.key not in work.warned_of for finding in findings):
            self._answer(layer.candidate, Held(tip, layer.tree, findings))
        else:
            self._land([layer], tested)

    def _land(self, layers: list[Layer], tested: Tested) -> None:
        for layer, commit in zip(layers, self._tip.land(layers, tested), strict=True):
            self._answer(layer.candidate, Landed(commit))

    def _answer(self, candidate: Candidate, outcome: QueueOutcome) -> None:
        if isinstance(outcome, Landed | Refused):
            self._rates.note(candidate.subtask.id, passed=isinstance(outcome, Landed))
        self._wrongly_blamed.discard(candidate)
        waiting = self._waiting.pop(candidate)
        if not waiting.done():
            waiting.set_result(outcome)
