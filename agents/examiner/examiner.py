"""Examining a whole change: what is new since last time, in parts, beside the probes that were kept."""

import asyncio
import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from agents.codemap.codemap import CodeMap
from agents.examiner.conversation import Assignment, Conclusion, Conversation
from agents.examiner.share import SPENT, Allowance, Share, tokens_of_a_call
from agents.examiner.sorting import Judgement, carried_over, judged
from agents.examiner.subjects import REPEATED, Subject, Subjects, divide, size_of
from agents.examiner.trial import Bench
from agents.runtime.collaborators import Collaborators
from core.account import Account
from core.examination import Covered, Difference, Examination, Part
from core.globs import Globs
from core.listing import capped
from core.tasks import together
from core.trees import Trees
from sandbox.api import Sandbox, Session

PARTS_AT_ONCE = 4
UNCALLED = "no probe called the function"
_SHOWN_RENAMES = 30

# From a part's name, which is also that of its transcript, and a session for its commands.
TeamFactory = Callable[[str, Session], Collaborators]


@dataclass(frozen=True)
class ExaminerBrief:
    goal: str
    base: str  # a tree, like `tree`
    tree: str
    account: Account
    earlier: Examination | None
    tokens: int  # what is left of the examiner's share of the budget
    skipped: str = ""  # why no model may be asked
    verify: Sequence[str] = ()
    unchecked: Sequence[str] = ()


@dataclass(frozen=True)
class Examiner:
    sandbox: Sandbox
    trees: Trees
    codemap: CodeMap
    denied: Globs
    redact: Callable[[str], str]
    team: TeamFactory
    note_made_up: Callable[[str], None]  # tells `redact` of a text that a model wrote

    async def examine(self, brief: ExaminerBrief) -> Examination:
        bench = Bench(self.sandbox, self.trees, brief.base, brief.tree, self.redact, self.note_made_up)
        earlier = brief.earlier or Examination()
        reader = Subjects(self.trees, brief.base, brief.tree, brief.account, self.denied)
        subjects = await asyncio.to_thread(reader.all)
        current = {subject.covered for subject in subjects}
        kept = [_narrowed(part, current) for part in await _run_again(earlier, bench)]
        kept = [part for part in kept if part.covered or part.probes]
        known = {one for part in kept for one in part.covered}
        fresh = [subject for subject in subjects if subject.covered not in known]
        if brief.skipped:
            fresh = [replace(subject, why_not=brief.skipped) for subject in fresh]
        vouched = {one for part in kept if part.examined for one in part.covered}
        examined = [subject for subject in subjects if subject.covered in vouched]
        groups, repeats = divide([subject for subject in fresh if not subject.why_not], examined)
        omitted = [
            *(one for one in fresh if one.why_not),
            *(replace(one, why_not=REPEATED) for one in repeats),
        ]

        seen = {(one.label, one.kind) for one in earlier.differences}
        regressions = Examination(parts=tuple(kept)).regressions
        to_sort = [one for one in regressions if (one.label, one.kind) not in seen]
        asked, judgements = await self._ask(brief, bench, groups, to_sort)
        kept = [_sorted(part, to_sort, judgements) for part in kept]
        found = Examination(brief.base, brief.tree, (*kept, *asked, *_left_out(omitted)))
        return replace(found, mended=_mended(earlier, found))

    async def run_kept(self, examination: Examination, tree: str) -> Examination:
        """What the kept probes show on a mend. No model is asked.

        A mend may also move a value that was allowed to differ. That is left for the next examination to sort.
        """
        bench = Bench(self.sandbox, self.trees, examination.base, tree, self.redact, self.note_made_up)
        allowed = {one.label for one in examination.differences}
        allowed -= {one.label for one in examination.regressions}
        parts = [_without_labels(part, allowed) for part in await _run_again(examination, bench)]
        return Examination(examination.base, tree, tuple(parts))

    async def _ask(
        self, brief: ExaminerBrief, bench: Bench, groups: list[list[Subject]], to_sort: list[Difference]
    ) -> tuple[list[Part], list[Judgement]]:
        """The parts, and the judgements of the first, which is also shown `to_sort`."""
        share, slots = Share(brief.tokens), asyncio.Semaphore(PARTS_AT_ONCE)
        judgements: list[Judgement] = []

        async def examine_part(group: list[Subject]) -> list[Part]:
            is_first = group is groups[0]
            renames = _renames_for(group, brief.account, self.denied)
            own_to_sort = to_sort if is_first else []
            assignment = Assignment(brief.goal, group, brief.verify, renames, own_to_sort, brief.unchecked)
            covered = tuple(subject.covered for subject in group)
            name = _name_of(brief, covered)
            async with slots:
                conclusion = await self._converse(name, bench, assignment, share)
            if conclusion is None:
                return [Part("", covered, why_not=SPENT)]
            if is_first:
                judgements.extend(conclusion.judgements)
            return _parts_of(name, group, conclusion)

        concluded = await together(examine_part(group) for group in groups)
        return [part for parts in concluded for part in parts], judgements

    async def _converse(
        self, name: str, bench: Bench, assignment: Assignment, share: Share
    ) -> Conclusion | None:
        """None when the share cannot pay for a probe and for sorting what it shows."""
        session = self.sandbox.session()
        try:
            team = self.team(name, session)
            needed = 0 if team.history else 2 * tokens_of_a_call(size_of(assignment.subjects))
            if needed and needed > share.left:
                return None
            allowance = Allowance(team.model, share, needed)
            conclusion = await Conversation(
                replace(team, model=allowance), self.codemap, bench, assignment
            ).conclude()
            allowance.give_back()
            return conclusion
        finally:
            await session.close()


def _parts_of(name: str, group: Sequence[Subject], conclusion: Conclusion) -> list[Part]:
    reached = tuple(one.covered for one in group if one.entry not in conclusion.uncalled)
    missed = tuple(one.covered for one in group if one.entry in conclusion.uncalled)
    part = Part(name, reached, tuple(conclusion.probes), conclusion.why_not)
    return [part, Part(name, missed, why_not=UNCALLED)] if missed else [part]


async def _run_again(earlier: Examination, bench: Bench) -> list[Part]:
    if (earlier.base, earlier.tree) == (bench.base, bench.tree):
        return list(earlier.parts)

    async def run_part(part: Part) -> Part:
        trials = [await bench.trial(kept.probe) for kept in part.probes]
        probes = tuple(
            carried_over(kept, trial, same_base=earlier.base == bench.base)
            for kept, trial in zip(part.probes, trials, strict=True)
        )
        if part.examined and all(trial.fault for trial in trials):
            return replace(part, probes=probes, why_not="the examiner's probe no longer runs")
        return replace(part, probes=probes)

    return await together(run_part(part) for part in earlier.parts)


def _narrowed(part: Part, current: set[Covered]) -> Part:
    """A part still vouches for the definitions that it really examined, as long as they read as they did."""
    # The model has seen the functions that it chose not to call, so asking again would only cost.
    if not part.examined and part.why_not != UNCALLED:
        return replace(part, covered=(), probes=tuple(kept for kept in part.probes if kept.differences))
    return replace(part, covered=tuple(one for one in part.covered if one in current))


def _without_labels(part: Part, labels: set[str]) -> Part:
    probes = [
        replace(kept, differences=tuple(one for one in kept.differences if one.label not in labels))
        for kept in part.probes
    ]
    return replace(part, probes=tuple(probes))


def _sorted(part: Part, to_sort: Sequence[Difference], judgements: Sequence[Judgement]) -> Part:
    probes = []
    for kept in part.probes:
        differences = tuple(judged(one, judgements) if one in to_sort else one for one in kept.differences)
        probes.append(replace(kept, differences=differences))
    return replace(part, probes=tuple(probes))


def _mended(earlier: Examination, found: Examination) -> tuple[Difference, ...]:
    differing = {difference.label for difference in found.differences}
    wrong = {difference.label for difference in found.regressions}
    caught = {difference.label: difference for difference in (*earlier.mended, *earlier.regressions)}
    return tuple(one for label, one in caught.items() if label not in (wrong if one.expected else differing))


def _left_out(subjects: Sequence[Subject]) -> list[Part]:
    by_reason: dict[str, list[Covered]] = {}
    for subject in subjects:
        by_reason.setdefault(subject.why_not, []).append(subject.covered)
    return [Part("", tuple(covered), why_not=reason) for reason, covered in by_reason.items()]


def _name_of(brief: ExaminerBrief, covered: Sequence[Covered]) -> str:
    """The same after a kill, so that the conversation is found again."""
    digest = hashlib.sha256(repr((brief.base, brief.tree, covered)).encode()).hexdigest()
    return f"part-{digest[:8]}"


def _renames_for(subjects: Sequence[Subject], account: Account, denied: Globs) -> list[str]:
    """What a probe of these subjects may have to import under two names."""
    words = {word for subject in subjects for word in re.findall(r"\w+", "\n".join(subject.sections))}
    lines = [f"{move.old_path} is now {move.path}" for move in account.moves if move.path not in denied]
    for rename in account.renames:
        names = {name.rpartition(".")[2] for name in (rename.old_name, rename.name)}
        if names & words and rename.path not in denied and rename.old_path not in denied:
            lines.insert(0, f"{rename.old_name} in {rename.old_path} is now {rename.name} in {rename.path}")
    return capped(lines, _SHOWN_RENAMES)
