"""From a proposed plan to subtasks, by way of a person where one is needed."""

import asyncio
from contextlib import suppress

from agents.gateway.spec import Price
from core.codec import decode, encode
from core.errors import NeedsPerson, UsageError
from core.globs import is_literal
from core.listing import in_a_row
from core.plan import Plan, Subtask, Terms
from supervisor.engine.context import Context
from supervisor.engine.models.routing import reason_to_escalate, route
from supervisor.engine.planning.baseline import ensure_baseline
from supervisor.engine.planning.drafting import review_plan
from supervisor.journal.events import Escalated, Noted, PlanAdopted, PlanningStarted, PlanProposed
from supervisor.journal.state import FINISHED, SubtaskState
from supervisor.plans.estimate import estimate
from supervisor.plans.graph import with_overlaps
from supervisor.plans.outline import outline
from supervisor.plans.terms import loosenings

_SHOWN_UNTRACKED = 40


class PlanDenied(Exception):
    pass


async def adopt_plan(ctx: Context) -> None:
    run = ctx.run
    proposal = next(ctx.journal.reader.every(run.id, PlanProposed))
    plan, by_person = decode(Plan, proposal.plan), proposal.source == "person"
    if by_person:
        await _refuse_if_faulty(ctx, plan)
    owned = await asyncio.to_thread(ctx.scope.owned, plan)
    if _escalates(ctx, plan, owned, by_person):
        return
    after = with_overlaps(plan.subtasks, owned)
    text = await _presentation(ctx, plan, after, owned)
    asks = run.terms is None and not by_person and not run.options.get("yes")
    if asks:
        answer = ctx.ask(f"plan-{run.proposals}", "plan", text)
        if not answer["approved"] and not answer["text"]:
            raise PlanDenied
        if not answer["approved"]:
            ctx.journal.append(PlanningStarted("redraft", f"The user refused that draft: {answer['text']}"))
            return
    terms = _consented_terms(ctx, plan)
    ctx.journal.append(
        *([] if asks else [Noted("plan", text)]), _adopted(ctx, plan, terms, after, by_person or asks)
    )


async def _refuse_if_faulty(ctx: Context, plan: Plan) -> None:
    faults = (await review_plan(ctx, plan, by_person=True)).faults
    if not faults:
        return
    place = ctx.run.options.get("plan_file", "The plan")
    proposals = ctx.journal.reader.every(ctx.run.id, PlanProposed)
    # A faulty edit must not cost the person the planner's plan.
    if original := next((proposal for proposal in proposals if proposal.source == "planner"), None):
        ctx.journal.append(original)
        place = "The edited plan"
        with suppress(NeedsPerson):
            await adopt_plan(ctx)
    raise UsageError(f"{place}: {'; '.join(faults)}")


def _escalates(ctx: Context, plan: Plan, owned: dict[str, list[str]], by_person: bool) -> bool:
    """True when the plan is to be drafted again, on the reasoning model."""
    run = ctx.run
    chosen = run.options.get("model") or run.options.get("replay")
    if ctx.config.routing != "rules" or run.terms or run.escalated or chosen:
        return False
    files = {
        path
        for paths in owned.values()
        for path in paths
        if ctx.store.entry(run.tip, path) or (is_literal(path) and not ctx.store.is_folder(run.tip, path))
    }
    reason = reason_to_escalate(run.goal, len(files), len(plan.subtasks))
    again = (
        []
        if by_person
        else [PlanningStarted("redraft", "A cheaper model wrote that draft. Check and improve it.")]
    )
    if reason:
        ctx.journal.append(Escalated(reason), *again)
    return bool(reason and again)


async def _presentation(
    ctx: Context, plan: Plan, after: dict[str, list[str]], owned: dict[str, list[str]]
) -> str:
    run = ctx.run

    def price_of(subtask: Subtask) -> Price | None:
        return ctx.models.price(route(run, "coder", ctx.config.routing, in_plan=subtask.model).model)

    baseline = await ensure_baseline(ctx, plan.verify)
    lines = [run.goal, outline(plan, after, owned), *(f"note: {note}" for note in baseline.notes)]
    if run.base != run.head and not run.terms and not run.options.get("follows"):
        untracked = (
            f", with the untracked {in_a_row(run.untracked, _SHOWN_UNTRACKED)}" if run.untracked else ""
        )
        lines.append(f"snapshot: your uncommitted work becomes the first commit{untracked}")
    if not run.options.get("replay"):
        lines.append(f"estimate: {estimate(plan, ctx.scope, owned, price_of)}")
    return ctx.redactor.redact("\n".join(lines))


def _consented_terms(ctx: Context, plan: Plan) -> Terms:
    if ctx.run.terms is None or not (loosened := loosenings(plan, ctx.terms)):
        return plan.terms
    text = "\n".join(["The planner wants to loosen what was approved:", *(f"- {line}" for line in loosened)])
    advice = "If you deny this, its new subtasks run under the checks as they were."
    return (
        plan.terms
        if ctx.ask(f"checks-{ctx.run.proposals}", "checks", f"{text}\n{advice}")["approved"]
        else ctx.terms
    )


def _adopted(
    ctx: Context, plan: Plan, terms: Terms, after: dict[str, list[str]], vetted: bool
) -> PlanAdopted:
    state, complete = ctx.state, ctx.state.complete()
    first = 1 + max((subtask.position[0] for subtask in state.subtasks.values()), default=0)
    added = [
        SubtaskState(
            subtask.id,
            [position],
            encode(subtask, defaults=False),
            after[subtask.id],
            vetted=vetted,
            fitted=ctx.run.terms is not None,
        )
        for position, subtask in enumerate(plan.subtasks, first)
    ]
    left = (s for s in state.ordered() if s.status not in (*FINISHED, "dropped") and s.id not in complete)
    dropped = [subtask.id for subtask in left if subtask.id not in after]
    return PlanAdopted(encode(terms, defaults=False), [vars(s) for s in added], dropped)
