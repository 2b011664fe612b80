"""Whatever the plan and however its coders behave, the run keeps its promises and ends."""

import json

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from core.steps import Checked
from supervisor.journal.events import AttemptStarted, Delivered, Finished, RevisionStarted
from tests.support.cli import finish, states, write
from tests.support.forked import GIVE_UP, SOUND, Forked, submit, task, writes
from tests.support.model_server import Reply, call
from tests.support.repos import git

CONDUCT = [
    "plain",
    "plain",
    "stumbles",
    "conflicts",
    "conflicts",
    "clashes",
    "clashes",
    "asks",
    "retries",
    "quits",
]
# Two subtasks that each claim the token pass alone and fail together.
VERIFY = f'{SOUND} && test "$(cat *.txt | grep -c TOKEN)" -le 1'


@st.composite
def plans(draw):
    names = [f"s{number}" for number in range(draw(st.integers(3, 8)))]
    after = [draw(st.sets(st.sampled_from(names[:at]), max_size=2)) if at else () for at in range(len(names))]
    subtasks = [task(name, after=sorted(firsts)) for name, firsts in zip(names, after, strict=True)]
    return draw(st.permutations(subtasks)), {name: draw(st.sampled_from(CONDUCT)) for name in names}


def coder(request, conduct):
    name, first = request.subtask, not any(message["role"] == "assistant" for message in request.messages)
    if conduct == "quits" or (conduct == "retries" and not request.step):
        return GIVE_UP
    if conduct == "conflicts":
        return Reply(write("shared.md", f"{name}\n"), write(f"{name}.txt", "fine\n"), finish())
    if conduct == "asks" and first:
        return Reply(call("ask_human", question="May I?"))
    content = {"stumbles": "BROKEN\n", "clashes": "TOKEN\n"}.get(conduct) if first else None
    return writes(f"{name}.txt", content or "fine\n")


def assert_promises_kept(oxherd, subtasks):
    after = {subtask["id"]: subtask["after"] for subtask in subtasks}
    store = next(oxherd.home.glob("projects/*/store.git"))
    entries, tested = oxherd.entries(), set()
    for entry, following in zip(entries, [*entries[1:], None], strict=True):
        match event := entry.event:
            case Checked(passed=True) if event.command == VERIFY:
                tested.add(event.tree)
            case AttemptStarted():
                files = git(store, "ls-tree", "--name-only", event.base).split()
                assert {f"{name}.txt" for name in after[event.subtask]} <= set(files)
            # A stack lands in one transaction, so only its top is ever the tip.
            case Finished() | Delivered() if event.commit and not isinstance(following.event, Finished):
                assert git(store, "rev-parse", f"{event.commit}^{{tree}}") in tested


def go_on(oxherd, *command):
    """Answers every question, and ends a run that has stalled."""
    status = oxherd.json(*command, code=None)
    while asks := status["asks"]:
        verb = ["answer", "last", "Yes"] if asks[0]["kind"] == "question" else ["deny", "last"]
        status = oxherd.json(*verb, "--ask", asks[0]["key"], code=None)
    return status


@settings(
    max_examples=16,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(plans(), st.integers(1, 6), st.data())
def test_dependencies_hold_the_tip_is_always_tested_and_the_run_ends(tmp_path_factory, plan, jobs, data):
    (subtasks, conduct), oxherd = plan, Forked(tmp_path_factory.mktemp("run"))
    oxherd.script = lambda request: (
        coder(request, conduct[request.subtask]) if request.subtask else submit(*subtasks)
    )
    doomed = {name for name in conduct if conduct[name] == "quits"}
    for subtask in sorted(subtasks, key=lambda subtask: subtask["id"]):
        doomed |= {subtask["id"]} if doomed.intersection(subtask["after"]) else set()
    with oxherd.server:
        status = go_on(oxherd, "run", "--plan", oxherd.notes_plan(*subtasks, verify=[VERIFY]), "--jobs", jobs)
        landed = {name for name, state in states(status).items() if state == "landed"}
        assert not landed & doomed
        # A chain of subtasks that each need a replan can use the replans up.
        if list(conduct.values()).count("retries") <= 2:
            assert landed == conduct.keys() - doomed, json.dumps(status)
        assert status["status"] == ("done" if landed == conduct.keys() else "failed")
        if status["status"] == "done":
            again = go_on(oxherd, "rerun", "last", data.draw(st.sampled_from(sorted(landed))))
            assert (again["status"], again.get("error")) == ("done", None)
            assert len(oxherd.entries(RevisionStarted)) == 1
        if landed:
            files = git(oxherd.repo, "ls-tree", "--name-only", status["branch"]).split()
            assert {name.removesuffix(".txt") for name in files} & conduct.keys() == landed
    assert_promises_kept(oxherd, subtasks)
