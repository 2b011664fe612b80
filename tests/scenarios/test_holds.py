"""Weaker tests, and weaker checks, need a person's word."""

import pytest

from tests.support import fees
from tests.support.calculator import PYTEST, UNITTEST_PROJECT
from tests.support.cli import CALC, UNITTEST, edit, finish, in_turn, states, write
from tests.support.forked import GIVE_UP, SOUND, edits, submit, task, writes
from tests.support.model_server import Reply
from tests.support.repos import git

TEST_SUB = "\n    def test_sub(self):\n        self.assertEqual(calc.sub(3, 2), 1)\n"
DELETE = edits("test_calc.py", TEST_SUB, "")
INSIST = Reply(finish("It is obsolete."))
RESTORE = writes("test_calc.py", CALC["test_calc.py"])


@pytest.fixture
def held(oxherd):
    oxherd.make_repo()
    oxherd.script = in_turn(drop=[DELETE, INSIST])
    status = oxherd.run(
        task("before", run="echo x > x.txt", files=["x.txt"]),
        task("drop", after=["before"]),
        task("later", run="echo y > y.txt", files=["y.txt"], after=["drop"]),
        verify=[UNITTEST],
        options=["--yes"],
        code=3,
    )
    assert states(status) == {"before": "landed", "drop": "held", "later": "landed"}
    assert oxherd.subjects(status) == ["Do before"]
    return status


def test_a_confirmed_hold_is_asked_once_and_lands_when_approved(oxherd, held):
    assert "test_sub" in oxherd.requests("drop")[1].last
    [ask] = held["asks"]
    assert "test_sub" in ask["text"] and "It is obsolete." in ask["text"]
    assert oxherd.json("resume", "last", code=3)["asks"] == [ask]
    status = oxherd.json("approve", "last")
    assert oxherd.subjects(status) == ["Do before", "Do drop", "Do later"]
    assert set(states(status).values()) == {"landed"}

    assert oxherd.json("rerun", "last", "before")["status"] == "done"
    oxherd.script = lambda request: INSIST if "needs a person" in request.last else DELETE
    assert "test_sub" in oxherd.json("rerun", "last", "drop", code=3)["asks"][0]["text"]
    assert oxherd.json("deny", "last", code=1)["status"] == "done"


def test_a_denied_hold_is_put_right_by_a_repair(oxherd, held):
    oxherd.script = in_turn(planner=[submit(task("restore"))], restore=[RESTORE])
    status = oxherd.json("deny", "last", "--feedback", "Keep that test")
    assert "Keep that test" in oxherd.requests("planner")[0].text
    assert git(oxherd.repo, "diff", "--name-only", "main", status["branch"]).split() == ["x.txt", "y.txt"]


def test_the_rerun_of_a_held_subtask_is_told_of_the_hold_afresh_and_can_undo_it(oxherd, held):
    undo = Reply(write("test_calc.py", CALC["test_calc.py"]), edit("calc.py", "a + b", "b + a"), finish())
    oxherd.script = lambda request: undo if "needs a person" in request.last else DELETE
    status = oxherd.json("rerun", "last", "drop")
    assert (status["status"], status["asks"]) == ("done", [])
    assert "test_sub" in oxherd.show(status, "test_calc.py")


def test_a_test_that_moves_across_two_subtasks_or_whose_removal_was_declared_needs_nobody(oxherd):
    oxherd.make_repo()
    moved = "import unittest\n\nimport calc\n\n\nclass CalcTest(unittest.TestCase):" + TEST_SUB
    oxherd.script = in_turn(drop=[DELETE, INSIST], add=[writes("test_more.py", moved)], declared=[DELETE])
    status = oxherd.run(task("drop"), task("add", after=["drop"]), verify=[UNITTEST])
    assert states(status) == {"drop": "landed", "add": "landed"}

    declared = [{"tests": "*test_sub", "reason": "Obsolete"}]
    assert oxherd.run(task("declared"), verify=[UNITTEST], test_changes=declared)["status"] == "done"
    assert len(oxherd.requests("declared")) == 1


@pytest.mark.parametrize("verb", ["approve", "deny"])
def test_a_replan_cannot_loosen_the_checks_without_a_person(oxherd, verb):
    oxherd.configure(limits={"replans": 1})
    looser = {
        "verify": ["true"],
        "done": ["grep BROKEN a.txt"],
        "test_changes": {"tests": "*", "reason": "Any"},
    }
    oxherd.script = in_turn(
        a=[GIVE_UP], planner=[submit(task("b"), **looser)], b=[writes("a.txt", "BROKEN\n")]
    )
    [ask] = oxherd.run(task("a"), done=["grep new a.txt"], options=["--yes"], code=3)["asks"]
    assert all(text in ask["text"] for text in (SOUND, "grep new a.txt", "let * go"))
    assert oxherd.requests("b") == []
    status = oxherd.json(verb, "last", code=0 if verb == "approve" else 3)
    assert states(status)["b"] == ("landed" if verb == "approve" else "failed")


def test_a_script_that_the_checks_run_is_as_frozen_as_they_are(oxherd):
    oxherd.make_repo({"a.txt": "old\n", "tools/done.sh": "grep -q new a.txt\n"})
    bend = writes("tools/done.sh", "true\n")
    oxherd.script = in_turn(
        a=[bend, GIVE_UP], planner=[submit(task("b", files=["tools/done.sh"]))], b=[bend], named=[bend]
    )
    done = ["sh ./tools/done.sh"]
    [ask] = oxherd.run(task("a", files=["a.txt"]), done=done, code=3)["asks"]
    assert "is run by a check" in oxherd.requests("a")[1].last
    assert "edits tools/done.sh" in ask["text"]
    assert oxherd.run(task("named", files=["tools"]), done=done)["status"] == "done"


def test_a_migration_that_loses_tests_is_refused_a_bent_test_is_told_and_a_right_one_lands(oxherd):
    oxherd.make_repo(UNITTEST_PROJECT | {"tests/test_other.py": "def test_other():\n    assert 1 + 1 == 2\n"})
    path = "tests/test_calc.py"
    plain = (
        "import calc\n\n\nclass CalcTest:\n    def test_add(self):\n        assert calc.add(1, 2) == 3\n\n"
        "    def test_sub(self):\n        assert calc.sub(5, 1) == 4\n"
    )
    right = plain.replace("CalcTest", "TestCalc")
    bent = Reply(write(path, right.replace("== 3", "== 2")), edit("calc.py", "a + b", "a * b"), finish())
    mended = Reply(write(path, right), edit("calc.py", "a * b", "a + b"), finish())
    oxherd.script = in_turn(migrate=[writes(path, plain), bent, mended])
    assert oxherd.show(oxherd.run(task("migrate"), verify=[PYTEST]), path) == right.strip()
    _, uncollected, weaker = (request.last for request in oxherd.requests("migrate"))
    assert "test_sub" in uncollected and "person" not in uncollected
    assert "test_add" in weaker and "a person will decide" in weaker


def test_a_regression_that_a_coder_mends_keeps_its_commit_since_nobody_refused_it(oxherd):
    oxherd.make_repo(fees.FEES)
    replies = {"tidy": [writes("fees.py", fees.SLIPPED)], "mend-1": [writes("fees.py", fees.RIGHT)]}
    oxherd.script = in_turn(examiner=fees.examining(), **replies)
    status = oxherd.run(task("tidy"), verify=[UNITTEST])
    assert oxherd.subjects(status) == ["Do tidy", "Restore behaviour that the refactor changed"]
