"""The baseline: taken once for a base and its verify commands, and kept in the journal."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from agents.autogen import dispatch
from agents.verifier.baseline import BadBaseline
from agents.verifier.before import Expectations
from core.baseline import Baseline
from core.codec import decode, encode
from core.old_baselines import upgraded
from core.plan import Check, describe
from sandbox.advice import advice_for
from supervisor.engine.context import Context
from supervisor.engine.disk import require_room
from supervisor.git.filters import filter_notes
from supervisor.journal.events import BaselineTaken


async def ensure_baseline(
    ctx: Context, verify: Sequence[Check], known_failures: Sequence[str] = ()
) -> Baseline:
    """Raises UsageError when these commands could not guard a change."""
    wanted = (ctx.run.base, [describe(check) for check in verify])
    for taken in ctx.journal.reader.every(ctx.run.id, BaselineTaken):
        if (taken.base, taken.verify) != wanted:
            continue
        stored = (
            upgraded(taken.baseline) if "commands" in taken.baseline else decode(Baseline, taken.baseline)
        )
        if not stored.outdated:
            ctx.verifier.baseline = stored
            return stored
    agreed = ctx.terms.known_failures if ctx.run.terms else []
    red_on_purpose = [*known_failures, *agreed, *ctx.settings.known_failures]

    def advise(said: str) -> list[str]:
        return advice_for(ctx.project, said) + filter_notes(Path(ctx.run.repo), ctx.store, ctx.base_tree)

    take = partial(
        ctx.verifier.before.take_baseline,
        checks=verify,
        record=ctx.verifier_log("baseline"),
        expected=Expectations(ctx.config.limits.seconds, red_on_purpose, advise),
    )
    try:
        baseline = await dispatch("verifier", take, ctx.base_tree)
    except BadBaseline:
        require_room(ctx.journal.home)
        raise
    # A test that failed for want of space would be forgiven for the rest of the run.
    require_room(ctx.journal.home)
    tallies = [asdict(tally) for tally in baseline.tallies]
    ctx.journal.append(BaselineTaken(*wanted, encode(baseline, defaults=False), tallies, baseline.notes))
    ctx.verifier.baseline = baseline
    return baseline
