"""Where the goal asks for a new value, the examiner can say which, and plain code holds the result to that."""

import pytest

from agents.examiner.sorting import Judgement, is_foreseen
from agents.examiner.trial import Trial
from core.examination import Probe

CHECK = """def check(number):
    if len(number) != 8:
        raise ValueError("bad")
"""
PROBE = """import numbers_in_forms
try:
    numbers_in_forms.check("1")
except ValueError as error:
    print("too short:", *error.args)
"""
RUN_PROBE = (
    "run_probe",
    {"files": [{"path": "probe.py", "content": PROBE}], "command": "python -S probe.py"},
)


def raising(*arguments):
    return {"numbers_in_forms.py": ('"bad"', ", ".join(map(repr, arguments)))}


def submit(kind, expected, **more):
    return "submit_findings", {"findings": [{"label": "too *", "kind": kind, "expected": expected}], **more}


@pytest.fixture
async def rig(open_rig):
    return await open_rig({"numbers_in_forms.py": CHECK})


async def test_a_difference_that_was_foreseen_takes_no_second_call(rig):
    replies = [RUN_PROBE, submit("intended", "length", if_clean=True)], [submit("regression", "")]
    found = await rig.examine(raising("bad", "length"), *replies)
    assert (len(rig.asked), [one.kind for one in found.differences]) == (1, ["intended"])
    found = await rig.examine(raising("worse", "length"), *replies)
    assert (len(rig.asked), [one.kind for one in found.differences]) == (2, ["regression"])


@pytest.mark.parametrize("kind", ["regression", "intended"])
async def test_a_wrong_new_value_stands_until_it_shows_what_was_expected(rig, kind):
    wrong = await rig.examine(raising("bad", "birth date"), [RUN_PROBE], [submit(kind, "length")])
    assert "too short: was bad, is now bad birth date. It should show length." in wrong.witnesses()
    still_wrong = await rig.examiner.run_kept(wrong, rig.tree(raising("bad", "date")))
    assert [(one.new, one.expected) for one in still_wrong.regressions] == [("bad date", "length")]
    mended = await rig.examine(raising("bad", "length"), earlier=wrong, skipped="no model")
    assert [one.kind for one in mended.differences] == ["intended"]
    assert [one.new for one in mended.mended] == ["bad birth date"]


async def test_a_mend_may_move_an_intended_value_but_the_examiner_sorts_it_again(rig):
    files = [{"path": "probe.py", "content": f'{PROBE}    print("all names:", *error.args[1:])\n'}]
    findings = [
        {"label": "too short", "kind": "regression", "expected": "length"},
        {"label": "all names", "kind": "intended"},
    ]
    replies = [("run_probe", RUN_PROBE[1] | {"files": files})], [("submit_findings", {"findings": findings})]
    wrong = await rig.examine(raising("bad", "birth date"), *replies)
    assert (await rig.examiner.run_kept(wrong, rig.tree(raising("bad", "length")))).regressions == []
    unsorted = await rig.examine(raising("bad", "length"), earlier=wrong, skipped="no model")
    assert [one.label for one in unsorted.regressions] == ["all names"]


async def test_a_part_of_the_old_value_does_not_mend_a_regression(rig):
    wrong = await rig.examine(raising("good"), [RUN_PROBE], [submit("regression", "bad")])
    nearly = await rig.examiner.run_kept(wrong, rig.tree(raising("not bad")))
    assert [one.new for one in nearly.regressions] == ["not bad"]


@pytest.mark.parametrize(
    ("old", "new", "is_known"),
    [
        ("None", "NotFound", True),
        ("AppError: no row", "NotFound: no row", True),
        ("['AppError'], 'no row'", "['NotFound', 'AppError'], 'no row'", True),
        ("AppError: no row", "Conflict: no row", False),
        ("AppError: no row", "NotFound: no key", False),
        ("AppError: no row", "NotFound: row", False),
        ("AppError: no row", "NotFoundHere: no row", False),
        ("AppError: 5", "NotFound: -5", False),
        ("AppError: []", "NotFound: ()", False),
        ("AppError: no row", "NotFound", False),
    ],
)
def test_a_difference_is_foreseen_only_if_nothing_else_in_the_value_changed(old, new, is_known):
    trial = Trial(Probe((), "true"), old={"find": old}, new={"find": new})
    assert is_foreseen(trial, [Judgement(label="find", kind="intended", expected="NotFound")]) is is_known
