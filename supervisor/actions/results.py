"""A run's changes as a patch, and in the person's working tree."""

from pathlib import Path

from agents.contracts.errors import UsageError
from supervisor.git.branch import apply_patch, patch_between
from supervisor.store.reader import Reader
from supervisor.views.status import named_subtask


def diff(reader: Reader, run_id: str, name: str | None = None, *, binary: bool = False) -> bytes:
    """The run's own changes, without its snapshot. For a subtask that has not landed, its files so far."""
    state = reader.state(run_id)
    store = reader.home.store(state.run.repo)
    if name is None:
        return patch_between(store, state.run.base, state.run.tip, binary=binary)
    subtask = named_subtask(state, name)
    if commits := [each.commit for each in (subtask, *state.batches(subtask.id)) if each.commit]:
        return b"".join(patch_between(store, f"{commit}^", commit, binary=binary) for commit in commits)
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
    patch = diff(reader, run.id, binary=True)
    return bool(patch) and apply_patch(Path(run.repo), patch)
