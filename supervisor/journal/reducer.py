"""How each event changes the task state. The same events always give the same state."""

from copy import deepcopy
from typing import assert_never

from supervisor.journal import events as e
from supervisor.journal.state import ACTIVE, IN_PROGRESS, Ask, Json, SubtaskState, TaskState

# What a failed rerun or update puts back. Attempts, spending and what people said are kept.
_RESULT_FIELDS = (
    "head",
    "base",
    "untracked",
    "tip",
    "status",
    "reason",
    "holds",
    "accepted",
    "asks",
    "passed",
    "terms",
    "repairs",
)


def apply(state: TaskState, event: e.Event, seq: int, ts: float) -> list[SubtaskState]:
    """Change `state`, and return the subtasks that changed."""
    run = state.run
    if (
        run.status in ACTIVE
        and run.updated
        and not isinstance(event, e.Resumed | e.RevisionStarted | e.Noted | e.Message)
    ):
        run.seconds += max(0.0, ts - run.updated)
    if not isinstance(event, e.Noted | e.Message):
        run.updated = ts
    match event:
        case e.RunCreated():
            run.created, run.tip = ts, run.base
        case e.StatusChanged():
            run.status, run.reason = event.status, event.reason
            run.cancelling &= event.status in ACTIVE or event.status == "waiting_human"
            if event.status in ("failed", "cancelled"):
                # Whoever resumes a run that a refusal ended wants to be asked again.
                run.answers = {key: answer for key, answer in run.answers.items() if answer["approved"]}
            if event.status == "cancelled":
                return _withdraw_questions(state)
        case e.Resumed():
            run.options |= event.options
            run.status, run.reason = "running" if run.terms else "planning", ""
        case e.PlanningStarted():
            run.planning, run.proposed = {"kind": event.kind, "reason": event.reason}, False
            run.plans += 1
            run.replans += event.kind == "replan"
            run.repairs += event.kind == "repair"
        case e.PlanningFailed():
            run.planning = None
        case e.Escalated():
            run.escalated = True
        case e.PlanProposed():
            run.planning, run.proposed = None, True
            run.proposals += 1
            run.goal = run.goal or event.plan.get("goal", "")
        case e.PlanAdopted():
            return _adopt(state, event)
        case e.FannedOut():
            return [_set(state, event.subtask, {"status": "expanded"})] + [
                _add(state, b) for b in event.batches
            ]
        case e.AttemptStarted():
            started = {"status": "coding", "attempts": event.attempt, "base": event.base, "since": seq}
            # It starts again on a newer tip when what landed meanwhile was in its way.
            overtaken = {"fitted": True} if state.subtasks[event.subtask].status != "pending" else {}
            return [_set(state, event.subtask, started | overtaken)]
        case e.PhaseChanged():
            return [_set(state, event.subtask, {"status": event.phase})]
        case e.Finished():
            return [_finish(state, event)]
        case e.SubtaskFailed():
            failures = [*state.subtasks[event.subtask].failures, event.reason]
            return [_set(state, event.subtask, {"status": "failed", "failures": failures})]
        case e.GateJudged():
            run.passed = "" if event.verdict["failures"] else event.tip
        case e.HoldsReleased():
            run.accepted = [*run.accepted, *event.accepted]
            return [_set(state, held.id, {"status": "landed"}) for held in state.having("held")]
        case e.Asked():
            run.asks.append(
                Ask(key=event.key, kind=event.kind, subtask=event.subtask, text=event.text, asked=ts)
            )
        case e.Answered():
            return _answer(state, event)
        case e.Told():
            run.notes.append(event.text)
        case e.CancelRequested():
            run.cancelling = True
        case e.RevisionStarted():
            vars(run).update(deepcopy(event.run), revision=event.revision, status="running", reason="")
            return _withdraw_questions(state) + [_set(state, *change) for change in event.subtasks.items()]
        case e.RevisionEnded():
            run.revision, run.planning, run.proposed, run.cancelling = None, None, False, False
            return _restore(state, event.earlier) if event.earlier else []
        case e.Delivering():
            run.branch, run.delivering = event.branch, event.commit
        case e.Delivered():
            run.delivered, run.delivering = event.commit, None
        case e.BaselineTaken() | e.Noted():
            pass
        case _:
            assert_never(event)
    return []


def result_of(state: TaskState) -> Json:
    """All that is needed to put the run's present result back."""
    run = {name: getattr(state.run, name) for name in _RESULT_FIELDS}
    return deepcopy(
        {"run": run, "subtasks": {name: vars(subtask) for name, subtask in state.subtasks.items()}}
    )


def _set(state: TaskState, name: str, fields: Json) -> SubtaskState:
    subtask = state.subtasks[name]
    vars(subtask).update(deepcopy(fields))
    return subtask


def _add(state: TaskState, fields: Json) -> SubtaskState:
    added = SubtaskState(**deepcopy(fields))
    if earlier := state.subtasks.get(added.id):
        added.attempts, added.failures = earlier.attempts, earlier.failures
    state.subtasks[added.id] = added
    return added


def _adopt(state: TaskState, event: e.PlanAdopted) -> list[SubtaskState]:
    state.run.terms, state.run.proposed, state.run.passed = event.terms, False, ""
    dropped = [_set(state, name, {"status": "dropped"}) for name in event.dropped]
    added = [_add(state, fields) for fields in event.subtasks]
    # When a plain subtask takes a fan-out's id, the batches that landed stand on their own.
    plain = {subtask.id for subtask in added if not subtask.spec.get("each")}
    orphans = [s for s in state.subtasks.values() if s.parent in plain and s.status != "dropped"]
    return dropped + added + [_set(state, batch.id, {"parent": ""}) for batch in orphans]


def _finish(state: TaskState, event: e.Finished) -> SubtaskState:
    run, fitted = state.run, event.fitted or state.subtasks[event.subtask].fitted
    result = {name: value for name, value in vars(event).items() if name != "subtask"}
    result["holds"] = [key for key in event.holds if key not in run.holds]
    if event.commit:
        run.tip, run.holds = event.commit, event.holds
    return _set(state, event.subtask, result | {"carry": "", "fork": [], "follows": [], "fitted": fitted})


def _withdraw_questions(state: TaskState) -> list[SubtaskState]:
    """Whoever still needs an answer asks again when the run goes on."""
    state.run.asks = []
    return [_set(state, waiting.id, {"status": "coding"}) for waiting in state.having("waiting")]


def _answer(state: TaskState, event: e.Answered) -> list[SubtaskState]:
    run = state.run
    ask = next((ask for ask in run.asks if ask["key"] == event.key), None)
    if ask is None:
        return []
    run.asks.remove(ask)
    run.answers[event.key] = {"approved": event.approved, "text": event.text}
    waits = ask["subtask"] and state.subtasks[ask["subtask"]].status == "waiting"
    return [_set(state, ask["subtask"], {"status": "coding"})] if waits else []


def _restore(state: TaskState, earlier: Json) -> list[SubtaskState]:
    run = state.run
    vars(run).update(deepcopy(earlier["run"]))
    for name, subtask in state.subtasks.items():
        was = earlier["subtasks"].get(name, {"status": "dropped", "commit": None, "withdrawn": True})
        kept: Json = {"attempts": subtask.attempts, "failures": subtask.failures}
        # A conversation that has ended or been replaced since cannot be taken up again.
        over = subtask.status not in (*IN_PROGRESS, "waiting") or subtask.since != was.get("since")
        if over and was["status"] in (*IN_PROGRESS, "waiting"):
            kept["status"] = "pending"
            run.asks = [ask for ask in run.asks if ask["subtask"] != name]
        _set(state, name, was | kept)
    return list(state.subtasks.values())
