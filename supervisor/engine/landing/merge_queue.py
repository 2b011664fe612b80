"""Stacks every ready change on the tip, tests the stack once, and bisects when it fails."""

import asyncio
from dataclasses import dataclass, replace

from agents.verifier.brief import CheckBrief
from core.tasks import together
from core.verdict import Finding, Verdict
from supervisor.engine.context import Context
from supervisor.journal.events import Finished
from supervisor.journal.state import SubtaskState


@dataclass(frozen=True, eq=False)
class Candidate:
    subtask: SubtaskState
    base: str  # tree
    tree: str
    message: str
    finished: Finished
    cautioned: frozenset[str] | None  # holds that its coder was told of; None when there is no coder to tell
    own_checks: CheckBrief


@dataclass(frozen=True)
class Landed:
    commit: str | None


@dataclass(frozen=True)
class _HandedBack:
    tip: str
    tree: str  # the change, moved onto that tip


@dataclass(frozen=True)
class Conflicted(_HandedBack):
    text: str


@dataclass(frozen=True)
class Refused(_HandedBack):
    verdict: Verdict


@dataclass(frozen=True)
class Held(_HandedBack):
    holds: list[Finding]


Outcome = Landed | Conflicted | Refused | Held


@dataclass(frozen=True)
class _Layer:
    candidate: Candidate
    tree: str  # the tip with this change and all below it


class MergeQueue:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._waiting: dict[Candidate, asyncio.Future[Outcome]] = {}
        self._worker: asyncio.Task[None] | None = None

    async def submit(self, candidate: Candidate) -> Outcome:
        outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._waiting[candidate] = outcome
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await outcome

    async def close(self) -> None:
        if self._worker:
            self._worker.cancel()
            await asyncio.wait([self._worker])

    async def _work(self) -> None:
        try:
            while self._waiting:
                if stack := self._stack():
                    await self._settle(stack)
        except Exception as error:
            while self._waiting:
                if not (outcome := self._waiting.popitem()[1]).done():
                    outcome.set_exception(error)

    def _stack(self) -> list[_Layer]:
        """What clashes only with a change that has not landed yet stays for the next round."""
        ctx = self._ctx
        stack: list[_Layer] = []
        for candidate in list(self._waiting):
            below = stack[-1].tree if stack else ctx.tip_tree
            merged = ctx.store.merge(candidate.base, below, candidate.tree)
            if not merged.conflicts and merged.tree != below:
                stack.append(_Layer(candidate, merged.tree))
            elif not stack and merged.conflicts:
                self._answer(candidate, Conflicted(ctx.run.tip, merged.tree, merged.describe()))
            elif not stack:
                ctx.journal.append(replace(candidate.finished, changed=[]))
                self._answer(candidate, Landed(None))
        return stack

    async def _settle(self, stack: list[_Layer]) -> None:
        """Land the longest part of the stack that was seen to pass, and deal with the change above it."""
        ctx = self._ctx
        verdicts = {len(stack): await self._test(stack)}
        good, bad = (len(stack), len(stack) + 1) if self._is_clean(verdicts[len(stack)]) else (0, len(stack))
        while bad - good > 1:
            parts = min(ctx.sandbox.capacity + 1, bad - good)
            sizes = sorted({good + (bad - good) * part // parts for part in range(1, parts)})
            verdicts |= zip(sizes, await together(self._test(stack[:size]) for size in sizes), strict=True)
            bad = next((size for size in sizes if not self._is_clean(verdicts[size])), bad)
            good = max([good, *(size for size in sizes if size < bad)])
        if good:
            self._land(stack[:good], verdicts[good])
        if good == len(stack):
            return
        culprit, verdict = stack[good], verdicts[bad]
        cautioned = culprit.candidate.cautioned
        holds = [hold for hold in verdict.holds if hold.key not in ctx.run.holds]
        if not verdict.passed:
            self._answer(culprit.candidate, Refused(ctx.run.tip, culprit.tree, verdict))
        elif cautioned is not None and any(hold.key not in cautioned for hold in holds):
            self._answer(culprit.candidate, Held(ctx.run.tip, culprit.tree, holds))
        else:
            self._land([culprit], verdict, held=True)

    def _is_clean(self, verdict: Verdict) -> bool:
        return verdict.passed and all(hold.key in self._ctx.run.holds for hold in verdict.holds)

    async def _test(self, stack: list[_Layer]) -> Verdict:
        ctx, terms, tree = self._ctx, self._ctx.terms, stack[-1].tree
        subtasks = [layer.candidate.subtask for layer in stack]
        if terms.gate == "each":
            whole = CheckBrief("landing", tree, ctx.tip_tree, terms.verify, test_changes=terms.test_changes)
        else:
            whole = CheckBrief("draft", tree, ctx.tip_tree, [])
        verdict = await ctx.verify(whole, "merge", subtasks)
        if whole.checks or not verdict.passed:
            return verdict
        # With no suite to run here, each change's own checks guard the stack.
        moved = [layer.candidate for layer in stack if layer.candidate.tree != tree]
        own = await together(
            ctx.verify(replace(c.own_checks, tree=tree, since=tree), "merge", [c.subtask]) for c in moved
        )
        return next((one for one in own if not one.passed), verdict)

    def _land(self, layers: list[_Layer], verdict: Verdict, *, held: bool = False) -> None:
        ctx, holds = self._ctx, [hold.key for hold in verdict.holds]
        commit, events = ctx.run.tip, []
        for layer in layers:
            commit = ctx.store.commit(layer.tree, commit, layer.candidate.message, ctx.run.author)
            events.append(
                replace(
                    layer.candidate.finished, status="held" if held else "landed", commit=commit, holds=holds
                )
            )
        # One transaction, so the tip is never a commit from the middle of the stack, which was not tested.
        ctx.journal.append(*events)
        for layer, event in zip(layers, events, strict=True):
            self._answer(layer.candidate, Landed(event.commit))

    def _answer(self, candidate: Candidate, outcome: Outcome) -> None:
        if not (waiting := self._waiting.pop(candidate)).done():
            waiting.set_result(outcome)
