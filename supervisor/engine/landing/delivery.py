"""Putting what is safe to have on the result branch."""

import textwrap
from dataclasses import dataclass
from pathlib import Path

from core.plan import Subtask
from supervisor.git.branch import branch_name, free_branch, move_branch
from supervisor.git.signing import signed
from supervisor.git.store import Store
from supervisor.journal.events import Delivered, Delivering
from supervisor.journal.state import Run, SubtaskState, TaskState
from supervisor.journal.writer import Journal
from supervisor.plans.outline import headline


def deliver(journal: Journal, *, done: bool) -> None:
    run = journal.run
    store, root = Store(journal.home.store(run.repo)), Path(run.repo)
    commits = _deliverable(journal.state, store, done)
    if commits is None:
        return
    result = signed(root, store, run.head, commits[-1].id if commits else run.base)
    if result.tip == run.delivered and not run.delivering:
        return
    branch, previous = free_branch(
        root, branch_name(run.goal, run.id), run.branch, (run.delivered, run.delivering)
    )
    journal.append(Delivering(branch, result.tip))
    remark = move_branch(root, store.path, branch, result.tip, previous, run.head)
    remarks = [text for text in (remark, result.failure) if text]
    on_branch = {
        subtask.commit: result.copies.get(commit.id, commit.id)
        for commit in commits
        for subtask in commit.subtasks
        if subtask.commit
    }
    journal.append(Delivered(result.tip, {old: new for old, new in on_branch.items() if old != new}, remarks))


@dataclass(frozen=True)
class _Commit:
    id: str
    subtasks: list[SubtaskState]  # more than one where a held change is joined to what puts it right


def _deliverable(state: TaskState, store: Store, done: bool) -> list[_Commit] | None:
    """Oldest first. None when the branch is to be left as it is."""
    run = state.run
    if run.terms is None or run.revision or run.options.check_only:
        return None
    if run.terms.gate == "end":
        return [_Commit(_squashed(state, store), state.committed())] if done else None
    commits = _in_order(run, store, _without_held_commits(state, store))
    # A branch that was written earlier may have to go back, when the final gate holds what is on it.
    return commits if done or run.delivered or commits else None


def _without_held_commits(state: TaskState, store: Store) -> list[_Commit]:
    """A commit with a hold that nobody accepted is left out, or joined to the later one that puts it right."""
    run, accepted = state.run, state.run.accepted_digests
    commits: list[_Commit] = []
    newest, subtasks, messages = run.base, [], []
    for subtask in state.committed():
        assert subtask.commit is not None
        subtasks.append(subtask)
        messages.append(store.message_of(subtask.commit))
        if not accepted.issuperset(subtask.holds):
            continue
        if store.parent_of(subtask.commit) == newest:
            newest = subtask.commit
            commits.append(_Commit(newest, subtasks))
        elif store.tree_of(subtask.commit) != store.tree_of(newest):
            tree = store.tree_of(subtask.commit)
            newest = store.commit(tree, newest, "\n".join(messages), run.author, dated_as=subtask.commit)
            commits.append(_Commit(newest, subtasks))
        subtasks, messages = [], []
    return commits


def _in_order(run: Run, store: Store, commits: list[_Commit]) -> list[_Commit]:
    """Batches land as they finish. A reader wants them by number, so each goes before its later siblings."""
    wanted: list[_Commit] = []
    for commit in commits:
        place = len(wanted)
        for index in reversed(range(len(wanted))):
            if not _may_go_before(commit, wanted[index]):
                break
            batch, other = commit.subtasks[0], wanted[index].subtasks[0]
            if other.parent == batch.parent and other.position < batch.position:
                break
            if other.parent == batch.parent:
                place = index
        wanted.insert(place, commit)
    ordered, newest = [], run.base
    for commit in wanted:
        if store.parent_of(commit.id) == newest:
            newest = commit.id
        else:
            tree, message = store.replay(commit.id, newest).tree, store.message_of(commit.id)
            newest = store.commit(tree, newest, message, run.author, dated_as=commit.id)
        ordered.append(_Commit(newest, commit.subtasks))
    is_the_same = not commits or store.tree_of(newest) == store.tree_of(commits[-1].id)
    return ordered if is_the_same else commits


def _may_go_before(commit: _Commit, earlier: _Commit) -> bool:
    if len(commit.subtasks) > 1 or len(earlier.subtasks) > 1:
        return False
    batch, other = commit.subtasks[0], earlier.subtasks[0]
    if not batch.parent or batch.rests_on_all_before or {other.id, other.parent} & set(batch.after):
        return False
    # A sibling that went beyond its own files may have added something that later batches use.
    if other.parent == batch.parent and not set(other.changed) <= set(other.spec.files):
        return False
    return set(batch.changed).isdisjoint(other.changed)


def _squashed(state: TaskState, store: Store) -> str:
    run = state.run
    subject = headline(Subtask(id="all", instruction=run.goal))
    goal = [] if subject == run.goal.rstrip(".。") else [textwrap.fill(run.goal, 72, break_long_words=False)]
    parts = "\n".join(f"- {headline(s.spec)}" for s in state.having("landed", "expanded") if not s.parent)
    message = "\n\n".join([subject, *goal, parts, f"Oxherd-Run: {run.id}\n"])
    # Dated as the tip, so that making it again after a crash gives the same commit.
    return store.commit(store.tree_of(run.tip), run.base, message, run.author, dated_as=run.tip)
