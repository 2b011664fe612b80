"""The prompts of a run in the foreground, on a pseudo-terminal."""

import os
import pty
import select
from contextlib import suppress

import pytest

from tests.support.cli import KEY, Oxherd, in_turn
from tests.support.forked import GIVE_UP, NOTES, SOUND, Forked, submit, task, writes
from tests.support.model_server import Reply, call

PROMPT = "(Enter decides later)"


@pytest.fixture
def oxherd(tmp_path):
    harness = Forked(tmp_path)
    harness.make_repo(NOTES)
    with harness.server:
        yield harness


class Terminal:
    def __init__(self, oxherd, *arguments):
        self._side, theirs = pty.openpty()
        self.process = Oxherd.start(oxherd, *arguments, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)

    def read(self, until=PROMPT):
        shown = b""
        with suppress(OSError):  # the other side has closed
            while until.encode() not in shown:
                assert select.select([self._side], [], [], 60)[0], shown
                shown += os.read(self._side, 65536)
        return shown.decode(errors="replace")

    def reply(self, text):
        shown = self.read()
        assert PROMPT in shown, shown
        os.write(self._side, f"{text}\n".encode(errors="surrogateescape"))
        return shown

    def end(self):
        shown = self.read(until="\0")
        os.close(self._side)
        return self.process.wait(), shown


def test_feedback_an_approval_and_an_answer_carry_a_run_to_its_end_and_a_typed_key_is_not_kept(oxherd):
    question = Reply(call("ask_human", question="Which way?"))
    oxherd.script = in_turn(planner=[submit(task("a"))], a=[question, writes("a.txt", "new\n")])
    terminal = Terminal(oxherd, "run", "Tidy up", "--verify", SOUND)
    assert "Do a" in terminal.reply(f"Be brief, and use {KEY}")
    terminal.reply("\udcff")
    assert "not valid UTF-8" in terminal.reply("y")
    assert "Which way?" in terminal.reply(f"no, try {KEY}")
    code, shown = terminal.end()
    assert (code, "Done" in shown) == (0, True)
    assert "Be brief" in oxherd.requests("planner")[1].text and "no, try" in oxherd.requests("a")[1].last
    assert KEY not in oxherd("audit", "last").stdout + oxherd("transcript", "last").stdout
    assert not any(KEY.encode() in path.read_bytes() for path in oxherd.home.glob("journal.db*"))


def test_deny_ends_a_stalled_run_and_advice_plans_again(oxherd):
    oxherd.configure(limits={"replans": 0})
    oxherd.script = in_turn(a=[GIVE_UP], planner=[submit(task("a"))])
    terminal = Terminal(oxherd, "run", "--plan", oxherd.notes_plan(task("a")))
    terminal.reply("Try the other way")
    terminal.reply("deny")
    assert terminal.end()[0] == 1
    [request] = oxherd.requests("planner")
    assert "Try the other way" in request.text


def test_a_prompt_can_be_left_for_later_or_answered_from_elsewhere(oxherd):
    oxherd.script = in_turn(planner=[submit(task("a", run="echo new > a.txt"))])
    terminal = Terminal(oxherd, "run", "Tidy up", "--verify", SOUND)
    terminal.reply("")
    code, shown = terminal.end()
    assert (code, "oxherd approve" in shown) == (3, True)

    terminal = Terminal(oxherd, "resume", "last")
    assert PROMPT in terminal.read()
    assert oxherd.json("approve", "last")["status"] == "done"
    os.write(terminal._side, b"n\n")
    code, shown = terminal.end()
    assert (code, "not waiting for anyone" in shown) == (0, True)
