"""Runs of the whole suite on what may be the result. The last landing makes one that the final gate can use."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from agents.verifier.account.build import build_account
from agents.verifier.brief import CheckBrief
from agents.verifier.coverage.tracing import tracing, with_ran
from agents.verifier.verifier import Judgement
from core.account import Account
from core.tasks import in_background
from supervisor.engine.verification import Verification
from supervisor.git.store import Store
from supervisor.journal.writer import Journal

# Shards cannot see a fault that takes two tests in one process, so they are used only where they save much.
_FEWEST_SHARDS = 3


class WholeRuns:
    def __init__(
        self, journal: Journal, store: Store, verification: Verification, at_once: Callable[[], int]
    ) -> None:
        self._journal, self._store, self._verification, self._at_once = journal, store, verification, at_once
        self._account: tuple[str, Account] = ("", Account())
        self._accounting = asyncio.Lock()  # the suite and the examiner ask for the same one together
        self._run_early = ""  # the tree that was tested beside the baseline

    async def account(self, tree: str) -> Account:
        async with self._accounting:
            if self._account[0] != tree:
                base = self._store.tree_of(self._journal.run.base)
                self._account = (tree, await asyncio.to_thread(build_account, self._store, base, tree))
            return self._account[1]

    async def as_whole_run(self, brief: CheckBrief) -> CheckBrief:
        """The same brief, noting which changed lines run, and in shards if there is room for them."""
        traced = await asyncio.to_thread(tracing, self._store, brief.tree, await self.account(brief.tree))
        has_room = self._at_once() >= _FEWEST_SHARDS and brief.tree != self._run_early
        return replace(brief, selection=None, tracing=traced, shards=self._at_once() if has_room else 1)

    async def run_beside_the_baseline(self, brief: CheckBrief) -> None:
        """Returns once the baseline is taken. Judging the run then finds it in the verifier's cache."""
        baselines, verifier = self._verification.baselines, self._verification.verifier
        self._run_early = brief.tree
        early = verifier.run_ahead(await self.as_whole_run(brief), baselines.most_seconds)
        async with in_background(early) as running:
            baseline = await baselines.of(self._journal.run.agreed)
            await asyncio.wait([asyncio.ensure_future(running)], timeout=verifier.patience(baseline))

    async def account_with_ran(self, tree: str, judgement: Judgement) -> Account:
        verify = self._journal.run.agreed.verify
        traces = {
            script: one.run.traces for script, one in judgement.runs.items() if one.tally.command in verify
        }
        return await asyncio.to_thread(with_ran, self._store, tree, await self.account(tree), traces)
