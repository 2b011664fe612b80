"""A subtask's own checks are run again on the result, because a later subtask may have undone its work."""

import asyncio
from collections.abc import Sequence

from agents.verifier.brief import PlannedWork, Stage
from agents.verifier.change import TreeChange
from agents.verifier.checks.absent import check_absent, existing
from agents.verifier.checks.protocol import Case
from core.globs import Globs
from core.plan import Absent, Check, describe
from core.shell import with_files
from core.tasks import together
from core.trees import Entry, read
from core.verdict import Finding, Verdict


class SubtasksChecksStillPass:
    title = "the subtasks' own checks still pass"
    stages: tuple[Stage, ...] = ("final",)
    needs_runs = True

    async def find(self, case: Case) -> list[Finding]:
        await case.runs()
        landed = [work for work in case.brief.planned if work.after]
        changed_later: set[str] = set()
        repeats = []
        for index, work in reversed(list(enumerate(landed))):
            # A `done` check speaks for the result, so then only work that was edited again is looked at.
            if (
                not case.brief.terms.done
                or _stands_in_for_a_suite(case, work)
                or not changed_later.isdisjoint(work.changed)
            ):
                checks = [check for check in work.spec.verify if check not in case.brief.checks]
                repeats += [_repeat(case, work, check, landed[index + 1 :]) for check in checks]
            changed_later.update(work.changed)
        if not case.brief.terms.done:
            repeats += [
                _abandoned(case, work, check) for work in case.brief.planned for check in _lost_checks(work)
            ]
        return [finding for finding in await together(repeats) if finding]


class MendKeepsEarlierChecks:
    """The final gate could only note a check that a mend broke. Here its coder can still put that right."""

    title = "the checks of the subtasks whose files it edits still pass"
    stages: tuple[Stage, ...] = ("draft", "subtask")
    needs_runs = False

    async def find(self, case: Case) -> list[Finding]:
        checks: dict[tuple[str, tuple[str, ...]], Check] = {}
        for work in case.brief.planned:
            own = Globs([*(work.spec.files or ["."]), *work.changed])
            if not any(file.path in own for file in case.change.files):
                continue
            for check in work.spec.verify:
                if check not in case.brief.plan_checks:
                    files = tuple(work.spec.files) if _is_about_its_files(check) else ()
                    checks[describe(check), files] = check
        found = await together(_broken(case, check, files) for (_, files), check in checks.items())
        return [finding for findings in found for finding in findings]


def _is_about_its_files(check: Check) -> bool:
    return not check.within if isinstance(check, Absent) else "{files}" in check


async def _broken(case: Case, check: Check, files: Sequence[str]) -> list[Finding]:
    """A check that failed already was undone on purpose, or is for the final gate to name."""
    refusals = await _refusals(case, check, files, case.whole.old, case.change.new)
    if refusals and await _passes(case, check, files, case.whole.old, case.change.old):
        return refusals
    return []


async def _repeat(
    case: Case, work: PlannedWork, check: Check, later: Sequence[PlannedWork]
) -> Finding | None:
    if work.after == case.brief.tree or await _passes(
        case, check, work.spec.files, work.before, case.brief.tree
    ):
        return None
    suspects = [other for other in later if not set(other.changed).isdisjoint(work.changed)]
    text = (
        f"Subtask {work.spec.id}'s check `{describe(check)}` passed when it landed, and fails on the result."
    )
    place = f"{work.spec.id}: {describe(check)}"
    if _stands_in_for_a_suite(case, work):
        return Finding("undone", place, "refuse", text)
    if await _is_meant(case, work, suspects):
        return None
    if case.brief.terms.done:
        return Finding("undone", place, "note", text, weakens=True)
    suspects = suspects or list(later)
    paths = {path for other in suspects for path in other.changed}
    return Finding(
        "undone",
        place,
        "hold",
        text,
        paths=tuple(sorted(paths)),
        subtask=suspects[0].spec.id if suspects else "",
    )


def _stands_in_for_a_suite(case: Case, work: PlannedWork) -> bool:
    """With no suite, the checks of the subtasks that nothing came after must all hold at once."""
    return not case.brief.terms.verify and not work.is_awaited


async def _is_meant(case: Case, work: PlannedWork, later: Sequence[PlannedWork]) -> bool:
    """Whether a later subtask's own check forbids what this one wrote, as when it removes a temporary alias."""
    if not any(other.spec.verify for other in later):
        return False
    # That gate is for a change that passes through states which are not meant to last.
    if case.brief.terms.gate == "end" and any(work.spec.id in other.spec.after for other in later):
        return True
    without_and_with = [(work.before, work.after), _only_what_it_added(case, work)]
    for other in later:
        for check in other.spec.verify:
            for without, with_it in without_and_with:
                passes = [
                    await _passes(case, check, other.spec.files, tree, tree) for tree in (without, with_it)
                ]
                if passes == [True, False]:
                    return True
    return False


def _only_what_it_added(case: Case, work: PlannedWork) -> tuple[str, str]:
    """The result with this subtask's files emptied, and with nothing in them but the lines that it added."""
    trees, result = case.trees, case.brief.tree
    emptied, added = {}, {}
    for file in trees.changes(work.before, work.after):
        if file.new:
            old, new = (
                (read(trees, tree, file.path) or b"").splitlines(True) for tree in (work.before, work.after)
            )
            known = set(old)
            emptied[file.path] = Entry(trees.store(b""), file.new.mode)
            added[file.path] = Entry(
                trees.store(b"".join(line for line in new if line not in known)), file.new.mode
            )
    return trees.edit(result, emptied), trees.edit(result, added)


def _lost_checks(work: PlannedWork) -> list[Check]:
    """A replan that keeps a subtask's id and loses its check has as good as dropped it."""
    first = work.first_planned_as
    return [check for check in first.verify if check not in work.spec.verify] if first else []


async def _abandoned(case: Case, work: PlannedWork, check: Check) -> Finding | None:
    first = work.first_planned_as or work.spec
    if await _passes(
        case, check, first.each.glob if first.each else first.files, case.whole.old, case.brief.tree
    ):
        return None
    text = f"A replan took `{describe(check)}` from subtask {first.id}, and that check fails."
    return Finding("abandoned", first.id, "hold", text, subtask=first.id)


async def _passes(case: Case, check: Check, files: Sequence[str], since: str, tree: str) -> bool:
    return not await _refusals(case, check, files, since, tree)


async def _refusals(case: Case, check: Check, files: Sequence[str], since: str, tree: str) -> list[Finding]:
    change = TreeChange(case.trees, since, tree)
    if isinstance(check, Absent):
        found = await asyncio.to_thread(check_absent, check, change, files, case.denied)
        return Verdict(list(found)).refusals
    paths = list(await asyncio.to_thread(existing, change, files)) if files and "{files}" in check else ["."]
    if not paths:
        return []  # its files have been deleted, so there is nothing left for it to be about
    judged = await case.commands.judge(tree, with_files(check, paths), case.baseline, case.record)
    return Verdict(list(judged.found)).refusals
