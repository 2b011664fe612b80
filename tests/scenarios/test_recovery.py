"""A run survives the death of its process at any point, and a full disk."""

import json
import subprocess
import sys

from tests.support.forked import ROOT, Forked, transition
from tests.support.kills import assert_nothing_lost, see_through


def test_a_kill_at_every_kind_of_transition_changes_nothing(oxherd, tmp_path_factory):
    calm = Forked(tmp_path_factory.mktemp("calm"))
    with calm.server:
        undisturbed = see_through(calm, calm.start)
    assert calm.show(calm.json("status"), "log.txt") == "start\nedit\ncommand\ncounted"
    assert calm.show(calm.json("status"), "new.txt") == "hinted"

    started, spared = [], set()

    def die_at_the_next_new_kind(*arguments):
        if started and started[-1].returncode < 0:
            spared.add(started[-1].stdout.strip())
        started.append(oxherd.start(*arguments, spare=sorted(spared)))
        return started[-1]

    killed = see_through(oxherd, die_at_the_next_new_kind)
    assert_nothing_lost(killed, undisturbed)
    assert spared >= {transition(entry) for entry in oxherd.entries()} - set(killed.kills[-1:])


def test_a_full_disk_pauses_the_run_and_harms_nothing(tmp_path):
    command = [
        "unshare",
        "--map-root-user",
        "--mount",
        sys.executable,
        "-m",
        "tests.support.full_disk",
        tmp_path,
    ]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    *pauses, end = json.loads(done.stdout)
    assert [(pause["status"], "is full" in pause["reason"]) for pause in pauses] == [("paused", True)] * 3
    assert (end["status"], end["integrity"], end["subjects"]) == ("done", "ok", ["Do a", "Do b", "Do c"])
    assert [(subtask["attempts"], subtask["failures"]) for subtask in end["subtasks"]] == [(1, [])] * 3
