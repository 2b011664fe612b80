"""Which holds stand on the tip and on each commit, and so which subtasks are held."""

from collections.abc import Collection

from core.verdict import Hold
from supervisor.journal import events as e
from supervisor.journal.state import SubtaskState, TaskState


def land(state: TaskState, event: e.Finished) -> list[SubtaskState]:
    if not event.commit:
        return []
    # What only the final gate can see is taken to stand until it has looked again.
    standing = [*event.holds, *state.run.gate_holds]
    state.subtasks[event.subtask].holds = _causes(standing)
    return _stand(state, standing)


def judge(state: TaskState, event: e.GateJudged) -> list[SubtaskState]:
    if not event.verdict.passed:
        return []  # it stopped short of some checks, so it cannot tell that a hold has gone
    run, commits = state.run, state.committed()
    seen_on_landing = {hold.digest for hold in run.holds} - {hold.digest for hold in run.gate_holds}
    run.gate_holds = [hold for hold in event.holds if hold.digest not in seen_on_landing]
    # A regression that a coder has mended was never put to a person, so its commit stays in the history.
    mended = set(run.being_mended) - {hold.digest for hold in event.holds}
    run.being_mended = []
    caused: list[Hold] = []
    for subtask in commits:
        caused += [hold for hold in run.gate_holds if hold.subtask == subtask.id]
        earlier = {digest: cause for digest, cause in subtask.holds.items() if digest not in mended}
        subtask.holds = earlier | _causes(caused)
    if commits:
        commits[-1].holds = _causes(event.holds)
    return [*(commits if caused or mended else commits[-1:]), *_stand(state, event.holds)]


def accept(state: TaskState, holds: list[Hold]) -> list[SubtaskState]:
    state.run.accepted = [*state.run.accepted, *holds]
    return _stand(state, state.run.holds)


def forget(state: TaskState, redone: Collection[str]) -> None:
    """Takes away the holds that these subtasks caused."""
    run = state.run
    run.holds = [hold for hold in run.holds if hold.subtask not in redone]
    run.gate_holds = [hold for hold in run.gate_holds if hold.subtask not in redone]
    for subtask in state.subtasks.values():
        subtask.holds = {digest: cause for digest, cause in subtask.holds.items() if cause not in redone}


def _causes(holds: list[Hold]) -> dict[str, str]:
    """A hold that is about no file, such as a subtask that changed nothing, keeps no commit back."""
    return {hold.digest: hold.subtask for hold in holds if hold.finding.paths}


def _stand(state: TaskState, holds: list[Hold]) -> list[SubtaskState]:
    run = state.run
    names = {hold.subtask for hold in (*run.holds, *holds)} & state.subtasks.keys()
    run.holds = holds
    held = {hold.subtask for hold in run.open_holds if hold.finding.paths}
    concerned = [state.subtasks[name] for name in names if state.subtasks[name].status in ("landed", "held")]
    for subtask in concerned:
        subtask.status = "held" if subtask.id in held else "landed"
    return concerned
