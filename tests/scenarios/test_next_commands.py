"""Every command that `status` prints under "Next" works in that state."""

import shlex
import shutil
import subprocess
import threading

import pytest

from tests.support.cli import finish, in_turn, shell, states, wait_until
from tests.support.forked import GIVE_UP, SOUND, submit, task, writes
from tests.support.model_server import Failure, Reply, call
from tests.support.repos import commit_files

ASK = Reply(call("ask_human", question="Which way?"))
RIGHT = writes("a.txt", "new\n")


def done(oxherd):
    oxherd.run(task("a", run="echo new > a.txt"))


def done_on_uncommitted_work(oxherd):
    (oxherd.repo / "b.txt").write_text("edited\n")
    done(oxherd)


def awaiting_approval(oxherd):
    oxherd.script = in_turn(planner=[submit(task("a"))])
    oxherd("run", "Tidy up", "--verify", SOUND, code=3)


def two_questions(oxherd):
    oxherd.script = lambda request: ASK
    oxherd.run(task("a"), task("b"), code=3)


def asking_permission(oxherd):
    oxherd.script = in_turn(a=[Reply(shell("rm -rf *"))])
    oxherd.run(task("a"), code=3)


def held(oxherd):
    oxherd.script = in_turn(a=[Reply(finish())])
    oxherd.run(task("a"), code=3)


def stalled(oxherd):
    oxherd.configure(limits={"replans": 0})
    oxherd.script = in_turn(a=[GIVE_UP])
    oxherd.run(task("a"), code=3)


def failed(oxherd):
    stalled(oxherd)
    oxherd("deny", "last", code=1)


def failed_at_the_gate(oxherd):
    oxherd.configure(limits={"repairs": 0})
    oxherd.run(task("b", run="echo new > b.txt"), done=["grep -q new a.txt"], code=1)


def with_a_bad_baseline(oxherd):
    oxherd("run", "--plan", oxherd.notes_plan(task("a"), verify=["false"]), code=2)


def replanning_with_a_question(oxherd):
    oxherd.script = in_turn(a=[GIVE_UP], planner=[ASK])
    oxherd.run(task("a"), code=3)


def cancelled_while_replanning(oxherd):
    replanning_with_a_question(oxherd)
    oxherd("cancel", "last")


def out_of_money(oxherd):
    oxherd.run(task("a"), options=["--budget", "0.000001"], code=3)


def paused_in_a_rerun(oxherd):
    oxherd.script = in_turn(a=[RIGHT, Failure(401, {"error": {"message": "Bad key"}})])
    oxherd.run(task("a"))
    oxherd("rerun", "last", "a", code=3)


def next_commands(oxherd):
    listed = oxherd("status").stdout.partition("\nNext:\n")[2]
    return [
        shlex.split(line.replace("MONEY", "5").replace('"..."', '"Go on"')) for line in listed.splitlines()
    ]


def try_command(oxherd, words):
    if words[0] == "git":
        subprocess.run(words, cwd=oxherd.repo, check=True, capture_output=True)
        return
    ran = oxherd(*words[1:], code=None)
    assert ran.returncode in (0, 1, 3) and "Traceback" not in ran.stderr, (words, ran.stderr)
    if words[1] in ("rerun", "resume", "approve"):
        assert ran.returncode == 0 or "Waiting" in ran.stdout, (words, ran.stdout)


@pytest.mark.parametrize(
    "reach",
    [
        done,
        done_on_uncommitted_work,
        awaiting_approval,
        two_questions,
        asking_permission,
        held,
        stalled,
        failed,
        failed_at_the_gate,
        with_a_bad_baseline,
        replanning_with_a_question,
        cancelled_while_replanning,
        out_of_money,
        paused_in_a_rerun,
    ],
)
def test_each_command_works_in_that_state(oxherd, reach):
    oxherd.notes_plan(task("a"))
    reach(oxherd)
    commands, saved = next_commands(oxherd), oxherd.folder / "saved"
    assert commands
    for name in ("home", "repo"):
        shutil.copytree(oxherd.folder / name, saved / name, symlinks=True)
    for words in commands:
        for name in ("home", "repo"):
            shutil.rmtree(oxherd.folder / name)
            shutil.copytree(saved / name, oxherd.folder / name, symlinks=True)
        oxherd.script = lambda request: submit(task("a")) if request.role == "planner" else RIGHT
        try_command(oxherd, words)


def test_each_command_works_while_the_run_is_at_work(oxherd):
    released = threading.Event()
    oxherd.script = lambda request: released.wait(60) and RIGHT
    running = oxherd.start("run", "--plan", oxherd.notes_plan(task("a")))
    wait_until(lambda: oxherd.requests("a"))
    follow, cancel = next_commands(oxherd)
    following = oxherd.start(*follow[1:])
    oxherd(*cancel[1:])
    released.set()
    assert "Do a." in following.communicate()[0] and following.returncode == 0
    running.communicate()


@pytest.mark.parametrize("reach", [replanning_with_a_question, cancelled_while_replanning])
def test_a_failed_subtask_is_rerun_although_the_planner_was_at_work(oxherd, reach):
    reach(oxherd)
    oxherd.script = in_turn(a=[RIGHT])
    status = oxherd.json("rerun", "last", "a", "--hint", "Try again")
    assert (states(status), status["asks"]) == ({"a": "landed"}, [])


def test_if_that_rerun_fails_the_planners_question_still_stands(oxherd):
    replanning_with_a_question(oxherd)
    assert "Which way?" in oxherd.json("rerun", "last", "a", code=1)["asks"][0]["text"]
    oxherd.script = in_turn(planner=[submit(task("a"))], a=[RIGHT])
    assert oxherd.json("answer", "last", "This way")["status"] == "done"


def test_an_update_of_a_follow_up_keeps_and_verifies_the_earlier_runs_changes(oxherd):
    oxherd.run(task("a", run="echo first > a.txt"))
    oxherd.run(task("b", run="echo second > b.txt"), options=["--from", "last"])
    commit_files(oxherd.repo, {"c.txt": "moved on\n"})
    status = oxherd.json("update", "last", "--onto", "main")
    assert [oxherd.show(status, f"{name}.txt") for name in "abc"] == ["first", "second", "moved on"]

    commit_files(oxherd.repo, {"a.txt": "clashes\n"})
    oxherd.script = lambda request: GIVE_UP
    assert "earlier result stands" in oxherd.json("update", "last", "--onto", "main", code=1)["error"]
