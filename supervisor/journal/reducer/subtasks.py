"""A subtask's course, from its plan to its commit."""

from supervisor.journal import events as e
from supervisor.journal.state import Planned, Restart, SubtaskState, TaskState


def add(state: TaskState, planned: Planned) -> SubtaskState:
    added = SubtaskState(
        id=planned.spec.id,
        spec=planned.spec,
        position=planned.position,
        after=planned.after,
        parent=planned.parent,
        approved=planned.approved,
        awaits_trial=planned.awaits_trial,
        rests_on_all_before=planned.rests_on_all_before,
        mends=planned.mends,
        inherited=planned.inherited,
    )
    earlier = state.subtasks.get(added.id)
    if earlier:
        added.attempts, added.failures = earlier.attempts, earlier.failures
        added.first_spec = earlier.first_spec
    state.subtasks[added.id] = added
    return added


def drop(state: TaskState, name: str) -> SubtaskState:
    subtask = state.subtasks[name]
    subtask.status, subtask.commit = "dropped", None
    return subtask


def adopt(state: TaskState, event: e.PlanAdopted) -> list[SubtaskState]:
    is_first = state.run.terms is None
    state.run.terms, state.run.proposed, state.run.passed_tip = event.terms, False, ""
    dropped = [drop(state, name) for name in event.dropped]
    added = [add(state, planned) for planned in event.subtasks]
    if is_first:
        for subtask in added:
            subtask.first_spec = subtask.spec
    # When a plain subtask takes a fan-out's id, the batches that landed stand on their own.
    plain = {subtask.id for subtask in added if not subtask.spec.each}
    orphans = [s for s in state.subtasks.values() if s.parent in plain and s.status != "dropped"]
    for batch in orphans:
        batch.parent = ""
    return dropped + added + orphans


def fan_out(state: TaskState, event: e.FannedOut) -> list[SubtaskState]:
    parent = state.subtasks[event.subtask]
    parent.status = "expanded"
    return [parent, *(add(state, batch) for batch in event.batches)]


def start(state: TaskState, event: e.AttemptStarted, seq: int) -> SubtaskState:
    subtask = state.subtasks[event.subtask]
    # It starts again on a newer tip when what landed meanwhile was in its way.
    if subtask.status != "pending":
        subtask.rests_on_all_before = True
    subtask.status, subtask.attempts = "coding", event.attempt
    subtask.base, subtask.started_at = event.base, seq
    return subtask


def finish(state: TaskState, event: e.Finished, seq: int) -> SubtaskState:
    subtask = state.subtasks[event.subtask]
    subtask.status, subtask.commit, subtask.landed_at = event.status, event.commit, seq
    subtask.made_by, subtask.summary, subtask.facts = event.made_by, event.summary, event.facts
    subtask.changed, subtask.notes = event.changed, event.notes
    subtask.rests_on_all_before |= event.rests_on_all_before
    subtask.restart = Restart(hint=subtask.restart.hint, model=subtask.restart.model)
    if event.commit:
        state.run.tip, state.run.partly_tested = event.commit, event.partly_tested
    return subtask


def fail(state: TaskState, event: e.SubtaskFailed) -> SubtaskState:
    subtask = state.subtasks[event.subtask]
    subtask.failures = [*subtask.failures, event.reason]
    # No plan holds a mending, so none is made again for it. The final gate finds what it left.
    subtask.status = "dropped" if subtask.mends else "failed"
    return subtask
