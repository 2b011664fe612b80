"""Asking the planner for a plan, and finding its faults."""

import asyncio
from dataclasses import asdict, replace

from agents.autogen import dispatch
from agents.planner.planner import Planner, PlannerBrief, PlanReview
from agents.runtime.collaborators import Failed
from core.codec import encode
from core.errors import UsageError
from core.plan import Plan, describe
from core.search import PatternTooSlow
from supervisor.engine.context import Context, RunFailed
from supervisor.engine.models.routing import route
from supervisor.engine.planning.baseline import ensure_baseline
from supervisor.engine.planning.history import situation
from supervisor.journal.events import PlanningFailed, PlanProposed
from supervisor.plans.faults import structural_faults
from supervisor.plans.outline import terms_in_words
from supervisor.plans.terms import completed, given_verify, inheriting
from supervisor.views.evidence import tally_in_words


async def draft_plan(ctx: Context) -> None:
    run = ctx.run
    brief = PlannerBrief(
        run.goal, run.tip, ctx.tip_tree, await _settled_checks(ctx), ctx.conventions, situation(ctx)
    )
    session = ctx.sandbox.session()
    try:
        team = ctx.team(route(run, "planner", ctx.config.routing), session)
        planner = Planner(
            team, ctx.codemap, lambda plan: review_plan(ctx, _as_meant(ctx, plan), by_person=False)
        )
        outcome = await dispatch("planner", planner.attempt, brief)
    finally:
        await session.close()
    if isinstance(outcome, Failed):
        cause = f"\n\nIt was asked because: {run.planning['reason']}" if run.planning and run.terms else ""
        ctx.journal.append(PlanningFailed(outcome.reason))
        raise RunFailed(f"The planner made no valid plan. {outcome.reason}{cause}")
    ctx.journal.append(PlanProposed(encode(_as_meant(ctx, outcome), defaults=False), "planner"))


async def review_plan(ctx: Context, plan: Plan, *, by_person: bool) -> PlanReview:
    if not plan.subtasks:
        return PlanReview(["every subtask in it has already landed; plan what is left, under new ids"])
    if faults := structural_faults(plan, ctx.state.complete()):
        return PlanReview(faults)
    scope, known = ctx.scope, ctx.terms
    try:
        owned = await asyncio.to_thread(scope.owned, plan)
        warnings = [] if by_person else await asyncio.to_thread(scope.unowned_matches, plan, owned)
    except PatternTooSlow as error:
        return PlanReview([str(error)])
    for subtask in plan.subtasks:
        if subtask.each and not subtask.after and not owned[subtask.id] and ctx.run.terms is None:
            faults.append(f"the `each` of subtask {subtask.id!r} matches no file")
        if subtask.model and not by_person and ctx.models.specs and subtask.model not in ctx.models.specs:
            faults.append(
                f"subtask {subtask.id!r} names an unknown model; leave it out, or use daily or reasoning"
            )
    try:
        baseline = await ensure_baseline(ctx, plan.verify, plan.known_failures)
    except UsageError as error:
        return PlanReview([*faults, str(error)])
    fresh = [check for check in plan.done if check not in known.done]
    faults += await ctx.verifier.before.fails_before(baseline, fresh, ctx.verifier_log("plan"))
    return PlanReview(faults, warnings)


def _as_meant(ctx: Context, plan: Plan) -> Plan:
    run = ctx.run
    if run.terms is None:
        return replace(completed(plan, run.options, ctx.settings, by_person=False), goal=run.goal)
    # A planner often sends the whole plan again, with what has landed.
    landed = {name: ctx.state.subtasks[name].spec["instruction"] for name in ctx.state.complete()}
    left = [subtask for subtask in plan.subtasks if landed.get(subtask.id) != subtask.instruction]
    return replace(inheriting(plan, ctx.terms), subtasks=left)


async def _settled_checks(ctx: Context) -> list[str]:
    run = ctx.run
    verify = ctx.terms.verify if run.terms else given_verify(run.options, ctx.settings)
    if not verify and not run.terms:
        lines = [
            "No test command was given. Put the one that this repository uses in `verify`; it is tried at once."
        ]
    else:
        baseline = await ensure_baseline(ctx, verify)
        lines = [
            f"Before the change, {tally_in_words(asdict(tally))}" for tally in baseline.tallies
        ] + baseline.notes
    if run.terms:
        frozen = "These are frozen. Leave verify, done and test_changes out; changing them needs the user's consent."
        return [frozen, *terms_in_words(ctx.terms), *lines]
    if verify:
        lines.insert(0, f"`verify` is settled, so leave it out: {'; '.join(map(describe, verify))}")
    return lines + [f"Already in `done`: {check}" for check in run.options.get("done", [])]
