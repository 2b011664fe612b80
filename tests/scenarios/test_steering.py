"""People and processes around a run: answers, notes, time limits, stopping and sharing."""

import os
import signal
import threading
import time
from pathlib import Path

import pytest

from core.steps import ToolRan
from supervisor.journal.events import Answered, Asked, Finished, StatusChanged
from tests.support.cli import in_turn, shell, states, wait_until
from tests.support.forked import submit, task, writes
from tests.support.model_server import Reply, call

QUESTION = Reply(call("ask_human", question="Upper or lower?"))
A, B = writes("a.txt", "A\n"), writes("b.txt", "B\n")


@pytest.fixture
def gate(oxherd):
    """Subtask `slow` gets no reply until this is set."""
    opened, others = threading.Event(), in_turn(a=[A], asks=[QUESTION, A], slow=[B])

    def script(request):
        if request.subtask == "slow":
            opened.wait(60)
        return others(request)

    oxherd.script = script
    yield opened
    opened.set()


def start_until_slow(oxherd, *subtasks):
    process = oxherd.start("run", "--plan", oxherd.notes_plan(*subtasks), "--json")
    wait_until(lambda: oxherd.requests("slow"))
    return process


def exit_code(process):
    process.communicate()
    return process.returncode


def processes_with(marker):
    def command(pid):
        try:
            return Path("/proc", pid, "cmdline").read_text(errors="replace")
        except OSError:
            return ""

    return [pid for pid in os.listdir("/proc") if pid.isdigit() and marker in command(pid)]


def test_an_answer_and_a_note_reach_a_run_while_other_work_goes_on(oxherd, gate):
    process = start_until_slow(oxherd, task("asks"), task("slow"))
    wait_until(lambda: oxherd.entries(Asked))
    oxherd("tell", "last", "Mind the commas")
    oxherd("answer", "last", "Upper")
    wait_until(lambda: oxherd.entries(Finished))
    gate.set()
    assert exit_code(process) == 0
    assert all(text in oxherd.requests("asks")[1].last for text in ("Upper", "Mind the commas"))
    assert "is done" in oxherd("tell", "last", "Too late", code=2).stderr


def test_a_run_exits_with_its_questions_and_each_answer_continues_it(oxherd):
    oxherd.script = in_turn(a=[QUESTION, A], b=[QUESTION, B])
    status = oxherd.run(task("a"), task("b"), task("c", run="echo C > c.txt"), code=3)
    assert (states(status), oxherd.subjects(status)) == (
        {"a": "waiting", "b": "waiting", "c": "landed"},
        ["Do c"],
    )
    assert "--ask" in oxherd("answer", "last", "Upper", code=2).stderr
    oxherd("tell", "last", "Mind the commas")
    assert states(oxherd.json("answer", "last", "Upper", "--ask", "b", code=3))["b"] == "landed"
    assert oxherd.json("answer", "last", "Lower")["status"] == "done"
    assert all(text in oxherd.requests("a")[1].last for text in ("Lower", "Mind the commas"))
    assert len(oxherd.server.requests) == 4


def test_a_wait_that_times_out_is_never_an_approval(oxherd):
    oxherd.configure(limits={"wait_seconds": 0.2})
    oxherd.script = in_turn(a=[QUESTION, A], planner=[submit(task("a"))])
    assert oxherd.run(task("a"))["status"] == "done"
    assert "There is no answer" in oxherd.requests("a")[1].last
    assert oxherd.json("run", "Tidy up", "--verify", "true", code=1)["status"] == "cancelled"

    oxherd.configure(limits={"wait_seconds": 0.2, "on_timeout": "cancel"})
    assert oxherd.run(task("a"), code=1)["status"] == "cancelled"
    oxherd.configure()
    assert oxherd.json("resume", "last", code=3)["asks"][0]["text"] == "Upper or lower?"


def test_a_process_that_sits_out_a_wait_takes_notes_and_answers(oxherd):
    oxherd.configure(limits={"wait_seconds": 100})
    oxherd.script = in_turn(a=[QUESTION, A])
    process = oxherd.start("run", "--plan", oxherd.notes_plan(task("a")))
    wait_until(lambda: any(entry.event.status == "waiting_human" for entry in oxherd.entries(StatusChanged)))
    oxherd("tell", "last", "Mind the commas")
    assert oxherd.entries(Answered) == []
    oxherd("answer", "last", "Upper")
    assert exit_code(process) == 0


def test_an_interrupt_pauses_with_the_finished_part_delivered_and_one_process_owns_a_run(oxherd, gate):
    process = start_until_slow(oxherd, task("a"), task("slow", after=["a"]))
    for command in (["resume", "last"], ["rerun", "last", "a"]):
        assert "Another process" in oxherd(*command, code=2).stderr
    process.send_signal(signal.SIGINT)
    assert exit_code(process) == 3
    status = oxherd.json("status")
    assert (status["status"], oxherd.subjects(status)) == ("paused", ["Do a"])
    gate.set()
    assert oxherd.subjects(oxherd.json("resume", "last")) == ["Do a", "Do slow"]
    assert len(oxherd.requests("a")) == 1


def test_a_detached_run_outlives_its_command_and_can_be_cancelled_and_resumed(oxherd, gate):
    plan = oxherd.notes_plan(task("a"), task("slow", after=["a"]))
    name = oxherd("run", "--plan", plan, "--detach").stdout.strip()
    wait_until(lambda: oxherd.requests("slow"))
    assert oxherd.json("status", name)["status"] == "running"
    status = oxherd.json("cancel", name)
    assert (status["status"], oxherd.subjects(status)) == ("cancelled", ["Do a"])
    assert "already ended" in oxherd("cancel", name, code=2).stderr
    gate.set()
    assert oxherd.json("resume", name)["status"] == "done"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_command_outlives_the_supervisor(oxherd, number):
    seconds = f"900.{os.getpid()}{number:d}"
    oxherd.script = in_turn(
        a=[
            Reply(
                shell("head -c 30000000 /dev/zero | tr '\\0' x; cat"),
                shell(f"sleep {seconds} & sleep {seconds}"),
            )
        ]
    )
    process = oxherd.start("run", "--plan", oxherd.notes_plan(task("a")))
    wait_until(lambda: len(processes_with(f"sleep\0{seconds}")) == 2)
    process.send_signal(number)
    process.communicate()
    wait_until(lambda: not processes_with(f"sleep\0{seconds}"))
    assert len(oxherd.entries(ToolRan)[0].event.overflow) < 2_000_000
    paused = oxherd.json("status")
    assert paused["status"] == "paused"
    time.sleep(1)  # which must not count as working time
    cancelled = oxherd.json("cancel", "last")
    assert cancelled["status"] == "cancelled" and cancelled["seconds"] < paused["seconds"] + 1


def test_two_runs_share_a_home_and_a_repository(oxherd, gate):
    process = start_until_slow(oxherd, task("slow"))
    slow = oxherd.json("status")["id"]
    quick = oxherd.run(task("a"))
    gate.set()
    assert exit_code(process) == 0
    assert (oxherd.subjects(quick), oxherd.subjects(oxherd.json("status", slow))) == (["Do a"], ["Do slow"])


@pytest.mark.parametrize("verb", ["approve", "deny"])
def test_a_risky_command_runs_only_with_a_persons_word(oxherd, verb):
    risky = Reply(shell("rm -rf ./*; echo C > c.txt"))
    oxherd.script = in_turn(a=[risky, A])
    assert oxherd.run(task("a"), options=["--yes"], code=3)["asks"][0]["kind"] == "permission"
    assert oxherd.show(oxherd.json(verb, "last"), "c.txt") == ("C" if verb == "approve" else "c")
