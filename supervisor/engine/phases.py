"""A run's course. Each turn of the loop reads the task state and does the one thing that comes next."""

from core.errors import NeedsPerson
from supervisor.engine.context import Context, RunFailed
from supervisor.engine.landing.final_gate import objection
from supervisor.engine.planning.approval import adopt_plan
from supervisor.engine.planning.baseline import ensure_baseline
from supervisor.engine.planning.drafting import draft_plan
from supervisor.engine.work.attempts import Attempts
from supervisor.journal.events import PlanningStarted, StatusChanged
from supervisor.journal.state import IN_PROGRESS, RunStatus

_SHOWN_FAILURES = 5


async def advance(ctx: Context) -> None:
    """Returns only when the run is done."""
    run, journal = ctx.run, ctx.journal
    while True:
        wanted: RunStatus = "planning" if run.planning or run.terms is None else "running"
        if run.status != wanted:
            journal.append(StatusChanged(wanted))
        if run.planning:
            await draft_plan(ctx)
        elif run.proposed:
            await adopt_plan(ctx)
        elif run.terms is None:
            journal.append(PlanningStarted("first"))
        elif await _work(ctx):
            return


async def _work(ctx: Context) -> bool:
    run = ctx.run
    await ensure_baseline(ctx, ctx.terms.verify)
    await Attempts(ctx).run()
    if ctx.state.having(*IN_PROGRESS):
        return False  # an answer came just as the work ran out
    if ctx.state.having("waiting"):
        raise NeedsPerson
    if ctx.state.having("failed"):
        _replan(ctx)
    elif blocked := ctx.state.having("pending"):
        raise RunFailed(f"Subtask {blocked[0].id} waits for work that will never land.")
    elif reason := await objection(ctx):
        if run.repairs >= ctx.config.limits.repairs or (run.revision and run.revision["kind"] == "rerun"):
            raise RunFailed(reason)
        ctx.journal.append(PlanningStarted("repair", reason))
    else:
        return True
    return False


def _replan(ctx: Context) -> None:
    run, failed = ctx.run, ctx.state.having("failed")
    causes = "\n\n".join(f"Subtask {s.id} failed. {s.failures[-1]}" for s in failed[:_SHOWN_FAILURES])
    if run.revision:
        raise RunFailed(causes)
    reason = f"{', '.join(subtask.id for subtask in failed[:50])} failed."
    if run.replans >= ctx.config.limits.replans:
        question = (
            f"The run still fails, and has used its replans ({run.replans}). "
            "Answer with advice for another plan, rerun a subtask with a hint, or deny to end it."
        )
        answer = ctx.ask(f"stalled-{run.replans}", "stalled", f"{question}\n\n{causes}")
        if not answer["approved"]:
            raise RunFailed(causes)
        reason += f" The user says: {answer['text']}" if answer["text"] else ""
    ctx.journal.append(PlanningStarted("replan", reason))
