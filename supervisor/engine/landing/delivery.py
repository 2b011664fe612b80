"""Putting what is safe to have on the result branch."""

import textwrap
from pathlib import Path

from core.plan import Subtask
from supervisor.git.branch import branch_name, free_branch, move_branch
from supervisor.git.signing import signed
from supervisor.git.store import Store
from supervisor.journal.events import Delivered, Delivering
from supervisor.journal.state import TaskState
from supervisor.journal.writer import Journal
from supervisor.plans.outline import headline


def deliver(journal: Journal, *, done: bool) -> None:
    run = journal.run
    store, root = Store(journal.home.store(run.repo)), Path(run.repo)
    commit = _deliverable(journal.state, store, done)
    if not commit:
        return
    result = signed(root, store, run.head, commit)
    if result.tip == run.delivered and not run.delivering:
        return
    branch, previous = free_branch(
        root, branch_name(run.goal, run.id), run.branch, (run.delivered, run.delivering)
    )
    journal.append(Delivering(branch, result.tip))
    remark = move_branch(root, store.path, branch, result.tip, previous, run.head)
    remarks = [text for text in (remark, result.failure) if text]
    journal.append(Delivered(result.tip, result.copies, remarks))


def _deliverable(state: TaskState, store: Store, done: bool) -> str | None:
    run = state.run
    if run.terms is None or run.revision or run.options.check_only:
        return None
    if run.terms.gate == "end":
        return _squashed(state, store) if done else None
    commit = _without_held_commits(state, store)
    # A branch that was written earlier may have to go back, when the final gate holds what is on it.
    return commit if done or run.delivered or commit != run.base else None


def _without_held_commits(state: TaskState, store: Store) -> str:
    """A commit with a hold that nobody accepted is left out, or joined to the later one that puts it right."""
    run, accepted = state.run, state.run.accepted_digests
    newest, messages = run.base, []
    for subtask in state.committed():
        assert subtask.commit is not None
        messages.append(store.message_of(subtask.commit))
        if not accepted.issuperset(subtask.holds):
            continue
        if store.parent_of(subtask.commit) == newest:
            newest = subtask.commit
        elif store.tree_of(subtask.commit) != store.tree_of(newest):
            tree = store.tree_of(subtask.commit)
            newest = store.commit(tree, newest, "\n".join(messages), run.author, dated_as=subtask.commit)
        messages = []
    return newest


def _squashed(state: TaskState, store: Store) -> str:
    run = state.run
    subject = headline(Subtask(id="all", instruction=run.goal))
    goal = [] if subject == run.goal.rstrip(".。") else [textwrap.fill(run.goal, 72, break_long_words=False)]
    parts = "\n".join(f"- {headline(s.spec)}" for s in state.having("landed", "expanded") if not s.parent)
    message = "\n\n".join([subject, *goal, parts, f"Oxherd-Run: {run.id}\n"])
    # Dated as the tip, so that making it again after a crash gives the same commit.
    return store.commit(store.tree_of(run.tip), run.base, message, run.author, dated_as=run.tip)
