"""A run's changes as a patch, and in the person's working tree."""

from dataclasses import dataclass
from pathlib import Path

from core.account import Account
from core.errors import UsageError
from core.examination import Difference, Examination
from core.steps import ToolRan
from supervisor.git.branch import patch_between, patches_of
from supervisor.journal.events import Delivered
from supervisor.journal.reader import Reader
from supervisor.journal.state import Run, TaskState
from supervisor.views.evidence import final_examination, final_judgement
from supervisor.views.review.grouping import Section, grouped
from supervisor.views.review.patch import FileDiff
from supervisor.views.status import named_subtask


@dataclass(frozen=True)
class Extent:
    """The commits that a run's patch lies between. They leave out its snapshot, and any run that it follows."""

    store: Path
    start: str
    end: str
    withholds: bool = False  # more has landed after `end`, which no person has accepted
    held: str = ""  # what a reader must know about such changes

    def patch(self, *, binary: bool = False) -> bytes:
        return patch_between(self.store, self.start, self.end, binary=binary)


def extent(reader: Reader, run: Run, *, for_decision: bool = False) -> Extent:
    """What the branch has or will have. `for_decision` adds the held changes that a person is being asked about."""
    store = reader.home.store(run.repo)
    if not run.open_holds or run.options.check_only:
        return Extent(store, run.base, run.tip)
    is_asking = any(ask.kind == "hold" for ask in run.asks)
    if is_asking and for_decision:
        held = "This includes held changes, which are not on the branch until you approve them."
        return Extent(store, run.base, run.tip, held=held)
    why = "wait for a person's approval" if is_asking else "nobody accepted"
    held = f"Held changes that {why}, and what landed after them, are not on the branch or in the patch."
    return Extent(store, run.base, run.delivered or run.base, withholds=True, held=held)


def diff(reader: Reader, run_id: str, name: str | None = None, *, binary: bool = False) -> bytes:
    if name is None:
        return extent(reader, reader.run(run_id)).patch(binary=binary)
    return subtask_patch(reader, reader.state(run_id), name, binary=binary)


def subtask_patch(reader: Reader, state: TaskState, name: str, *, binary: bool = False) -> bytes:
    """For a subtask that has not landed, its files so far."""
    store, subtask = reader.home.store(state.run.repo), named_subtask(state, name)
    commits = [each.commit for each in (subtask, *state.batches(subtask.id)) if each.commit]
    if commits:
        return patches_of(store, commits, binary=binary)
    if subtask.status == "unchanged":
        return b""
    base = tree = subtask.base
    for entry in reader.entries_of(state.run.id, subtask.id, subtask.started_at, role="coder"):
        if isinstance(entry.event, ToolRan):
            base, tree = entry.event.base or base, entry.event.tree or tree
    return patch_between(store, base, tree, binary=binary) if base else b""


def in_groups(
    reader: Reader, run: Run, files: list[FileDiff], *, is_whole: bool
) -> tuple[list[Section], list[Difference]]:
    """The final gate's findings order the groups only where `files` are the whole of what it judged."""
    judged = final_judgement(reader, run) if is_whole else None
    account = judged.account if judged and judged.account else Account()
    examination = final_examination(reader, run) if is_whole else Examination()
    return grouped(files, account, examination), examination.differences


def apply(reader: Reader, run_id: str) -> bool:
    """False when the working tree already holds the changes."""
    run = reader.run(run_id)
    if run.status != "done":
        raise UsageError(
            f"Only a verified result is applied, and run {run.id} is {run.status}. See: oxherd status {run.id}"
        )
    if not Path(run.repo).is_dir():
        raise UsageError(f"{run.repo} is gone. Apply the patch where you want it: oxherd diff {run.id}")
    from supervisor.git.applying import apply_steps
    from supervisor.git.store import Store

    store = Store(reader.home.store(run.repo))
    # A follow-up was verified on top of the results that it follows, so they come with it. Their commits say
    # where each began; their records may have been rerun or updated since.
    steps = [(run.base, run.tip)]
    end, start = run.base, store.start_of_run(run.base, run.head)
    while start != end:
        steps.insert(0, (start, end))
        end, start = start, store.start_of_run(start, run.head)
    # Trees are compared, because a signed result starts on a signed copy of the snapshot.
    base = store.tree_of(run.base)
    earlier = dict.fromkeys(
        event.commit for event in reader.every(run.id, Delivered) if event.commit != run.delivered
    )
    replaced = [commit for commit in earlier if store.builds_on(commit, base, run.head)]
    return apply_steps(Path(run.repo), store, steps, replaced)
