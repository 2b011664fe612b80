"""A run that passes through every kind of transition, and a person who sees it through however it is killed."""

import signal
import time
from collections import Counter
from dataclasses import dataclass

from core.steps import Replied
from tests.support.cli import edit, finish, shell, write
from tests.support.forked import GIVE_UP, SOUND, edits, submit, task, writes
from tests.support.model_server import Reply, call
from tests.support.repos import git

FILES = {
    "log.txt": "start\n",
    "list.txt": "start\n",
    "old.txt": "old\n",
    "x/1.txt": "old\n",
    "x/2.txt": "old\n",
}
JOBS = 4
_HARD = task("hard", after=["count", "left", "right", "all"])
_PLAN = submit(
    task("append"),
    task("count", run="echo counted >> log.txt", after=["append"]),
    task("left"),
    task("right"),
    task("all", each={"glob": "x/*.txt", "batch": 1}, after=["append"]),
    _HARD,
    done=[{"absent": "old"}],
)
# Appending shows up any edit, command or merge that is applied twice.
_APPENDS = [
    Reply(shell("echo command >> log.txt"), edit("log.txt", "start\n", "start\nedit\n")),
    Reply(write("new.txt", "BROKEN\n"), finish()),
    Reply(text="Let me think."),
    writes("new.txt", "sound\n"),
]


def script(request):
    """It depends only on what it is sent, so a call that is repeated gets the same reply."""
    step = sum(message["role"] == "assistant" for message in request.messages)
    if request.role == "planner":
        if "The final gate failed" in request.text:
            return submit(task("repair"))
        return submit(_HARD) if "It gave up" in request.text else _PLAN
    if request.role == "examiner":
        return Reply(call("submit_findings", findings=[]))
    match request.subtask:
        case "append":
            return writes("new.txt", "hinted\n") if "Hint" in request.text and step == 3 else _APPENDS[step]
        case "left" | "right":
            return writes("list.txt", "left right\n" if step else f"{request.subtask}\n")
        case "hard" if "An earlier attempt failed" not in request.text:
            return GIVE_UP
        case "hard":
            return writes("hard.txt", "solved\n") if step else Reply(call("ask_human", question="How?"))
        case "repair":
            return edits("old.txt", "old", "new")
    return edits(f"x/{request.subtask[-1]}.txt", "old", "new")


@dataclass
class Ending:
    tree: str
    subjects: list
    replies: Counter  # in the journal, by speaker
    requests: int
    kills: list


def see_through(oxherd, attempt, latency=0):
    """`attempt(*arguments)` starts a command that may be killed. The run is approved, answered and rerun."""
    oxherd.make_repo(FILES)
    oxherd.script, kills = lambda request: time.sleep(latency) or script(request), []
    while command := _next_command(oxherd):
        process = attempt(*command)
        stdout, stderr = process.communicate()
        assert process.returncode in (0, 3, -signal.SIGKILL), f"{command}: {stdout}{stderr}"
        if process.returncode < 0:
            kills.append(stdout.strip())
    status = oxherd.json("status")
    assert git(oxherd.repo, "for-each-ref", "--format=%(refname:short)").split() == ["main", status["branch"]]
    assert git(oxherd.repo, "status", "--porcelain", "--ignored") == ""
    git(oxherd.repo, "fsck", "--strict")
    # Which of the two meets the conflict is a race.
    replies = [entry for entry in oxherd.entries(Replied) if entry.role != "examiner"]
    speakers = (entry.subtask.replace("right", "left") or entry.role for entry in replies)
    # Whether the examiner replies before a failing check calls it off is a race too, but no part is paid for twice.
    parts = [entry.subtask for entry in oxherd.entries(Replied) if entry.role == "examiner"]
    assert parts and len(parts) == len(set(parts)), parts
    tree = git(oxherd.repo, "rev-parse", f"{status['branch']}^{{tree}}")
    return Ending(tree, sorted(oxherd.subjects(status)), Counter(speakers), oxherd.server.count, kills)


def _next_command(oxherd):
    status = oxherd.json("status", code=None)
    if "status" not in status:
        return ["run", "Tidy up", "--verify", SOUND, "--jobs", JOBS]
    if status["status"] == "waiting_human" and status["asks"]:
        return ["approve", "last"] if status["asks"][0]["kind"] == "plan" else ["answer", "last", "Like so"]
    if status["status"] != "done":
        return ["resume", "last"]
    return None if status["subtasks"][0]["attempts"] > 1 else ["rerun", "last", "append", "--hint", "Again"]


def assert_nothing_lost(killed, undisturbed):
    assert (killed.tree, killed.subjects) == (undisturbed.tree, undisturbed.subjects)
    assert killed.replies == undisturbed.replies, (killed.replies, undisturbed.replies)
    assert killed.requests - undisturbed.requests <= JOBS * len(killed.kills)
