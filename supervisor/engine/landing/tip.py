"""The run's newest commit: stacking changes on it, and moving it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from core.verdict import Hold
from supervisor.engine.landing.candidates import Candidate, Layer, Tested
from supervisor.engine.landing.holds import bind
from supervisor.git.store import Merged, Store
from supervisor.journal.writer import Journal


@dataclass(frozen=True)
class Tip:
    journal: Journal
    store: Store

    @property
    def commit(self) -> str:
        return self.journal.run.tip

    def tree_with(self, stack: Sequence[Layer]) -> str:
        return stack[-1].tree if stack else self.store.tree_of(self.commit)

    def merge(self, candidate: Candidate, stack: Sequence[Layer]) -> Merged:
        return self.store.merge(
            self.store.tree_of(candidate.work.base), self.tree_with(stack), candidate.work.tree
        )

    def stack(self, candidates: Sequence[Candidate]) -> list[Layer]:
        """Of those that merge cleanly."""
        stack: list[Layer] = []
        for candidate in candidates:
            merged = self.merge(candidate, stack)
            if not merged.conflicts and merged.tree != self.tree_with(stack):
                stack.append(Layer(candidate, merged.tree))
        return stack

    def is_clean(self, top: Layer, tested: Tested) -> bool:
        return tested.verdict.passed and not self.new_holds(top, tested)

    def new_holds(self, top: Layer, tested: Tested) -> list[Hold]:
        """Those that nobody has accepted, and that do not already keep the tip off the branch."""
        run = self.journal.run
        accepted, standing = run.accepted_digests, {hold.finding.key for hold in run.open_holds}
        return [
            h for h in self._holds(top, tested) if h.digest not in accepted and h.finding.key not in standing
        ]

    def land(self, layers: Sequence[Layer], tested: Tested) -> list[str]:
        """Gives each layer's commit."""
        run, holds = self.journal.run, self._holds(layers[-1], tested)
        status: Literal["held", "landed"] = "held" if self.new_holds(layers[-1], tested) else "landed"
        commits, events = [run.tip], []
        for layer in layers:
            commits.append(self.store.commit(layer.tree, commits[-1], layer.candidate.message, run.author))
            finished = layer.candidate.finished
            events.append(
                replace(finished, status=status, commit=commits[-1], holds=holds, partly_tested=tested.partly)
            )
        # One transaction, so the tip is never a commit from the middle of the stack, which was not tested.
        self.journal.append(*events)
        return commits[1:]

    def _holds(self, top: Layer, tested: Tested) -> list[Hold]:
        run = self.journal.run
        holds = bind(self.journal.state, self.store, top.tree, tested.verdict.holds, top.candidate.subtask.id)
        if not tested.partly:
            return holds
        # Part of the suite cannot show that a hold has gone.
        found = {hold.finding.key for hold in (*holds, *run.gate_holds)}
        return holds + [hold for hold in run.holds if hold.finding.key not in found]
