"""A run's changes as a patch, and in the person's working tree."""

from pathlib import Path

from core.errors import UsageError
from supervisor.git.branch import patch_between, patches_of
from supervisor.journal.reader import Reader
from supervisor.views.status import named_subtask


def diff(reader: Reader, run_id: str, name: str | None = None, *, binary: bool = False) -> bytes:
    """The run's own changes, without its snapshot. For a subtask that has not landed, its files so far."""
    state = reader.state(run_id)
    store = reader.home.store(state.run.repo)
    if name is None:
        return patch_between(store, state.run.base, state.run.tip, binary=binary)
    subtask = named_subtask(state, name)
    if commits := [each.commit for each in (subtask, *state.batches(subtask.id)) if each.commit]:
        return patches_of(store, commits, binary=binary)
    base = tree = subtask.base
    for entry in reader.entries_of(run_id, subtask.id, subtask.since, role="coder"):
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

    # A follow-up was verified on top of the results that it follows, so they come with it.
    steps = [(run.base, run.tip)]
    while (name := run.options.get("follows")) and run.base != run.head:
        start, run = run.base, reader.run(name)
        steps.insert(0, (run.base, start))
    return apply_steps(Path(run.repo), Store(reader.home.store(run.repo)), steps)
