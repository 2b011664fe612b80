"""Turning an `each` subtask into batches, once what it waits for has landed."""

import asyncio
import itertools

from core.codec import decode
from core.plan import Each
from core.search import PatternTooSlow
from supervisor.engine.context import Context
from supervisor.journal.events import FannedOut, Finished, SubtaskFailed
from supervisor.journal.state import SubtaskState

MOST_TRIAL_BATCHES = 8


async def fan_out(ctx: Context, parent: SubtaskState) -> None:
    each, scope = decode(Each, parent.spec["each"]), ctx.scope
    earlier = [batch for batch in ctx.state.batches(parent.id) if batch.status != "dropped"]
    taken = {path for batch in earlier for path in batch.spec["files"]}
    try:
        paths = [path for path in await asyncio.to_thread(scope.matches, each) if path not in taken]
    except PatternTooSlow as error:
        ctx.journal.append(SubtaskFailed(parent.id, str(error)))
        return
    if not paths and not earlier:
        ctx.journal.append(Finished(parent.id, "unchanged", summary="No file matched."))
        return
    visible = {
        path: entry for path, entry in ctx.store.entries(scope.tree).items() if path not in scope.denied
    }
    groups = await asyncio.to_thread(ctx.codemap.batches, visible, paths, each.batch) if paths else []
    # A trial costs time only when the batches would not all have started in the first two rounds anyway.
    jobs = ctx.models.jobs
    trial = min(jobs, MOST_TRIAL_BATCHES) if len(groups) > 2 * jobs and not earlier else len(groups)
    numbers = (number for number in itertools.count(1) if f"{parent.id}-{number}" not in ctx.state.subtasks)
    shared = {key: value for key, value in parent.spec.items() if key != "each"}
    batches = [
        SubtaskState(
            id=f"{parent.id}-{number}",
            position=[*parent.position, number],
            spec=shared | {"id": f"{parent.id}-{number}", "files": files},
            after=parent.after,
            parent=parent.id,
            vetted=parent.vetted,
            awaits_trial=index >= trial,
        )
        for index, (files, number) in enumerate(zip(groups, numbers, strict=False))
    ]
    ctx.journal.append(FannedOut(parent.id, [vars(batch) for batch in batches]))
