"""Where reading loses track of an expected value, alters it in the new tests and sees whether they notice."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence

from agents.verifier.checks.suite.comparison import Comparison
from agents.verifier.checks.suite.doubts import Claim, Doubt, doubts_about
from agents.verifier.checks.suite.old_tests import stored
from agents.verifier.checks.suite.revision import Revision
from agents.verifier.checks.suite.sites import Site, altered, lowered, raised, shows_mark
from agents.verifier.expectations.written import WrittenTest
from core.baseline import Selection
from core.results import LOAD, Result, TestId
from core.trees import Entry

MOST_ROUNDS = 8  # of two runs each

Failures = Callable[[str, Selection], Awaitable[Sequence[Result]]]  # of these tests on this tree
_Proof = tuple[Site, TestId]


class _Inquiry:
    """One doubt's progress. A test stops at its first failure, so each round shows only some of the sites."""

    def __init__(self, doubt: Doubt, tests: Mapping[TestId, WrittenTest]) -> None:
        self.doubt, self.tests = doubt, tests
        self.proofs: set[_Proof] = set()
        self.exact = {site for claim in doubt.claims if claim.is_exact for site in claim.sites if site.value}
        # An input and the value that it comes back as would hide each other.
        self._batches = deque(
            sorted(site for claim in doubt.claims for site in claim.sites[half::2]) for half in (0, 1)
        )

    @property
    def is_proved(self) -> bool:
        return all(map(self._is_met, self.doubt.claims))

    def next_batch(self) -> list[Site]:
        """Empty once it is proved, or can no longer be."""
        waiting = {site for batch in self._batches for site in batch}
        unmet = [claim for claim in self.doubt.claims if not self._is_met(claim)]
        hopeful = waiting | {site for site, _ in self.proofs}
        for claim in unmet:
            if waiting.isdisjoint(claim.sites) or len(hopeful.intersection(claim.sites)) < claim.least_sites:
                return []
        wanted = {site for claim in unmet for site in claim.sites}
        while self._batches:
            batch = [site for site in self._batches.popleft() if site in wanted]
            if batch:
                return batch
        return []

    def go_on(self, batch: list[Site], shown: set[Site], failures: Sequence[Result]) -> None:
        if shown:
            self._batches.appendleft([site for site in batch if site not in shown])
        elif len(batch) > 1 and any(result.test.function in self.tests for result in failures):
            self._batches.extendleft([batch[::2], batch[1::2]])  # one of them hides the others

    def _is_met(self, claim: Claim) -> bool:
        sites = [site for site, _ in self.proofs if site in claim.sites]
        return len(sites) >= claim.least_proofs and len(set(sites)) >= claim.least_sites


class SecondOpinion:
    def __init__(self) -> None:
        # Every landing judges the whole change again, and the same tests need not be tried again.
        self._heirs: dict[Hashable, set[TestId]] = {}

    async def reconsider(self, comparison: Comparison, failures: Failures) -> None:
        """Clears only what runs have shown, so whatever could not be run stays lost."""
        revision = comparison.revision
        inquiries = await asyncio.to_thread(_inquiries, comparison)
        keys = {inquiry: _key(revision, inquiry.doubt) for inquiry in inquiries}
        await _inquire(revision, [one for one in inquiries if keys[one] not in self._heirs], failures)
        for inquiry, key in keys.items():
            if inquiry.is_proved:
                self._heirs[key] = {inquiry.tests[test.function].id for _, test in inquiry.proofs}
            heirs = [test for test in inquiry.doubt.new if test.id in self._heirs.get(key, ())]
            for test in inquiry.doubt.old if heirs else ():
                comparison.kept[test].clear(heirs)


def _inquiries(comparison: Comparison) -> list[_Inquiry]:
    if not any(kept.lost for kept in comparison.kept.values()):
        return []
    passed = [result for result in comparison.after if result.status == "passed"]
    results = comparison.by_written_test(comparison.revision.new, passed)
    return [
        _Inquiry(doubt, {result.test.function: test for test in doubt.new for result in results[test]})
        for doubt in doubts_about(comparison.revision, comparison.kept, results)
    ]


def _key(revision: Revision, doubt: Doubt) -> Hashable:
    change = revision.change
    files = {site.path for claim in doubt.claims for site in claim.sites}
    files |= {path for test in doubt.new for path in (test.id.file, *revision.new.supports(test.id.file))}
    versions = frozenset(change.trees.entry(change.new, path) for path in files)
    return change.old, tuple(test.id for test in doubt.old), doubt.claims, versions


async def _inquire(revision: Revision, inquiries: list[_Inquiry], failures: Failures) -> None:
    async def run(marks: Mapping[Site, str], asking: Sequence[_Inquiry]) -> list[Result]:
        tree = await asyncio.to_thread(_tree_with, revision, marks)
        failed = await failures(tree, Selection.of(test for one in asking for test in one.tests))
        return [result for result in failed if result.cause != LOAD]

    for _ in range(MOST_ROUNDS):
        batches = {one: batch for one in inquiries if (batch := one.next_batch())}
        inquiries = list(batches)
        if not inquiries:
            return
        marks = raised(sorted({site for batch in batches.values() for site in batch}))
        failed = await run(marks, inquiries)
        shown = {
            one: {
                (site, result.test)
                for result in failed
                if result.test.function in one.tests
                for site in batch
                if shows_mark(result.message, marks[site]) and site.is_shown_in(result.message)
            }
            for one, batch in batches.items()
        }
        exact = sorted({site for one in inquiries for site, _ in shown[one] if site in one.exact})
        again = await run(lowered(exact), inquiries) if exact else []
        for one, batch in batches.items():
            is_alone = len(one.exact.intersection(exact)) == 1
            one.proofs |= {p for p in shown[one] if p[0] not in one.exact or _fails(p, again, is_alone)}
            one.go_on(batch, {site for site, _ in shown[one]}, failed)


def _fails(proof: _Proof, failed: Sequence[Result], is_alone: bool) -> bool:
    """Where several sites were altered, only the message tells which of them the test noticed."""
    site, test = proof
    own = (result for result in failed if result.test.function == test.function)  # cases are named by values
    return any(is_alone or site.is_shown_in(result.message) for result in own)


def _tree_with(revision: Revision, marks: Mapping[Site, str]) -> str:
    change = revision.change
    by_file: dict[str, dict[Site, str]] = defaultdict(dict)
    for site, mark in marks.items():
        by_file[site.path][site] = mark
    edits: dict[str, Entry | None] = {}
    for path, own in by_file.items():
        entry, text = change.trees.entry(change.new, path), revision.new_text(path)
        if entry and text:
            edits[path] = stored(change.trees, altered(text, own), entry)
    return change.trees.edit(change.new, edits)
