"""Whatever the plan and however its coders behave, the run keeps its promises and ends."""

import json
import os
from contextlib import closing, contextmanager

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from core.steps import Checked
from supervisor.home import Home
from supervisor.journal.events import AttemptStarted, Delivered, Finished, GateJudged
from supervisor.journal.reader import Reader
from supervisor.journal.tables import state_from_events
from tests.support.cli import finish, states, write
from tests.support.forked import GIVE_UP, NOTES, SOUND, Forked, submit, task, writes
from tests.support.model_server import Reply, call
from tests.support.repos import commit_files, git

CONDUCT = [
    "plain",
    "stumbles",
    "conflicts",
    "conflicts",
    "clashes",
    "clashes",
    "asks",
    "retries",
    "quits",
    "weakens",
    "weakens",
]
# Two subtasks that each claim the token pass alone and fail together.
VERIFY = f'{SOUND} && test "$(cat *.txt | grep -c TOKEN)" -le 1 && bash check.sh'
SCRIPT = "true\n"
# Each run takes one throw from a named pipe, and fails on an F.
FLAKY = 'test "$(dd bs=1 count=1 status=none if={dice})" != F'


@st.composite
def plans(draw):
    names = [f"s{number}" for number in range(draw(st.integers(3, 7)))]
    after = [draw(st.sets(st.sampled_from(names[:at]), max_size=2)) if at else () for at in range(len(names))]
    subtasks = [task(name, after=sorted(firsts)) for name, firsts in zip(names, after, strict=True)]
    return draw(st.permutations(subtasks)), {name: draw(st.sampled_from(CONDUCT)) for name in names}


@contextmanager
def dice(folder, throws):
    """A named pipe that holds these throws, after one for the baseline, and then only passes."""
    folder.mkdir()
    os.mkfifo(folder / "dice")
    pipe = os.open(folder / "dice", os.O_RDWR)
    os.write(pipe, b"P" + b"".join(b"FPP" if fails else b"P" for fails in throws) + b"P" * 2_000)
    try:
        yield folder / "dice"
    finally:
        os.close(pipe)


def coder(request, conduct):
    name, first = request.subtask, not any(message["role"] == "assistant" for message in request.messages)
    if conduct == "quits" or (conduct == "retries" and not request.step):
        return GIVE_UP
    if conduct == "conflicts":
        return Reply(write("shared.md", f"{name}\n"), write(f"{name}.txt", "fine\n"), finish())
    if conduct == "weakens":
        # The same in every reply of one attempt, and never the same in two.
        attempt = request.step - sum(message["role"] == "assistant" for message in request.messages)
        return Reply(
            write("check.sh", f"true # {name} {attempt}\n"), write(f"{name}.txt", "fine\n"), finish()
        )
    if conduct == "asks" and first:
        return Reply(call("ask_human", question="May I?"))
    content = {"stumbles": "BROKEN\n", "clashes": "TOKEN\n"}.get(conduct) if first else None
    return writes(f"{name}.txt", content or "fine\n")


class Person:
    """Answers every question, decides each hold by chance, and ends a run that has stalled."""

    def __init__(self, oxherd, data):
        self._oxherd, self._data = oxherd, data
        self.approved, self.denied = {SCRIPT.strip()}, False

    def go_on(self, *command):
        oxherd = self._oxherd
        status = oxherd.json(*command, code=None)
        while True:
            self.assert_branches_are_sound()
            if not status["asks"]:
                return status
            ask = status["asks"][0]
            verb = ["answer", "last", "Yes"] if ask["kind"] == "question" else ["deny", "last"]
            if ask["kind"] == "hold" and self._data.draw(st.integers(0, 3), "0 denies"):
                verb = ["approve", "last"]
                self.approved.add(
                    git(store_of(oxherd), "show", f"{oxherd.entries(GateJudged)[-1].event.tip}:check.sh")
                )
            self.denied |= ask["kind"] == "hold" and verb[0] == "deny"
            status = oxherd.json(*verb, "--ask", ask["key"], code=None)

    def assert_branches_are_sound(self):
        repo = self._oxherd.repo
        git(repo, "fsck", "--strict")
        for commit in git(repo, "rev-list", "--branches", "--", "check.sh").split():
            assert git(repo, "show", f"{commit}:check.sh") in self.approved


def store_of(oxherd):
    return next(oxherd.home.glob("projects/*/store.git"))


def assert_done_is_earned(oxherd, status):
    """One judgement saw every check pass on the very tree of the branch."""
    tree = git(oxherd.repo, "rev-parse", f"{status['branch']}^{{tree}}")
    judged = [
        e.event
        for e in oxherd.entries(GateJudged)
        if git(store_of(oxherd), "rev-parse", f"{e.event.tip}^{{tree}}") == tree
    ]
    assert any(
        [tally.exit_code for tally in each.verdict.tallies] == [0, 0] and each.verdict.passed
        for each in judged
    )


def assert_promises_kept(oxherd, subtasks):
    after = {subtask["id"]: subtask["after"] for subtask in subtasks}
    store, entries, tested = store_of(oxherd), oxherd.entries(), set()
    for entry, following in zip(entries, [*entries[1:], None], strict=True):
        match event := entry.event:
            case Checked(passed=True) if event.command == VERIFY:
                tested.add(event.tree)
            case AttemptStarted():
                files = git(store, "ls-tree", "--name-only", event.base).split()
                assert {f"{name}.txt" for name in after.get(event.subtask, ())} <= set(files)
            # A stack lands in one transaction, so only its top is ever the tip.
            case Finished() | Delivered() if event.commit and not isinstance(following.event, Finished):
                assert git(store, "rev-parse", f"{event.commit}^{{tree}}") in tested
    with closing(Reader(Home(oxherd.home, oxherd.home / "config.toml"))) as reader:
        [run] = reader.runs()
        assert state_from_events(reader.db, run.id) == reader.stored_state(run.id)


def planner(request, subtasks):
    return (
        submit(task("restore", files=["check.sh"])) if "did not accept" in request.text else submit(*subtasks)
    )


@settings(
    max_examples=14,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(plans(), st.integers(1, 6), st.lists(st.booleans(), max_size=5), st.data())
def test_done_is_earned_nothing_held_is_delivered_and_the_run_ends(
    tmp_path_factory, plan, jobs, throws, data
):
    (subtasks, conduct), oxherd = plan, Forked(tmp_path_factory.mktemp("run"))
    oxherd.make_repo(NOTES | {"check.sh": SCRIPT})
    oxherd.configure(sandbox={"mounts": [str(oxherd.folder / "shared")]})

    def script(request):
        if request.role == "examiner":
            return Reply(call("submit_findings", findings=[]))
        if request.subtask == "restore":
            return writes("check.sh", SCRIPT)
        return coder(request, conduct[request.subtask]) if request.subtask else planner(request, subtasks)

    oxherd.script, person = script, Person(oxherd, data)
    doomed = {name for name in conduct if conduct[name] == "quits"}
    for subtask in sorted(subtasks, key=lambda subtask: subtask["id"]):
        doomed |= {subtask["id"]} if doomed.intersection(subtask["after"]) else set()
    with oxherd.server, dice(oxherd.folder / "shared", throws) as pipe:
        plan_file = oxherd.plan(*subtasks, verify=[VERIFY, FLAKY.format(dice=pipe)])
        status = person.go_on("run", "--plan", plan_file, "--jobs", jobs)
        landed = {name for name in conduct if states(status).get(name) in ("landed", "held")}
        assert not landed & doomed
        # A chain of subtasks that each need a replan can use the replans up.
        if list(conduct.values()).count("retries") <= 2:
            assert landed == conduct.keys() - doomed, json.dumps(status)
        assert status["status"] == ("done" if landed == conduct.keys() else "failed"), json.dumps(status)
        for revision in ("rerun", "update") if status["status"] == "done" else ():
            assert_done_is_earned(oxherd, status)
            commit_files(oxherd.repo, {f"{revision}.md": "Main has moved on.\n"})
            how = ["--onto", "main"] if revision == "update" else [data.draw(st.sampled_from(sorted(landed)))]
            status = person.go_on(revision, "last", *how)
            assert status["status"] == "done" and (person.denied or "error" not in status), json.dumps(status)
        if status["status"] == "done":
            assert_done_is_earned(oxherd, status)
        if status["status"] == "done" or (landed and "weakens" not in conduct.values()):
            files = git(oxherd.repo, "ls-tree", "--name-only", status["branch"]).split()
            assert {name.removesuffix(".txt") for name in files} & conduct.keys() == landed
    assert_promises_kept(oxherd, subtasks)
