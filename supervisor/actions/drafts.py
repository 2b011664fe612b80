"""Putting a held result on a branch whose name says that it is one."""

from dataclasses import dataclass
from pathlib import Path

from core.errors import UsageError
from supervisor.git.branch import branch_name, new_branch
from supervisor.git.forge import forge_of
from supervisor.git.signing import signed
from supervisor.git.store import Store
from supervisor.journal.reader import Reader
from supervisor.journal.state import ACTIVE


@dataclass(frozen=True)
class Draft:
    branch: str
    holds: list[str]
    notes: list[str]
    push: str


def write_draft(reader: Reader, run_id: str) -> Draft:
    """The run, its questions and its own branch stay as they are."""
    run = reader.run(run_id)
    if run.options.check_only:
        raise UsageError(f"Run {run.id} only checked a change that you already have.")
    if run.status in ACTIVE:
        raise UsageError(f"Run {run.id} is still at work. Ask for a draft once it has stopped.")
    if not run.open_holds:
        raise UsageError(f"Run {run.id} has no held change. See: oxherd status {run.id}")
    root, store = Path(run.repo), Store(reader.home.store(run.repo))
    holds = [hold.finding.text for hold in run.open_holds]
    # So that the history says it too, wherever the branch is merged or renamed.
    listed = "\n".join(f"- {text}" for text in holds)
    message = f"Draft: this has held changes that nobody accepted\n\n{listed}\n\nOxherd-Run: {run.id}\n"
    marked = store.commit(store.tree_of(run.tip), run.tip, message, run.author, dated_as=run.tip)
    result = signed(root, store, run.head, marked)
    wanted = branch_name(run.goal, run.id).replace("/", "/draft-held-")
    branch, remark = new_branch(root, store.path, wanted, result.tip, run.head)
    notes = [note for note in (result.failure, remark) if note]
    return Draft(branch, holds, notes, forge_of(root, run.head).push(branch))
