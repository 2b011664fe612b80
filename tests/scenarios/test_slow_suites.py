"""With a slow suite a change lands on the tests that it can affect, and "done" still takes them all."""

from core.steps import Checked, Opened
from supervisor.journal.events import BaselineTaken
from tests.support.cli import UNITTEST, states, wait_until
from tests.support.fees import FEES, RIGHT, examining, with_examiner
from tests.support.forked import GIVE_UP, task, writes

NAMES = ["a", "b", "c", "d"]
TEST = "import unittest\n\n{imports}\n\n\nclass Test(unittest.TestCase):\n    def test_it(self):\n        {body}\n"


def project(seconds=2.1):
    files = {f"{name}.py": "VALUE = 1\n" for name in [*NAMES, "plugin"]}
    for name in NAMES:
        files[f"test_{name}.py"] = TEST.format(
            imports=f"import {name}", body=f"self.assertEqual({name}.VALUE, 1)"
        )
    # No import statement and no word of this test leads to the module that it loads.
    hidden = "self.assertEqual(__import__('nigulp'[::-1]).VALUE, 1)"
    return files | {
        "test_hidden.py": TEST.format(imports="", body=hidden),
        "test_slow.py": TEST.format(imports="import time", body=f"time.sleep({seconds})"),
    }


def right(name):
    return writes(f"{name}.py", "VALUE = 2 - 1\n")


def wrong(name):
    return writes(f"{name}.py", "VALUE = 2\n")


def whole_runs(oxherd):
    checks = [entry.event for entry in oxherd.entries(Checked)]
    return [check.purpose for check in checks if check.command == UNITTEST and not check.cached]


def run(oxherd, *subtasks, code=0):
    return oxherd.run(*subtasks, verify=[UNITTEST], options=["--no-examine"], code=code)


def test_every_culprit_of_a_stack_goes_back_at_once_and_the_baseline_serves_the_next_run(oxherd):
    oxherd.make_repo(project())
    oxherd.script = lambda r: (wrong if r.subtask in "bd" and not r.step else right)(r.subtask)
    assert set(states(run(oxherd, *map(task, NAMES))).values()) == {"landed"}
    assert [len(oxherd.requests(name)) for name in NAMES] == [1, 2, 1, 2]
    told = oxherd.requests("b")[1].last
    assert "test_b.py" in told and "test_d.py" not in told
    assert whole_runs(oxherd) == ["baseline", "merge", "merge"]

    oxherd.script = lambda request: right(request.subtask)
    run(oxherd, task("a"), task("b", after=["a"]), task("c", after=["b"]))
    assert whole_runs(oxherd) == ["merge"]


def test_a_break_that_selection_cannot_see_is_caught_blamed_and_mended(oxherd):
    oxherd.make_repo(project())
    replies = {"plugin": wrong("plugin"), "mend-1": right("plugin")}
    oxherd.script = lambda request: replies.get(request.subtask) or right(request.subtask)
    status = run(oxherd, task("a"), task("plugin", after=["a"]), task("b", after=["plugin"]))
    [mending] = oxherd.requests("mend-1")
    assert "Subtask plugin broke test_hidden.py" in mending.text
    assert (len(oxherd.requests("b")), oxherd.requests("planner")) == (1, [])
    assert oxherd.show(status, "plugin.py") == "VALUE = 2 - 1"


def test_the_examiner_starts_beside_the_last_run_and_is_not_asked_again(oxherd):
    # Only the changed code is slow, so the baseline costs no time.
    waits = TEST.format(imports="import time, fees", body="time.sleep(9 * hasattr(fees, 'NEW'))")
    oxherd.make_repo(FEES | {"test_slow.py": waits})
    oxherd.script = with_examiner(examining(), tidy=[writes("fees.py", f"{RIGHT}\n\nNEW = True\n")])
    oxherd.run(task("tidy"), verify=[UNITTEST])
    events = [entry.event for entry in oxherd.entries(Opened | Checked)]
    *_, last_opened = (at for at, event in enumerate(events) if isinstance(event, Opened))
    assert "merge" in [event.purpose for event in events[last_opened + 1 :]]
    assert len(oxherd.requests("examiner")) == 1
    assert "fees.py: fee" not in oxherd("status", "last").stdout


def test_an_unfinished_branch_says_what_has_not_run_on_it(oxherd):
    oxherd.make_repo(project())
    oxherd.configure(limits={"replans": 0})
    oxherd.script = lambda request: right("a") if request.subtask == "a" else GIVE_UP
    assert run(oxherd, task("a"), task("b", after=["a"]), code=3)["branch"]
    assert "The whole suite has not passed on this branch" in oxherd("status").stdout


def test_coders_start_beside_a_slow_baseline_and_stop_when_it_proves_unfit(oxherd):
    oxherd.make_repo({"a.txt": "a\n"})

    def script(request):
        assert not oxherd.entries(BaselineTaken)
        wait_until(lambda: oxherd.json("status")["status"] != "running")
        return GIVE_UP

    oxherd.script = script
    failed = oxherd("run", "--plan", oxherd.plan(task("a"), verify=["sleep 6; false"]), code=2)
    assert "cannot guard this change" in failed.stderr and oxherd.requests("a")
