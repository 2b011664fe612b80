"""What `finish` does: tidy the change, format it, check it alone, then wait for it to land."""

import textwrap
from dataclasses import replace

from agents.coder.brief import Review, Work
from agents.verifier.brief import CheckBrief
from core.codec import decode
from core.globs import Globs
from core.listing import in_a_row
from core.plan import Subtask
from core.shell import with_files
from core.steps import Checked
from core.trees import Change
from sandbox.api import Command
from supervisor.engine.context import Context
from supervisor.engine.landing.merge_queue import Candidate, Conflicted, Held, Landed, MergeQueue, Refused
from supervisor.engine.work.by_products import objections, without_litter
from supervisor.journal.events import Finished, PhaseChanged
from supervisor.journal.state import SubtaskState
from supervisor.plans.outline import batch_headline, headline
from supervisor.plans.scripts import scripts_run_by

_SHOWN_NAMES = 20
_UNCHANGED = "unchanged"


class CodemodConflicted(Exception):
    """Running it again on the newer tip is free, and a model is not."""


async def hand_in(ctx: Context, queue: MergeQueue, subtask: SubtaskState, work: Work) -> Review:
    ctx.journal.append(PhaseChanged(subtask.id, "verifying"))
    spec, base = decode(Subtask, subtask.spec), ctx.store.tree_of(work.base)
    files = [
        *spec.files,
        *(ctx.state.subtasks[subtask.parent].spec.get("files", []) if subtask.parent else []),
    ]
    tidied = without_litter(ctx.store, base, work.tree, files, work.created)
    notes = [f"Left out as litter: {in_a_row(tidied.litter, _SHOWN_NAMES)}"] if tidied.litter else []
    review = await _review(ctx, queue, subtask, spec, replace(work, tree=tidied.tree), files, notes)
    if review.accepted:
        return replace(review, text="\n".join([review.text, *notes]))
    ctx.journal.append(PhaseChanged(subtask.id, "coding"))
    advice = [f"{notes[0]}. To keep a new file, make it with write_file."] if tidied.litter else []
    return replace(review, text="\n".join([review.text, *advice]))


async def _review(
    ctx: Context,
    queue: MergeQueue,
    subtask: SubtaskState,
    spec: Subtask,
    work: Work,
    files: list[str],
    notes: list[str],
) -> Review:
    base, terms = ctx.store.tree_of(work.base), ctx.terms
    if refused := _objections(ctx, spec, ctx.store.changes(base, work.tree), files):
        lines = [f"{path} {why}" for path, why in refused.items()]
        return Review(False, "\n".join(["Refused.", *lines[:_SHOWN_NAMES]]), list(refused))
    tree = await _formatted(ctx, subtask, base, work.tree, notes)
    changed = [change.path for change in ctx.store.changes(base, tree)]
    if not changed and work.cautioned is None and not subtask.carry:
        return Review(False, "The command changed nothing.")
    # The merge queue runs the plan's verify on a whole stack at once, so it is not run here as well.
    queued = terms.verify if terms.gate == "each" else []
    checks = [check for check in spec.verify if check not in queued] + ([] if changed else queued)
    brief = CheckBrief("subtask" if terms.gate == "each" else "draft", tree, base, checks, spec.files)
    verdict = await ctx.verify(brief, "subtask", [subtask])
    if not verdict.passed:
        return Review(False, verdict.output, verdict.failures)
    wanted = Globs(files)
    if files and (outside := [path for path in changed if path not in wanted]):
        notes.append(f"Changed outside its files: {in_a_row(outside, _SHOWN_NAMES)}")
    redact = ctx.redactor.redact
    said = (redact(work.summary), [*map(redact, work.facts)])
    finished = Finished(
        subtask.id, "unchanged", None, *said, changed, notes, fitted=work.base != subtask.base
    )
    if not changed:
        return _accept_unchanged(ctx, finished, work)
    ctx.journal.append(PhaseChanged(subtask.id, "merging"))
    message = ctx.store.message_of(subtask.carry) if subtask.carry else _message(ctx, subtask, spec, finished)
    outcome = await queue.submit(Candidate(subtask, base, tree, message, finished, work.cautioned, brief))
    # A refusal costs runs of the suite, so a codemod gets only one more go at that.
    outrun = isinstance(outcome, Refused) and outcome.tip != work.base and not subtask.fitted
    if (outrun or isinstance(outcome, Conflicted)) and spec.run and work.cautioned is None:
        raise CodemodConflicted
    return _told(outcome, work)


def _objections(ctx: Context, spec: Subtask, changes: list[Change], files: list[str]) -> dict[str, str]:
    terms, wanted = ctx.terms, Globs(files or ["."])
    scripts = scripts_run_by([*terms.verify, *terms.done, *spec.verify])
    why = "is run by a check, and is outside your subtask's files. Undo that edit; if it is truly needed, give_up."
    bent = {c.path: why for c in changes if c.old and c.path in scripts and c.path not in wanted}
    return bent | objections(ctx.store, changes, files, ctx.redactor)


def _accept_unchanged(ctx: Context, finished: Finished, work: Work) -> Review:
    if not ctx.terms.done and work.cautioned is not None and _UNCHANGED not in work.cautioned:
        text = "You have changed nothing. Make the change. If none is needed, call finish again and say why."
        return Review(False, text, cautions=[_UNCHANGED])
    ctx.journal.append(finished)
    return Review(True, "Accepted, with nothing to land.")


def _told(outcome: Landed | Conflicted | Refused | Held, work: Work) -> Review:
    if isinstance(outcome, Landed):
        return Review(
            True,
            f"Landed as {outcome.commit[:10]}." if outcome.commit else "The same change had already landed.",
        )
    moved = (
        ""
        if outcome.tip == work.base
        else "Other subtasks have landed, and your files now hold their changes too.\n"
    )
    where = Review(False, "", base=outcome.tip, tree=outcome.tree)
    match outcome:
        case Conflicted():
            return replace(
                where, text=f"{moved}{outcome.text}\nKeep the intent of both sides, then finish again."
            )
        case Refused():
            return replace(where, text=moved + outcome.verdict.output, failures=outcome.verdict.failures)
        case Held():
            lines = "\n".join(f"- {hold.text}" for hold in outcome.holds)
            advice = "Undo this. If your subtask truly needs it, call finish again and say why, and a person will decide."
            text = f"{moved}The checks pass, but the tests are weaker than before:\n{lines}\n{advice}"
            return replace(where, text=text, cautions=[hold.key for hold in outcome.holds])


async def _formatted(ctx: Context, subtask: SubtaskState, base: str, tree: str, notes: list[str]) -> str:
    paths = [change.path for change in ctx.store.changes(base, tree) if change.new]
    if not ctx.settings.format or not paths:
        return tree
    session, script = ctx.sandbox.session(), with_files(ctx.settings.format, paths)
    try:
        outcome = await session.run(tree, Command(script, capture=True, keep_bytes=20_000))
    finally:
        await session.close()
    output = ctx.redactor.redact(outcome.stdout + outcome.stderr)
    step = Checked(
        script, tree, not outcome.exit_code, output, outcome.exit_code, outcome.seconds, node=outcome.node
    )
    ctx.verifier_log("format", [subtask])(step)
    if outcome.exit_code:
        notes.append(f"The formatter exited {outcome.exit_code}: {output.strip()[-200:]}")
    own = set(paths)
    return ctx.store.edit(
        tree, {c.path: c.new for c in ctx.store.changes(tree, outcome.tree) if c.path in own and c.new}
    )


def _message(ctx: Context, subtask: SubtaskState, spec: Subtask, finished: Finished) -> str:
    subject = batch_headline(spec, subtask.position[-1]) if subtask.parent else headline(spec)
    body = finished.summary.strip() or spec.instruction.strip()
    paragraphs = [
        "\n".join(
            textwrap.fill(line, 72, break_long_words=False, break_on_hyphens=False)
            for line in body[:4_000].split("\n")
        )
    ]
    if body.rstrip(".。") == subject:
        paragraphs = []
    trailers = f"Oxherd-Run: {ctx.run.id}\nOxherd-Subtask: {subtask.id}\n"
    return ctx.redactor.redact("\n\n".join([subject, *paragraphs, trailers]))
