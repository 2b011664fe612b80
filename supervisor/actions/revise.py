"""Changing a result that exists: rerunning a subtask, or moving it all onto a newer commit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agents.contracts.errors import UsageError
from agents.contracts.steps import Turn
from agents.rounds import rounds_of
from supervisor.actions.submit import checked_text, require_models
from supervisor.config import UserConfig
from supervisor.git.checkout import inspect, resolve_commit
from supervisor.git.store import Store
from supervisor.plans.graph import dependants, dependency_graph
from supervisor.store.events import Noted, RevisionStarted
from supervisor.store.journal import Journal
from supervisor.store.reader import Reader
from supervisor.store.reducer import result_of
from supervisor.store.state import FINISHED, Json, Revision, SubtaskState, TaskState
from supervisor.views.status import named_subtask

_AFRESH: Json = {
    "status": "pending",
    "commit": None,
    "carry": "",
    "fork": [],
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
    hint = checked_text(hint, "The hint", blank=True)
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
            steered["fork"] = _steps_through(journal, chosen, from_step)
        tip, changes = _without(state, Store(reader.home.store(run.repo)), {target.id for target in targets})
        changes |= {target.id: steered for target in targets}
        again = [other for other in changes if state.subtasks[other].status in FINISHED]
        fields = {"tip": tip, "passed": "", "options": run.options | {"replay": ""}}
        revision = Revision(
            kind="rerun", must_finish=[*again, *(t.id for t in targets)], was_done=run.status == "done"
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
        Store(reader.home.store(run.repo)).fetch(root, commit, shallow=inspect(root).partial)
        changes = {subtask.id: _replayed(subtask) for subtask in state.having(*FINISHED, "expanded")}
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


def _replayed(subtask: SubtaskState) -> Json:
    """A codemod is executed again and a fan-out looks for new files. Other commits are carried over."""
    codemod_alone = subtask.spec.get("run") and not subtask.summary
    return _AFRESH | {"carry": "" if codemod_alone else subtask.commit or "", "model": subtask.model}


def _without(state: TaskState, store: Store, targets: set[str]) -> tuple[str, dict[str, Json]]:
    """The tip without these subtasks or what depends on them, and how each other subtask changes."""
    run, live = state.run, [subtask for subtask in state.subtasks.values() if subtask.status != "dropped"]
    graph = dependency_graph(live)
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
            changes[owner.id] = {"after": [*owner.after, *sorted(targets - later)]}
        else:
            tip = store.commit(merged.tree, tip, store.message_of(commit), run.author)
            changes[owner.id] = {"commit": tip}
    parents = {state.subtasks[name].parent for name in targets}
    for name in redone - targets - parents:
        subtask = state.subtasks[name]
        changes[name] = changes.get(name, {}) | (
            _AFRESH if subtask.status not in FINISHED else _replayed(subtask)
        )
    return tip, changes


def _steps_through(journal: Journal, subtask: SubtaskState, last: int) -> list[int]:
    entries = journal.reader.entries_of(journal.run.id, subtask.id, role="coder")
    turns = {e.seq: e.event for e in entries if e.attempt == subtask.attempts and isinstance(e.event, Turn)}
    rounds = rounds_of(list(turns.values()))
    whole = [round_ for round_ in rounds if len(round_.results) == len(round_.reply.calls)]
    if not 1 <= last <= len(whole):
        raise UsageError(
            f"--from-step: the latest attempt of {subtask.id} has {len(whole)} steps, counted from 1."
        )
    final = [whole[last - 1].reply, *whole[last - 1].results][-1]
    end = next(seq for seq, turn in turns.items() if turn is final)
    return [seq for seq in turns if seq <= end]
