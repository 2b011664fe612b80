"""Stacks every ready change on the tip, tests the stack once, and bisects when it fails."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Literal, Protocol

from core.tasks import together
from core.verdict import Hold, Verdict
from supervisor.engine.landing.candidates import (
    Candidate,
    Conflicted,
    Held,
    Landed,
    Layer,
    QueueOutcome,
    Refused,
)
from supervisor.engine.landing.holds import bind
from supervisor.git.store import Store
from supervisor.journal.writer import Journal


class Tester(Protocol):
    async def test(self, stack: list[Layer]) -> Verdict: ...


class MergeQueue:
    def __init__(self, journal: Journal, store: Store, tester: Tester, at_once: Callable[[], int]) -> None:
        """`at_once` is how many tests can run side by side, which changes with a cluster's size."""
        self._journal, self._store, self._tester, self._at_once = journal, store, tester, at_once
        self._waiting: dict[Candidate, asyncio.Future[QueueOutcome]] = {}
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
        """Lands or hands back at least one of the changes that wait."""
        stack = self._stack()
        if stack:
            await self._settle(stack)

    async def close(self) -> None:
        if self._worker:
            self._worker.cancel()
            await asyncio.wait([self._worker])
        self._waiting.clear()

    async def _work(self) -> None:
        try:
            while self._waiting:
                await self.step()
        except Exception as error:
            while self._waiting:
                _, outcome = self._waiting.popitem()
                if not outcome.done():
                    outcome.set_exception(error)

    def _stack(self) -> list[Layer]:
        """What clashes only with a change that has not landed yet stays for the next round."""
        store, tip = self._store, self._journal.run.tip
        stack: list[Layer] = []
        for candidate in sorted(self._waiting, key=lambda candidate: candidate.subtask.position):
            below = stack[-1].tree if stack else store.tree_of(tip)
            merged = store.merge(store.tree_of(candidate.work.base), below, candidate.work.tree)
            if not merged.conflicts and merged.tree != below:
                stack.append(Layer(candidate, merged.tree))
            elif not stack and merged.conflicts:
                self._answer(candidate, Conflicted(tip, merged.tree, merged.describe()))
            elif not stack:
                self._journal.append(replace(candidate.finished, changed=[]))
                self._answer(candidate, Landed(None))
        return stack

    async def _settle(self, stack: list[Layer]) -> None:
        """Land the longest part of the stack that was seen to pass, and deal with the change above it."""
        verdicts = {len(stack): await self._tester.test(stack)}

        def is_clean(size: int) -> bool:
            return verdicts[size].passed and not self._new_holds(stack[size - 1], verdicts[size])

        if is_clean(len(stack)):
            self._land(stack, verdicts[len(stack)])
            return
        good, bad = 0, len(stack)
        while bad - good > 1:
            parts = min(self._at_once() + 1, bad - good)
            sizes = sorted({good + (bad - good) * part // parts for part in range(1, parts)})
            verdicts |= zip(
                sizes, await together(self._tester.test(stack[:size]) for size in sizes), strict=True
            )
            bad = next((size for size in sizes if not is_clean(size)), bad)
            good = max([good, *(size for size in sizes if size < bad)])
        if good:
            self._land(stack[:good], verdicts[good])
        self._hand_back_or_hold(stack[good], verdicts[bad])

    def _hand_back_or_hold(self, culprit: Layer, verdict: Verdict) -> None:
        work, tip = culprit.candidate.work, self._journal.run.tip
        findings = [hold.finding for hold in self._new_holds(culprit, verdict)]
        if not verdict.passed:
            self._answer(culprit.candidate, Refused(tip, culprit.tree, verdict))
        elif work.can_be_asked and any(finding.key not in work.warned_of for finding in findings):
            self._answer(culprit.candidate, Held(tip, culprit.tree, findings))
        else:
            self._land([culprit], verdict)

    def _holds(self, top: Layer, verdict: Verdict) -> list[Hold]:
        return bind(self._journal.state, self._store, top.tree, verdict.holds, top.candidate.subtask.id)

    def _new_holds(self, top: Layer, verdict: Verdict) -> list[Hold]:
        """Those that nobody has accepted, and that do not already keep the tip off the branch."""
        run = self._journal.run
        accepted, standing = run.accepted_digests, {hold.finding.key for hold in run.open_holds}
        return [
            h for h in self._holds(top, verdict) if h.digest not in accepted and h.finding.key not in standing
        ]

    def _land(self, layers: list[Layer], verdict: Verdict) -> None:
        run, holds = self._journal.run, self._holds(layers[-1], verdict)
        status: Literal["held", "landed"] = "held" if self._new_holds(layers[-1], verdict) else "landed"
        commit, events = run.tip, []
        for layer in layers:
            commit = self._store.commit(layer.tree, commit, layer.candidate.message, run.author)
            events.append(replace(layer.candidate.finished, status=status, commit=commit, holds=holds))
        # One transaction, so the tip is never a commit from the middle of the stack, which was not tested.
        self._journal.append(*events)
        for layer, event in zip(layers, events, strict=True):
            self._answer(layer.candidate, Landed(event.commit))

    def _answer(self, candidate: Candidate, outcome: QueueOutcome) -> None:
        waiting = self._waiting.pop(candidate)
        if not waiting.done():
            waiting.set_result(outcome)
