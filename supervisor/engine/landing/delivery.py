"""Putting what is safe to have on the result branch."""

import textwrap
from pathlib import Path

from core.codec import decode
from core.plan import Subtask
from supervisor.git.branch import branch_name, free_branch, move_branch
from supervisor.git.store import Store
from supervisor.journal.events import Delivered, Delivering
from supervisor.journal.writer import Journal
from supervisor.plans.outline import headline


def deliver(journal: Journal, *, done: bool) -> None:
    run = journal.run
    store, root = Store(journal.home.store(run.repo)), Path(run.repo)
    commit = _deliverable(journal, store, done)
    if not commit or (commit == run.delivered and not run.delivering):
        return
    branch, previous = free_branch(
        root, branch_name(run.goal, run.id), run.branch, (run.delivered, run.delivering)
    )
    journal.append(Delivering(branch, commit))
    move_branch(root, store.path, branch, commit, previous, run.head)
    journal.append(Delivered(commit))


def _deliverable(journal: Journal, store: Store, done: bool) -> str | None:
    run = journal.run
    if run.terms is None or run.revision:
        return None
    if run.terms.get("gate") == "end":
        return _squashed(journal, store) if done else None
    if done:
        return run.tip
    held = {subtask.commit for subtask in journal.state.having("held")}
    commits = store.commits_between(run.base, run.tip)
    safe = commits[: next((index for index, commit in enumerate(commits) if commit in held), None)]
    return safe[-1] if safe else None


def _squashed(journal: Journal, store: Store) -> str:
    run = journal.run
    subject = headline(Subtask(id="all", instruction=run.goal))
    goal = [] if subject == run.goal.rstrip(".。") else [textwrap.fill(run.goal, 72, break_long_words=False)]
    planned = (s for s in journal.state.having("landed", "expanded") if not s.parent)
    parts = "\n".join(f"- {headline(decode(Subtask, subtask.spec))}" for subtask in planned)
    message = "\n\n".join([subject, *goal, parts, f"Oxherd-Run: {run.id}\n"])
    # Dated as the tip, so that making it again after a crash gives the same commit.
    return store.commit(store.tree_of(run.tip), run.base, message, run.author, dated_as=run.tip)
