"""What each coder is told: its own subtask in full, and as little of the rest as helps."""

import itertools

import regex

from agents.codemap.sites import site_patterns
from agents.codemap.words import identifiers
from agents.coder.brief import Carried, CoderBrief
from agents.runtime.tools.clipping import head_and_tail
from core.globs import Globs
from core.plan import Subtask, describe
from core.search import files_matching
from core.shell import with_files
from supervisor.engine.landing.mending import landed_work
from supervisor.git.store import Store
from supervisor.journal.events import Examined
from supervisor.journal.state import FINISHED, SubtaskState
from supervisor.journal.writer import Journal
from supervisor.plans.outline import headline

NEIGHBOURS = 2  # on each side
MOST_FACTS = 12
MOST_LEADS = 30
MOST_EARLIER_CHECKS = 8
EXAMPLE_CHARS = 1_500
FAILURE_CHARS = 3_000
REFACTOR_CHARS = 16_000
CHECK_CHARS = 400


class Briefs:
    def __init__(self, journal: Journal, store: Store, denied: Globs, conventions: str) -> None:
        self._journal, self._store, self._denied, self._conventions = journal, store, denied, conventions
        self._planned: list[SubtaskState] = []
        self._index: dict[str, int] = {}
        self._examples: dict[str, str] = {}  # by commit, since a fan-out's batches share one

    def follow_plan(self) -> None:
        """Takes in the plan as it stands, to know each subtask's neighbours."""
        self._planned = [s for s in self._journal.state.ordered() if not s.parent and s.status != "dropped"]
        self._index = {subtask.id: index for index, subtask in enumerate(self._planned)}

    def of(self, subtask: SubtaskState) -> CoderBrief:
        run, spec = self._journal.run, subtask.spec
        tree, terms = self._store.tree_of(subtask.base), run.agreed
        siblings = self._first_batches(subtask.parent)
        checks = [
            *spec.verify,
            *self._earlier_checks(subtask),
            *(terms.verify if terms.gate == "each" else []),
        ]
        each = self._journal.state.subtasks[subtask.parent].spec.each if subtask.parent else None
        sites = site_patterns(spec, each)
        leads = self._leads(subtask)
        return CoderBrief(
            id=subtask.id,
            goal=run.goal,
            instruction=spec.instruction,
            base=subtask.base,
            tree=tree,
            files=spec.files,
            checks=[_opening(check) for check in dict.fromkeys(map(describe, checks))],
            focus=list(dict.fromkeys([*sites, *leads, *_names_in(spec.instruction)])),
            sites=sites,
            leads=leads,
            conventions=self._conventions,
            test_changes=[f"{change.tests}: {change.reason}" for change in terms.test_changes],
            neighbours=self._neighbours(subtask),
            facts=self._facts(subtask, siblings),
            example=self._example(siblings),
            refactor=self._refactor(subtask, tree),
            hint=subtask.restart.hint,
            last_failure=head_and_tail(subtask.failures[-1], FAILURE_CHARS) if subtask.failures else "",
            codemod=self._codemod(spec, tree),
            codemod_approved=subtask.approved,
            carried=self._carried(subtask),
        )

    def _leads(self, subtask: SubtaskState) -> list[str]:
        """After an upgrade, what behaves differently is often code that nobody edited."""
        if subtask.mends != "regressions":
            return []
        examined = self._journal.reader.latest(self._journal.run.id, Examined)
        regressions = examined.examination.regressions if examined else []
        return _names_in(" ".join(f"{one.label} {one.reason}" for one in regressions))[:MOST_LEADS]

    def _refactor(self, subtask: SubtaskState, tree: str) -> str:
        """To put the old behaviour back, a coder has to see the old code."""
        if subtask.mends != "regressions":
            return ""
        store, own = self._store, Globs(subtask.spec.files)
        base = store.tree_of(self._journal.run.base)
        changes = store.changes(base, tree)
        # Code that was moved here has its old version in a file that is gone.
        edits = {
            file.path: file.new
            for file in changes
            if (file.path in own or not file.new) and file.path not in self._denied
        }
        return head_and_tail(store.patch(base, store.edit(base, edits)).rstrip(), REFACTOR_CHARS)

    def _earlier_checks(self, subtask: SubtaskState) -> list[str]:
        """Those that a mend must keep passing, and that mean the same in its brief."""
        if not subtask.mends:
            return []
        checks = [check for work in landed_work(self._journal.state) for check in work.spec.verify]
        commands = dict.fromkeys(
            check for check in checks if isinstance(check, str) and "{files}" not in check
        )
        return list(commands)[:MOST_EARLIER_CHECKS]

    def _neighbours(self, subtask: SubtaskState) -> list[str]:
        at = self._index.get(subtask.parent or subtask.id, 0)
        near = self._planned[max(0, at - NEIGHBOURS) : at] + self._planned[at + 1 : at + 1 + NEIGHBOURS]
        return [
            f"{other.id}{' (landed)' if other.status in FINISHED else ''}: {headline(other.spec)}"
            for other in near
        ]

    def _first_batches(self, parent: str) -> list[SubtaskState]:
        """Those of a fan-out's first few batches that have landed."""
        found = (self._journal.state.subtasks.get(f"{parent}-{number}") for number in range(1, 9))
        return [batch for batch in found if batch and batch.parent == parent and batch.commit]

    def _facts(self, subtask: SubtaskState, siblings: list[SubtaskState]) -> list[str]:
        subtasks = self._journal.state.subtasks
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
        if commit not in self._examples:
            self._examples[commit] = self._changed_lines(commit)
        return self._examples[commit]

    def _changed_lines(self, commit: str) -> str:
        patch = self._store.patch(self._store.parent_of(commit), commit)
        changed = [
            line for line in patch.split("\n") if line.startswith(("+", "-")) and not line.startswith("--- ")
        ]
        return "\n".join([*changed, ""])[:EXAMPLE_CHARS].rpartition("\n")[0]

    def _codemod(self, spec: Subtask, tree: str) -> str:
        if not spec.run or "{files}" not in spec.run:
            return spec.run or ""
        files = files_matching(self._store, tree, spec.files, self._denied)
        return with_files(spec.run, list(files) if spec.files else ["."])

    def _carried(self, subtask: SubtaskState) -> Carried | None:
        if not subtask.restart.replay:
            return None
        merged = self._store.replay(subtask.restart.replay, subtask.base)
        return Carried(subtask.restart.replay, merged.tree, merged.describe(), subtask.summary, subtask.facts)


def _opening(check: str) -> str:
    """A long script is run for the coder, and what it prints says more than its text."""
    if len(check) <= CHECK_CHARS:
        return check
    first_line = check.partition("\n")[0]
    return f"{first_line[:CHECK_CHARS]} …"


def _names_in(text: str) -> list[str]:
    return [rf"(?<!\w){regex.escape(word)}(?!\w)" for word in identifiers(text)]
