"""What each coder is told: its own subtask in full, and as little of the rest as helps."""

import itertools

import regex

from agents.codemap.words import identifiers
from agents.coder.brief import Carried, CoderBrief
from agents.runtime.tools.clipping import head_and_tail
from core.codec import decode
from core.plan import Absent, Subtask, describe
from core.search import files_matching
from core.shell import with_files
from supervisor.engine.context import Context
from supervisor.journal.state import FINISHED, SubtaskState
from supervisor.plans.outline import headline

NEIGHBOURS = 2  # on each side
MOST_FACTS = 12
EXAMPLE_CHARS = 1_500
FAILURE_CHARS = 3_000


class Briefs:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._planned = [s for s in ctx.state.ordered() if not s.parent and s.status != "dropped"]
        self._index = {subtask.id: index for index, subtask in enumerate(self._planned)}

    def of(self, subtask: SubtaskState) -> CoderBrief:
        ctx, spec = self._ctx, decode(Subtask, subtask.spec)
        tree, terms = ctx.store.tree_of(subtask.base), ctx.terms
        siblings = self._first_batches(subtask.parent)
        checks = [*spec.verify, *(terms.verify if terms.gate == "each" else [])]
        return CoderBrief(
            id=subtask.id,
            goal=ctx.run.goal,
            instruction=spec.instruction,
            base=subtask.base,
            tree=tree,
            files=spec.files,
            checks=list(dict.fromkeys(map(describe, checks))),
            focus=self._focus(subtask, spec),
            conventions=ctx.conventions,
            test_changes=[f"{change.tests}: {change.reason}" for change in terms.test_changes],
            neighbours=self._neighbours(subtask),
            facts=self._facts(subtask, siblings),
            example=self._example(siblings),
            hint=subtask.hint,
            last_failure=head_and_tail(subtask.failures[-1], FAILURE_CHARS) if subtask.failures else "",
            codemod=self._codemod(spec, tree),
            codemod_approved=subtask.vetted,
            carried=self._carried(subtask),
        )

    def _focus(self, subtask: SubtaskState, spec: Subtask) -> list[str]:
        patterns = [check.absent for check in spec.verify if isinstance(check, Absent)]
        if subtask.parent and (
            contains := self._ctx.state.subtasks[subtask.parent].spec["each"].get("contains")
        ):
            patterns.append(contains)
        return list(
            dict.fromkeys(
                [*patterns, *(rf"(?<!\w){regex.escape(w)}(?!\w)" for w in identifiers(spec.instruction))]
            )
        )

    def _neighbours(self, subtask: SubtaskState) -> list[str]:
        at = self._index.get(subtask.parent or subtask.id, 0)
        near = self._planned[max(0, at - NEIGHBOURS) : at] + self._planned[at + 1 : at + 1 + NEIGHBOURS]
        return [
            f"{other.id}{' (landed)' if other.status in FINISHED else ''}: {headline(decode(Subtask, other.spec))}"
            for other in near
        ]

    def _first_batches(self, parent: str) -> list[SubtaskState]:
        """Those of a fan-out's first few batches that have landed."""
        found = (self._ctx.state.subtasks.get(f"{parent}-{number}") for number in range(1, 9))
        return [batch for batch in found if batch and batch.parent == parent and batch.commit]

    def _facts(self, subtask: SubtaskState, siblings: list[SubtaskState]) -> list[str]:
        subtasks = self._ctx.state.subtasks
        nearest = list(subtask.after)
        for name in itertools.islice(nearest, 2 * MOST_FACTS):
            nearest += [first for first in subtasks[name].after if first not in nearest]
        sources = [
            source
            for name in nearest[: 2 * MOST_FACTS]
            for source in (subtasks[name], *self._first_batches(name))
        ]
        facts = {fact[:400]: source.id for source in (*siblings, *sources) for fact in source.facts}
        return [f"{fact} ({source})" for fact, source in facts.items()][:MOST_FACTS]

    def _example(self, siblings: list[SubtaskState]) -> str:
        commit = next((batch.commit for batch in siblings), None)
        if not commit:
            return ""
        patch = self._ctx.store.patch(self._ctx.store.parent_of(commit), commit)
        changed = [
            line for line in patch.split("\n") if line.startswith(("+", "-")) and not line.startswith("--- ")
        ]
        return "\n".join([*changed, ""])[:EXAMPLE_CHARS].rpartition("\n")[0]

    def _codemod(self, spec: Subtask, tree: str) -> str:
        if not spec.run or "{files}" not in spec.run:
            return spec.run or ""
        files = files_matching(self._ctx.store, tree, spec.files, self._ctx.project.denied)
        return with_files(spec.run, list(files) if spec.files else ["."])

    def _carried(self, subtask: SubtaskState) -> Carried | None:
        if not subtask.carry:
            return None
        merged = self._ctx.store.replay(subtask.carry, subtask.base)
        return Carried(subtask.carry, merged.tree, merged.describe(), subtask.summary, subtask.facts)
