"""Reruns and updates, and going back on one that fails."""

from copy import copy
from dataclasses import replace

from supervisor.journal import events as e
from supervisor.journal.reducer import asks, holds, subtasks
from supervisor.journal.state import (
    FINISHED,
    IN_PROGRESS,
    Checkpoint,
    Restart,
    Revision,
    Run,
    SubtaskState,
    TaskState,
)

_UNDER_WAY = (*IN_PROGRESS, "waiting")


def start_rerun(state: TaskState, event: e.RerunStarted) -> list[SubtaskState]:
    run = state.run
    finished = [name for name in (*event.rebased, *event.restarts) if state.subtasks[name].status in FINISHED]
    _begin(state, Revision("rerun", [*finished, *event.targets], was_done=run.passed_tip == run.tip))
    run.tip = event.tip
    # A person's word covers the attempt that they saw, and a new one is put to them again.
    run.accepted = [hold for hold in run.accepted if hold.subtask not in event.targets]
    for name, commit in event.rebased.items():
        state.subtasks[name].commit = commit
    for name in event.dropped:
        subtasks.drop(state, name)
    holds.forget(state, {*event.restarts, *event.dropped})
    return _restart(state, event.restarts)


def start_update(state: TaskState, event: e.UpdateStarted) -> list[SubtaskState]:
    run = state.run
    _begin(state, Revision("update", [], was_done=True))
    run.head = run.base = run.tip = event.onto
    run.untracked, run.repairs = [], 0
    run.terms = replace(run.agreed, test_changes=[*run.agreed.test_changes, *event.inherited_test_changes])
    for planned in event.inherited:
        subtasks.add(state, planned)
    holds.forget(state, {"", *state.subtasks})
    return _restart(state, event.restarts)


def keep(state: TaskState) -> None:
    run = state.run
    run.revision, run.planning, run.proposed, run.cancelling = None, None, False, False
    state.checkpoint = None


def undo(state: TaskState) -> list[SubtaskState]:
    """Puts the earlier result back. Attempts, spending and what people said are kept."""
    earlier = state.checkpoint
    keep(state)
    if earlier is None:
        return []
    _restore_run(state.run, earlier.run)
    for name, now in state.subtasks.items():
        was = earlier.subtasks.get(name) or replace(now, status="dropped", commit=None, undone=True)
        restored = replace(was, attempts=now.attempts, failures=now.failures)
        # A conversation that has ended or been replaced since cannot be taken up again.
        if was.status in _UNDER_WAY and (now.status not in _UNDER_WAY or now.started_at != was.started_at):
            restored.status = "pending"
            state.run.asks = [ask for ask in state.run.asks if ask.subtask != name]
        state.subtasks[name] = restored
    return list(state.subtasks.values())


def _begin(state: TaskState, revision: Revision) -> None:
    run = state.run
    # Shallow copies will do, because the reducer replaces each list that it changes.
    state.checkpoint = Checkpoint(copy(run), {name: copy(each) for name, each in state.subtasks.items()})
    run.revision, run.status, run.reason, run.shortage = revision, "running", "", None
    run.planning, run.proposed, run.denial = None, False, None
    run.passed_tip, run.mended_tips = "", []
    run.options = replace(run.options, replay="")
    asks.withdraw(state)


def _restart(state: TaskState, restarts: dict[str, Restart]) -> list[SubtaskState]:
    for name, restart in restarts.items():
        subtask = state.subtasks[name]
        subtask.status, subtask.commit, subtask.awaits_trial = "pending", None, False
        subtask.restart = restart
    return list(state.subtasks.values())


def _restore_run(run: Run, was: Run) -> None:
    run.head, run.base, run.untracked, run.tip = was.head, was.base, was.untracked, was.tip
    run.status, run.reason, run.shortage, run.asks = was.status, was.reason, was.shortage, was.asks
    run.terms, run.planning, run.proposed, run.repairs = was.terms, was.planning, was.proposed, was.repairs
    run.passed_tip, run.mended_tips, run.caveats = was.passed_tip, was.mended_tips, was.caveats
    run.partly_tested, run.being_mended = was.partly_tested, was.being_mended
    run.holds, run.gate_holds, run.accepted, run.denial = was.holds, was.gate_holds, was.accepted, was.denial
