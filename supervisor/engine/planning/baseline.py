"""The baseline: taken once for a base and its verify commands, and kept in the journal."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from agents.autogen import dispatch
from agents.verifier.baseline import BadBaseline, Baseline
from core.errors import UsageError
from core.plan import Check, describe
from sandbox.ignored import mentioned_ignored_files
from supervisor.engine.context import Context
from supervisor.engine.disk import require_room
from supervisor.journal.events import BaselineTaken


async def ensure_baseline(ctx: Context, verify: Sequence[Check]) -> Baseline:
    """Raises UsageError when these commands could not guard a change."""
    wanted = (ctx.run.base, [describe(check) for check in verify])
    stored = (
        taken
        for taken in ctx.journal.reader.every(ctx.run.id, BaselineTaken)
        if (taken.base, taken.verify) == wanted
    )
    if taken := next(stored, None):
        ctx.verifier.baseline = Baseline.model_validate(taken.baseline)
        return ctx.verifier.baseline
    take = partial(
        ctx.verifier.before.take_baseline,
        checks=verify,
        record=ctx.verifier_log("baseline"),
        timeout=ctx.config.limits.seconds,
    )
    try:
        baseline = await dispatch("verifier", take, ctx.base_tree)
    except BadBaseline as error:
        require_room(ctx.journal.home)
        ignored = mentioned_ignored_files(ctx.project, error.output)
        advice = f"\n\nGit ignores {', '.join(ignored)}, so the sandbox lacks it. Add it to `include` in oxherd.toml."
        raise UsageError(f"{error}{advice if ignored else ''}") from None
    # A test that failed for want of space would be forgiven for the rest of the run.
    require_room(ctx.journal.home)
    tallies = [asdict(tally) for tally in baseline.tallies]
    ctx.journal.append(BaselineTaken(*wanted, baseline.model_dump(mode="json"), tallies, baseline.notes))
    ctx.verifier.baseline = baseline
    return baseline
