"""The one place that can say "done"."""

import hashlib

from agents.verifier.brief import CheckBrief
from agents.verifier.guarded import is_test_file
from core.codec import decode, encode
from core.globs import Globs
from core.plan import Subtask, describe
from core.tasks import together
from core.verdict import Verdict
from supervisor.engine.context import Context
from supervisor.journal.events import GateJudged, HoldsReleased, PlanAdopted
from supervisor.journal.state import Json
from supervisor.plans.graph import dependency_graph
from supervisor.plans.scripts import scripts_run_by
from supervisor.views.evidence import final_verdict


async def objection(ctx: Context) -> str:
    """Why the tip is not done; empty when it is."""
    run = ctx.run
    if run.passed != run.tip:
        verdict = await _judge(ctx)
        ctx.journal.append(GateJudged(run.tip, _stored(verdict)))
        if not verdict.passed:
            return f"The final gate failed.\n{verdict.output}"
    judged = final_verdict(ctx.journal.reader, run) or {}
    concerns = [hold["text"] for hold in judged["holds"]] + _unproven(ctx) + _edited_checks(ctx)
    concerns += await _abandoned_checks(ctx)
    if concerns := [concern for concern in concerns if concern not in run.accepted]:
        listed = "\n".join(f"- {concern}" for concern in concerns)
        reasons = "".join(
            f"\n{s.id} said: {s.summary}" for s in ctx.state.having("held", "unchanged") if s.summary
        )
        key = hashlib.sha256(f"{run.tip} {run.repairs} {listed}".encode(errors="replace")).hexdigest()[:6]
        answer = ctx.ask(
            f"hold-{key}", "hold", f"Every check passes, but these need your word:\n{listed}{reasons}"
        )
        if not answer["approved"]:
            return f"The user did not accept these, so they must be put right:\n{listed}\n{answer['text']}".rstrip()
    ctx.journal.append(HoldsReleased(concerns))
    return ""


def _stored(verdict: Verdict) -> Json:
    names = ("failures", "output", "holds", "notes", "test_changes", "tallies")
    holds = [{"key": hold.key, "text": hold.text} for hold in verdict.holds]
    return {name: encode(getattr(verdict, name)) for name in names} | {"holds": holds}


async def _judge(ctx: Context) -> Verdict:
    terms, tree = ctx.terms, ctx.tip_tree
    brief = CheckBrief(
        "final", tree, ctx.base_tree, [*terms.verify, *terms.done], test_changes=terms.test_changes
    )
    verdict = await ctx.verify(brief, "final gate")
    if terms.verify or not verdict.passed:
        return verdict
    # With no suite, the checks of the subtasks that nothing came after must all hold at once.
    subtasks = ctx.state.subtasks
    graph = dependency_graph(subtask for subtask in subtasks.values() if subtask.status != "dropped")
    last = [
        s
        for s in ctx.state.having("landed", "held")
        if not graph.out_degree[s.parent if s.parent in graph else s.id]
    ]
    specs = [decode(Subtask, subtask.spec) for subtask in last]
    own = await together(
        ctx.verify(CheckBrief("draft", tree, tree, s.verify, s.files), "final gate") for s in specs
    )
    return next((one for one in own if not one.passed), verdict)


def _first_plan(ctx: Context) -> list[Json]:
    *_, first = ctx.journal.reader.every(ctx.run.id, PlanAdopted)
    return [subtask["spec"] for subtask in first.subtasks]


async def _abandoned_checks(ctx: Context) -> list[str]:
    """With no `done` check, a replan that keeps a subtask's id and loses its check has as good as dropped it."""
    if ctx.terms.done or not ctx.run.replans:
        return []
    concerns, tree = [], ctx.tip_tree
    for was in decode(list[Subtask], _first_plan(ctx)):
        kept = decode(Subtask, ctx.state.subtasks[was.id].spec).verify
        files = was.each.glob if was.each else was.files
        for check in (check for check in was.verify if check not in kept):
            if not (await ctx.verify(CheckBrief("draft", tree, tree, [check], files), "final gate")).passed:
                concerns.append(
                    f"A replan took `{describe(check)}` from subtask {was.id}, and that check fails."
                )
    return concerns


def _edited_checks(ctx: Context) -> list[str]:
    """The verifier compares tests with the baseline's, but cannot tell whether any other script got weaker."""
    approved = Globs(path for spec in _first_plan(ctx) for path in spec.get("files", []))
    scripts = {
        path
        for path in scripts_run_by([*ctx.terms.verify, *ctx.terms.done])
        if ctx.store.entry(ctx.base_tree, path) not in (None, ctx.store.entry(ctx.tip_tree, path))
        and path not in approved
        and not is_test_file(path)
    }
    return [
        f"Subtask {subtask.id} changed {path}, which the checks run, and the approved plan did not name that file."
        for subtask in ctx.state.having("landed", "held")
        for path in sorted(scripts.intersection(subtask.changed))
        if not (subtask.vetted and subtask.spec.get("run") and not subtask.summary)
    ]


def _unproven(ctx: Context) -> list[str]:
    if ctx.terms.done:
        return []
    words = {"unchanged": "changed nothing", "dropped": "was dropped when the run was planned again"}
    return [
        f"Subtask {subtask.id} {words[subtask.status]}, and the plan has no `done` check to show that this is right."
        for subtask in ctx.state.having("unchanged", "dropped")
        if not subtask.withdrawn and (subtask.status == "unchanged" or subtask.attempts or not subtask.parent)
    ]
