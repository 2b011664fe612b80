"""How each event changes the task state. The same events always give the same state."""

from dataclasses import replace
from typing import assert_never

from core.examination import REGRESSION
from supervisor.journal import events as e
from supervisor.journal.reducer import asks, holds, revisions, subtasks
from supervisor.journal.state import ACTIVE, Planning, Run, SubtaskState, TaskState


def apply(state: TaskState, event: e.Event, seq: int, ts: float) -> list[SubtaskState]:
    """Change `state`, and return the subtasks that changed."""
    run = state.run
    _keep_time(run, event, ts)
    match event:
        case e.RunCreated():
            run.created, run.tip = ts, run.tip or run.base
        case e.StatusChanged():
            return _change_status(state, event)
        case e.Resumed():
            run.options = replace(run.options, budget=event.budget or run.options.budget)
            run.status, run.reason = "running" if run.terms else "planning", ""
            run.shortage = None
        case e.PlanningStarted() | e.PlanningFailed() | e.Escalated() | e.PlanProposed():
            _follow_planning(run, event)
        case e.PlanAdopted():
            return subtasks.adopt(state, event)
        case e.FannedOut():
            return subtasks.fan_out(state, event)
        case e.MendingStarted():
            run.mended_tips = [*run.mended_tips, run.tip]
            run.being_mended = [hold.digest for hold in run.open_holds if hold.finding.kind == REGRESSION]
            run.passed_tip = ""
            return [subtasks.add(state, planned) for planned in event.subtasks]
        case e.AttemptStarted():
            return [subtasks.start(state, event, seq)]
        case e.PhaseChanged():
            state.subtasks[event.subtask].status = event.phase
            return [state.subtasks[event.subtask]]
        case e.Finished():
            return [subtasks.finish(state, event, seq), *holds.land(state, event)]
        case e.SubtaskFailed():
            return [subtasks.fail(state, event)]
        case e.Weakened():
            run.caveats = [*run.caveats, *event.findings]
        case e.GateJudged():
            run.passed_tip = event.tip if event.verdict.passed else ""
            run.partly_tested &= not event.verdict.passed
            return holds.judge(state, event)
        case e.Asked():
            asks.put(run, event, ts)
        case e.Answered():
            return asks.answer(state, event)
        case e.Told():
            run.told = [*run.told, event.text]
        case e.CancelRequested():
            run.cancelling = True
        case e.RerunStarted():
            return revisions.start_rerun(state, event)
        case e.UpdateStarted():
            return revisions.start_update(state, event)
        case e.RevisionKept():
            revisions.keep(state)
        case e.RevisionUndone():
            return revisions.undo(state)
        case e.Delivering():
            run.branch, run.delivering = event.branch, event.commit
        case e.Delivered():
            run.delivered, run.delivering = event.commit, None
            run.branch_commits, run.branch_remarks = event.branch_commits, event.remarks
        case e.BaselineTaken() | e.Examined() | e.Noted():
            pass
        case _:
            assert_never(event)
    return []


def _keep_time(run: Run, event: e.Event, ts: float) -> None:
    if isinstance(event, e.Noted | e.Message):
        return
    # A run that was killed still looks active, but did no work until it was taken up again.
    if run.status in ACTIVE and run.updated and not isinstance(event, e.Resumed | e.RevisionStarted):
        run.seconds += max(0.0, ts - run.updated)
    run.updated = ts


def _change_status(state: TaskState, event: e.StatusChanged) -> list[SubtaskState]:
    run = state.run
    run.status, run.reason, run.shortage = event.status, event.reason, event.shortage
    if event.status not in (*ACTIVE, "waiting_human"):
        run.cancelling = False
    if event.status in ("failed", "cancelled"):
        asks.forget_refusals(run)
    return asks.withdraw(state) if event.status == "cancelled" else []


def _follow_planning(
    run: Run, event: e.PlanningStarted | e.PlanningFailed | e.Escalated | e.PlanProposed
) -> None:
    match event:
        case e.PlanningStarted():
            run.planning, run.proposed, run.denial = Planning(event.kind, event.reason), False, None
            run.planner_attempts += 1
            run.replans += event.kind == "replan"
            run.repairs += event.kind == "repair"
        case e.PlanningFailed():
            run.planning = None
        case e.Escalated():
            run.escalated = True
        case e.PlanProposed():
            run.planning, run.proposed = None, True
            run.proposals += 1
            run.goal = run.goal or event.plan.goal
