"""Changing a result that exists: rerunning a subtask, or moving it all onto a newer commit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agents.runtime.rounds import rounds_of
from core.errors import UsageError
from core.steps import Turn
from supervisor.actions.submit import checked_words, require_models
from supervisor.config import UserConfig
from supervisor.git.checkout import inspect, resolve_commit
from supervisor.git.store import Store
from supervisor.journal.events import AttemptStarted, Noted, RevisionStarted
from supervisor.journal.reader import Reader
from supervisor.journal.reducer import result_of
from supervisor.journal.state import FINISHED, Json, Revision, SubtaskState, TaskState
from supervisor.journal.writer import Journal
from supervisor.plans.graph import dependants, dependency_graph
from supervisor.views.evidence import final_verdict
from supervisor.views.status import named_subtask

_AFRESH: Json = {
    "status": "pending",
    "commit": None,
    "carry": "",
    "fork": [],
    "follows": [],
    "hint": "",
    "model": "",
    "awaits_trial": False,
}


def rerun(
    reader: Reader,
    config: UserConfig,
    run_id: str,
    actor: str,
    name: str,
    hint: str = "",
    model: str = "",
    from_step: int | None = None,
) -> Journal:
    hint = checked_words(reader.home, hint, "The hint", blank=True)
    with _revising(reader, run_id) as journal:
        state, run = journal.state, journal.run
        chosen = named_subtask(state, name)
        batches = [batch for batch in state.batches(chosen.id) if batch.status != "dropped"]
        targets = batches or [chosen]
        if chosen.status == "dropped" or not (
            chosen.attempts or batches or chosen.status in ("failed", "unchanged")
        ):
            why = "was dropped from the plan" if chosen.status == "dropped" else "has not started yet"
            raise UsageError(f"Subtask {name} {why}, so it cannot be run again. See: oxherd status {run.id}")
        if hint or model or not chosen.spec.get("run"):
            wanted = model or chosen.spec.get("model") or run.options.get("model") or "daily"
            require_models(config, [wanted], run.options.get("budget", {}))
        steered = _AFRESH | {"hint": hint, "model": model}
        if from_step is not None:
            steered |= _fork_at(journal, chosen, from_step)
        tip, changes = _without(state, Store(reader.home.store(run.repo)), {target.id for target in targets})
        changes |= {target.id: steered for target in targets}
        again = [other for other in changes if state.subtasks[other].status in FINISHED]
        redone = {other for other, change in changes.items() if "status" in change}
        fields = {"tip": tip, "passed": "", "options": run.options | {"replay": ""}}
        fields |= _holds_without(journal, redone, {target.id for target in targets})
        revision = Revision(
            kind="rerun", must_finish=[*again, *(t.id for t in targets)], was_done=run.passed == run.tip
        )
        started = RevisionStarted(revision, fields, changes, result_of(state))
        journal.append(Noted("rerun", f"{name} {hint}".strip()), started, actor=actor)
    return journal


def update(reader: Reader, run_id: str, actor: str, onto: str) -> Journal:
    with _revising(reader, run_id) as journal:
        state, run = journal.state, journal.run
        if run.status != "done":
            raise UsageError(f"Only a run that is done can be updated, and {run.id} is {run.status}.")
        root = Path(run.repo)
        commit = resolve_commit(root, onto)
        store = Store(reader.home.store(run.repo))
        store.fetch(root, commit, shallow=inspect(root).partial)
        follows = _built_on(state, store)
        changes = {s.id: _replayed(state, store, s, follows) for s in state.having(*FINISHED, "expanded")}
        fields = {
            "head": commit,
            "base": commit,
            "tip": commit,
            "untracked": [],
            "holds": [],
            "passed": "",
            "repairs": 0,
        }
        revision = Revision(kind="update", must_finish=[], was_done=True)
        started = RevisionStarted(
            revision, fields | {"options": run.options | {"replay": ""}}, changes, result_of(state)
        )
        journal.append(Noted("update", f"onto {onto} ({commit[:10]})"), started, actor=actor)
    return journal


@contextmanager
def _revising(reader: Reader, run_id: str) -> Iterator[Journal]:
    journal = Journal.open(reader.home, reader.run(run_id).id)
    try:
        run = journal.run
        if run.revision or run.planning or run.proposed or run.terms is None:
            stage = f"the middle of a {run.revision['kind']}" if run.revision else "planning"
            raise UsageError(
                f"Run {run.id} stopped in {stage}. See what it needs with: oxherd status {run.id}"
            )
        yield journal
    except BaseException:
        journal.close()
        raise


def _replayed(state: TaskState, store: Store, subtask: SubtaskState, follows: dict[str, list[str]]) -> Json:
    """A codemod is executed again and a fan-out looks for new files. Other commits are carried over."""
    carry, base = subtask.commit or "", state.run.base
    if subtask.spec.get("each") or (subtask.spec.get("run") and not subtask.summary):
        carry = ""
    elif subtask.status == "unchanged":
        # An empty commit, so that only its checks run again.
        carry = store.commit(store.tree_of(base), base, subtask.id, state.run.author)
    return _AFRESH | {"carry": carry, "model": subtask.model, "follows": follows.get(subtask.id, [])}


def _built_on(state: TaskState, store: Store) -> dict[str, list[str]]:
    """What each commit rests on, whatever the plan said: the last to change its files, or all that it was fitted to."""
    owners = {subtask.commit: subtask for subtask in state.having(*FINISHED)}
    last_to_change: dict[str, str] = {}
    since_fitted: list[str] = []
    follows = {}
    for commit in store.commits_between(state.run.base, state.run.tip):
        owner = owners[commit]
        firsts = [last_to_change[path] for path in owner.changed if path in last_to_change]
        if owner.fitted:
            firsts, since_fitted = firsts + since_fitted, []
        follows[owner.id] = list(dict.fromkeys(firsts))
        last_to_change |= dict.fromkeys(owner.changed, owner.id)
        since_fitted.append(owner.id)
    return follows


def _without(state: TaskState, store: Store, targets: set[str]) -> tuple[str, dict[str, Json]]:
    """The tip without these subtasks or what depends on them, and how each other subtask changes."""
    run, live = state.run, [subtask for subtask in state.subtasks.values() if subtask.status != "dropped"]
    graph, follows = dependency_graph(live), _built_on(state, store)
    graph.add_edges_from((first, name) for name, firsts in follows.items() for first in firsts)
    redone = targets | dependants(graph, targets)
    owners = {subtask.commit: subtask for subtask in live if subtask.commit}
    changes: dict[str, Json] = {}
    tip = run.base
    for commit in store.commits_between(run.base, run.tip):
        owner = owners[commit]
        if owner.id in redone:
            continue
        if store.parent_of(commit) == tip:
            tip = commit
        elif (merged := store.replay(commit, tip)).conflicts:
            # It built on the removed work without saying so.
            later = dependants(graph, [owner.id])
            redone |= {owner.id} | later
            follows[owner.id] += sorted(targets - later)
        else:
            tip = store.commit(merged.tree, tip, store.message_of(commit), run.author)
            changes[owner.id] = {"commit": tip}
    parents = {state.subtasks[name].parent for name in targets}
    for name in redone - targets - parents:
        subtask = state.subtasks[name]
        changes[name] = _replayed(state, store, subtask, follows) if subtask.status in FINISHED else _AFRESH
    return tip, changes


def _holds_without(journal: Journal, redone: set[str], targets: set[str]) -> Json:
    """A person's word covers the change that they saw, and not whatever a new attempt does to the same test."""
    run, subtasks = journal.run, journal.state.subtasks
    undone = {key for name in redone for key in subtasks[name].holds}
    of_others = {key for name in subtasks.keys() - targets for key in subtasks[name].holds}
    judged = final_verdict(journal.reader, run) or {"holds": []}
    withdrawn = {hold["text"] for hold in judged["holds"] if hold["key"] not in of_others}
    return {
        "holds": [key for key in run.holds if key not in undone],
        "accepted": [text for text in run.accepted if text not in withdrawn],
    }


def _fork_at(journal: Journal, subtask: SubtaskState, last: int) -> Json:
    """The turns to go on from, and the commit that they started on, which a replay may have changed since."""
    entries = [
        e for e in journal.reader.entries_of(journal.run.id, subtask.id) if e.attempt == subtask.attempts
    ]
    turns = {e.seq: e.event for e in entries if e.role == "coder" and isinstance(e.event, Turn)}
    rounds = rounds_of(list(turns.values()))
    whole = [round_ for round_ in rounds if len(round_.results) == len(round_.reply.calls)]
    if not 1 <= last <= len(whole):
        raise UsageError(
            f"--from-step: the latest attempt of {subtask.id} has {len(whole)} steps, counted from 1."
        )
    final = [whole[last - 1].reply, *whole[last - 1].results][-1]
    end = next(seq for seq, turn in turns.items() if turn is final)
    starts = {e.seq: e.event.base for e in entries if isinstance(e.event, AttemptStarted)}
    start = max((seq for seq in starts if seq < end), default=min(starts))
    # What an attempt inherited from a fork comes before its first start.
    first = 0 if start == min(starts) else start
    return {"fork": [seq for seq in turns if first < seq <= end], "base": starts[start]}
