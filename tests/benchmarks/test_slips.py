"""The slips benchmark deals its cases blind and counts them fairly. Its packages are not downloaded here."""

import random

from benchmarks.slips.checking import Result, dealt, tally
from benchmarks.slips.corpus import cases_of, load_refactors


def test_four_players_get_every_case_once_and_no_refactor_twice():
    refactors = load_refactors()
    hands = dealt(refactors, 4, random.Random(1))
    names = [case.name for hand in hands for case in hand]
    assert sorted(names) == sorted({case.name for refactor in refactors for case in cases_of(refactor)})
    for hand in hands:
        assert len({case.refactor.name for case in hand}) == len(hand)
        assert {case.slip is None for case in hand} == {True, False}


def test_only_a_regression_counts_as_found_and_any_stop_of_a_right_result_counts_against_it():
    def result(name, has_slip, exit_code, *kinds):
        return Result(
            name, "go", has_slip, "1", exit_code, [{"kind": kind} for kind in kinds], 2, 100, 10, 0.5
        )

    lines = tally(
        [
            result("found", True, 1, "regression"),
            result("excused", True, 0, "minor"),
            result("lucky", True, 3),
            result("held", False, 3),
            result("passed", False, 0, "intended"),
        ]
    )
    assert "| all | 3 | 1 | 1 | 2 | 1 |" in lines
    assert [line.split(" (")[0] for line in lines[-3:]] == [
        "Missed: excused",
        "Missed: lucky",
        "Stopped: held",
    ]
