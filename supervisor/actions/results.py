"""A run's changes as a patch, and in the person's working tree."""

from pathlib import Path

from core.errors import UsageError
from supervisor.git.branch import patch_between, patches_of
from supervisor.journal.events import Delivered
from supervisor.journal.reader import Reader
from supervisor.views.status import named_subtask


def diff(reader: Reader, run_id: str, name: str | None = None, *, binary: bool = False) -> bytes:
    """The run's own changes, without its snapshot. For a subtask that has not landed, its files so far."""
    state = reader.state(run_id)
    store = reader.home.store(state.run.repo)
    if name is None:
        return patch_between(store, state.run.base, state.run.tip, binary=binary)
    subtask = named_subtask(state, name)
    commits = [each.commit for each in (subtask, *state.batches(subtask.id)) if each.commit]
    if commits:
        return patches_of(store, commits, binary=binary)
    base = tree = subtask.base
    for entry in reader.entries_of(run_id, subtask.id, subtask.started_at, role="coder"):
        base, tree = getattr(entry.event, "base", "") or base, getattr(entry.event, "tree", "") or tree
    return patch_between(store, base, tree, binary=binary) if base and subtask.status != "unchanged" else b""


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
