"""A later subtask may not quietly undo what an earlier one was checked for."""

import pytest

from tests.support.cli import in_turn, states
from tests.support.forked import task, writes

ALIASED = "def fetch(): pass\nget = fetch\n"


@pytest.mark.parametrize(
    ("own_check", "later_check"),
    [
        ("grep -q new a.txt", []),
        ({"absent": "^a$"}, []),
        ("grep -q new {files}", ["grep -q more a.txt"]),
    ],
)
def test_it_is_held_and_kept_off_the_branch(oxherd, own_check, later_check):
    oxherd.script = in_turn(first=[writes("a.txt", "new\n")], later=[writes("a.txt", "a\nmore\n")])
    first = task("first", files=["a.txt"], verify=[own_check])
    status = oxherd.run(first, task("later", files=["a.txt"], after=["first"], verify=later_check), code=3)
    assert "first's check" in status["asks"][0]["text"]
    assert oxherd.show(status, "a.txt") == "new"
    assert states(status) == {"first": "landed", "later": "held"}
    assert oxherd.show(oxherd.json("approve", "last"), "a.txt") == "a\nmore"


def test_it_is_held_when_the_undoing_is_in_another_file(oxherd):
    oxherd.script = in_turn(first=[writes("a.txt", "b\n")], later=[writes("b.txt", "other\n")])
    status = oxherd.run(task("first", verify=["cmp a.txt b.txt"]), task("later", after=["first"]), code=3)
    assert oxherd.show(status, "b.txt") == "b"


@pytest.mark.parametrize("forbids", [{"absent": r"\bget\b"}, "! grep -qw get a.txt"])
def test_a_plan_means_it_when_the_later_check_forbids_what_the_earlier_subtask_wrote(oxherd, forbids):
    oxherd.make_repo({"a.txt": "def get(): pass\n"})
    oxherd.script = in_turn(alias=[writes("a.txt", ALIASED)], drop=[writes("a.txt", "def fetch(): pass\n")])
    alias = task("alias", files=["a.txt"], verify=["grep -q 'get = fetch' a.txt"])
    assert oxherd.run(alias, task("drop", files=["a.txt"], verify=[forbids]))["status"] == "done"


def test_a_done_check_speaks_for_the_result_and_the_summary_still_says_so(oxherd):
    oxherd.script = in_turn(first=[writes("a.txt", "new\n")], later=[writes("a.txt", "last\n")])
    subtasks = task("first", verify=["grep -q new a.txt"]), task("later", after=["first"])
    shown = oxherd("run", "--plan", oxherd.notes_plan(*subtasks, done=["grep -q last a.txt"])).stdout
    assert "first's check `grep -q new a.txt`" in shown and "verified" not in shown
