"""Questions to a person, and their answers."""

from supervisor.journal import events as e
from supervisor.journal.reducer import holds
from supervisor.journal.state import Answer, Ask, Denial, Run, SubtaskState, TaskState


def put(run: Run, event: e.Asked, ts: float) -> None:
    run.asks = [*run.asks, Ask(event.key, event.kind, event.subtask, event.text, ts, event.holds)]


def answer(state: TaskState, event: e.Answered) -> list[SubtaskState]:
    run = state.run
    ask = next((ask for ask in run.asks if ask.key == event.key), None)
    if ask is None:
        return []
    run.asks = [other for other in run.asks if other is not ask]
    if ask.kind == "hold" and event.approved:
        return holds.accept(state, ask.holds)
    if ask.kind == "hold":
        run.denial = Denial(ask.holds, event.text)
        return []
    run.answers[event.key] = Answer(event.approved, event.text)
    asker = state.subtasks.get(ask.subtask)
    if not asker or asker.status != "waiting":
        return []
    asker.status = "coding"
    return [asker]


def withdraw(state: TaskState) -> list[SubtaskState]:
    """Whoever still needs an answer asks again when the run goes on."""
    state.run.asks = []
    waiting = state.having("waiting")
    for subtask in waiting:
        subtask.status = "coding"
    return waiting


def forget_refusals(run: Run) -> None:
    """Whoever resumes a run that a refusal ended wants to be asked again."""
    run.answers = {key: given for key, given in run.answers.items() if given.approved}
    run.denial = None
