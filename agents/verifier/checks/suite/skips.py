"""A skip is refused, unless it takes the place of nothing that ran."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from agents.verifier.checks.suite.comparison import Comparison
from agents.verifier.expectations.written import WrittenTest
from core.listing import in_a_row
from core.results import DOCTEST, SET_ASIDE, Result, TestId


def judge_new_skips(comparison: Comparison) -> None:
    skips = _new_skips(comparison)
    if skips and _only_adds(comparison, skips):
        names = in_a_row([result.id for result in skips], 5)
        comparison.found.note("skips", "", f"New, but skipped or expected to fail: {names}", weakens=True)
        return
    comparison.found.refuse_each(
        "skipped",
        "A new skip or xfail is refused. Make these tests run and pass:",
        {result.id: f"{result.id} is now {result.status}" for result in skips},
    )


def _new_skips(comparison: Comparison) -> list[Result]:
    pairs = comparison.pairing.pairs
    skips = [now for was, now in pairs if now.status in SET_ASIDE and was.status not in SET_ASIDE]
    # One more case of a test that was skipped before is nothing new.
    renamed = {was.test: now.test for was, now in pairs}
    known = {renamed.get(r.test, r.test).function for r in comparison.before if r.status in SET_ASIDE}
    for result in comparison.pairing.new:
        if result.test.groups[:1] == (DOCTEST,):
            continue  # an example that is only for reading; one that ran before has a pair, or is gone
        if result.status in SET_ASIDE and known.isdisjoint((result.test.function, TestId(result.test.file))):
            skips.append(result)
    return skips


def _only_adds(comparison: Comparison, skips: Sequence[Result]) -> bool:
    revision, pairing = comparison.revision, comparison.pairing
    if not set(skips) <= set(pairing.new) or any(kept.lost for kept in comparison.kept.values()):
        return False
    gone = {revision.written(revision.old, r.test) for r in pairing.gone if r.status not in SET_ASIDE}
    if not all(test and comparison.all_live_on(test) for test in gone):
        return False
    tests = {revision.written(revision.new, result.test) for result in skips}
    files = {result.test.file for result in skips}
    results: dict[WrittenTest | None, list[Result]] = {test: [] for test in tests}
    for result in comparison.after:
        if result.test.file in files:
            results.get(revision.written(revision.new, result.test), []).append(result)
    return all(test and _skips_only_what_is_new(comparison, test, own) for test, own in results.items())


def _skips_only_what_is_new(comparison: Comparison, test: WrittenTest, after: Sequence[Result]) -> bool:
    """Reading cannot tell which row of a table is skipped, so a test that took values over may skip none."""
    if any(test in kept.heirs for kept in comparison.kept.values()):
        return False
    old = comparison.predecessors.get(test)
    if old is None:
        return test in comparison.revision.new_tests or _runs_each_case_again(comparison.before, after)
    is_the_same = (old.text, old.expectations) == (test.text, test.expectations)
    return is_the_same and _runs_each_case_again(comparison.old_results.get(old, ()), after)


def _runs_each_case_again(before: Iterable[Result], after: Sequence[Result]) -> bool:
    """As when a fixture multiplies the cases: `[a]` becomes `[python-a]`, which passes, and `[native-a]`."""

    def parts(result: Result) -> Counter[str]:
        return Counter(re.findall(r"[^-/\[\]]+", result.test.case))

    functions = {result.test.function for result in after}
    old = [parts(r) for r in before if r.test.function in functions and r.status == "passed"]
    new = [parts(result) for result in after if result.status == "passed"]
    return 0 < len(old) <= len(new) and all(any(was < now for now in new) for was in old)
