"""Rerunning a subtask, and carrying a result to a newer commit."""

import pytest

from supervisor.journal.events import Finished
from tests.support.cli import edit, finish, in_turn, states, wait_until, write
from tests.support.forked import GIVE_UP, NOTES, edits, submit, task, writes
from tests.support.model_server import Failure, Reply, call
from tests.support.repos import commit_files, git, write_files

A = writes("a.txt", "A\n")
QUESTION = Reply(call("ask_human", question="Which?"))


def speakers(oxherd):
    """Who has called a model since the last look."""
    names = sorted(
        request.subtask or request.role for request in oxherd.server.requests if request.role != "examiner"
    )
    oxherd.server.requests.clear()
    return names


def contents(oxherd, status, *names):
    return [oxherd.show(status, f"{name}.txt") for name in names]


@pytest.mark.parametrize("gate", ["each", "end"])
def test_each_kind_of_subtask_can_be_rerun_and_its_dependants_need_no_model(oxherd, gate):
    oxherd.make_repo(NOTES | {"d.txt": "d\n"})
    each = {"glob": "[bc].txt", "batch": 1}
    subtasks = [
        task("a"),
        task("all", each=each, after=["a"]),
        task("idle", after=["a"]),
        task("copy", run="cat a.txt b.txt c.txt | tr -d '\\n' > d.txt", after=["all"]),
    ]

    def write_own(word):
        paths = {"a": "a.txt", "all-1": "b.txt", "all-2": "c.txt", "copy": "d.txt"}
        oxherd.script = lambda r: writes(paths[r.subtask], word) if r.subtask in paths else Reply(finish())

    def rerun(word, *arguments):
        write_own(word)
        status = oxherd.json("rerun", "last", *arguments)
        assert len(oxherd.subjects(status)) == (4 if gate == "each" else 1)
        return oxherd.show(status, "d.txt"), speakers(oxherd)

    write_own("1")
    oxherd.run(*(s | {"verify": ["true"]} for s in subtasks), gate=gate, done=[{"absent": "^d$"}])
    speakers(oxherd)
    assert rerun("2", "a") == ("211", ["a"])
    assert rerun("3", "all-2") == ("213", ["all-2"])
    assert rerun("4", "all") == ("244", ["all-1", "all-2"])
    assert rerun("5", "copy") == ("244", [])
    assert rerun("6", "copy", "--hint", "By hand") == ("6", ["copy"])
    assert "no subtask" in oxherd("rerun", "last", "z", code=2).stderr


def test_a_dependant_that_conflicts_gets_a_model_and_if_it_fails_the_earlier_result_stands(oxherd):
    oxherd.script = in_turn(
        a=[A, writes("a.txt", "Z\n")], b=[edits("a.txt", "A", "A!"), GIVE_UP, writes("a.txt", "Z!\n")]
    )
    first = oxherd.run(task("a"), task("b", after=["a"]))
    failed = oxherd.json("rerun", "last", "a", code=1)
    assert (failed["status"], contents(oxherd, failed, "a")) == ("done", ["A!"])
    assert [s["commit"] for s in failed["subtasks"]] == [s["commit"] for s in first["subtasks"]]
    assert contents(oxherd, oxherd.json("rerun", "last", "a"), "a") == ["Z!"]
    assert "conflicts with what has landed" in oxherd.requests("b")[2].text


def test_the_rerun_of_a_failed_subtask_finishes_the_run(oxherd):
    oxherd.configure(limits={"replans": 0})
    oxherd.script = lambda request: A if "Use capitals" in request.text else GIVE_UP
    stalled = oxherd.run(task("a"), task("b", run="echo B > b.txt", after=["a"]), code=3)
    assert "not started" in oxherd("rerun", "last", "b", code=2).stderr
    assert oxherd.json("rerun", "last", "a", code=1)["asks"] == stalled["asks"]
    assert contents(oxherd, oxherd.json("rerun", "last", "a", "--hint", "Use capitals"), "a", "b") == [
        "A",
        "B",
    ]


def test_a_rerun_beside_an_open_question_asks_it_again(oxherd):
    oxherd.script = in_turn(a=[A], b=[QUESTION, writes("b.txt", "B\n")])
    oxherd.run(task("a"), task("b"), code=3)
    assert states(oxherd.json("rerun", "last", "a", code=3)) == {"a": "landed", "b": "waiting"}
    assert oxherd.json("answer", "last", "Any")["status"] == "done"


@pytest.mark.parametrize("first", [A, GIVE_UP], ids=["landed", "failed"])
def test_a_failed_rerun_of_a_paused_run_leaves_it_able_to_finish(oxherd, first):
    oxherd.configure(limits={"replans": 0})
    oxherd.script = in_turn(a=[first, GIVE_UP, A], b=[Failure(401), writes("b.txt", "B\n")])
    oxherd.run(task("a"), task("b"), code=3)
    status = oxherd.json("rerun", "last", "a", code=1)
    if first is A:
        assert (status["status"], oxherd.subjects(status)) == ("paused", ["Do a"])
        status = oxherd.json("resume", "last")
    else:
        assert oxherd.subjects(status) == ["Do b"]
        status = oxherd.json("rerun", "last", "a")
    assert contents(oxherd, status, "a", "b") == ["A", "B"]


def test_a_fork_keeps_its_steps_and_undoes_nothing_that_landed_since(oxherd):
    steps = [Reply(write("b.txt", "kept\n")), Reply(write("c.txt", "forgotten\n")), Reply(finish())]
    later = [Reply(write("d.txt", "again\n")), Reply(finish())]
    oxherd.script = in_turn(a=[A, writes("a.txt", "Z\n")], b=steps + later)
    oxherd.run(task("a"), task("b", after=["a"]))
    oxherd("rerun", "last", "a")
    assert "3 steps" in oxherd("rerun", "last", "b", "--from-step", 4, code=2).stderr
    status = oxherd.json("rerun", "last", "b", "--from-step", 1, "--hint", "Leave c alone")
    assert contents(oxherd, status, "a", "b", "c", "d") == ["Z", "kept", "c", "again"]
    sent = oxherd.requests("b")[3].text
    assert "kept" in sent and "Leave c alone" in sent and "forgotten" not in sent

    status = oxherd.json("rerun", "last", "b", "--from-step", 1)
    assert contents(oxherd, status, "a", "b") == ["Z", "kept"]
    assert "d.txt" not in git(oxherd.repo, "ls-tree", status["branch"])


@pytest.mark.parametrize("commits", [False, True])
def test_a_branch_that_the_person_has_used_is_left_to_them(oxherd, commits):
    oxherd.script = in_turn(a=[A, writes("a.txt", "Z\n")])
    first = oxherd.run(task("a"))
    git(oxherd.repo, "checkout", "-q", first["branch"])
    theirs = commit_files(oxherd.repo, {"b.txt": "mine\n"}) if commits else first["subtasks"][0]["commit"]
    if commits:
        git(oxherd.repo, "checkout", "-q", "main")
    second = oxherd.json("rerun", "last", "a")
    assert (git(oxherd.repo, "rev-parse", first["branch"]), contents(oxherd, second, "a")) == (theirs, ["Z"])
    assert git(oxherd.repo, "status", "--porcelain") == ""


def test_an_update_runs_codemods_again_fans_out_anew_and_leaves_the_snapshot_out(oxherd):
    oxherd.make_repo(NOTES | {"x/1.txt": "old\n", "y/1.txt": "old\n"})
    write_files(oxherd.repo, {"draft.md": "mine\n"})
    oxherd.script = in_turn(
        a=[A], **{f"all-{n}": [edits(f"y/{n}.txt", "old", "new")] for n in (1, 2)}, planner=[GIVE_UP]
    )
    first = oxherd.run(
        task("a"),
        task("sed", run="sed -i s/old/new/ x/*.txt"),
        task("all", each={"glob": "y/*.txt", "contains": "old"}),
        done=[{"absent": "old"}],
    )
    assert oxherd.subjects(first)[0] == "Snapshot of uncommitted work"
    (oxherd.repo / "draft.md").unlink()
    speakers(oxherd)
    commit_files(oxherd.repo, {"x/2.txt": "old\n", "y/2.txt": "old\n"})
    status = oxherd.json("update", "last", "--onto", "main")
    assert (contents(oxherd, status, "a", "x/2", "y/2"), speakers(oxherd)) == (["A", "new", "new"], ["all-2"])
    assert len(oxherd.subjects(status)) == 4
    assert git(oxherd.repo, "merge-base", "main", status["branch"]) == git(oxherd.repo, "rev-parse", "main")

    tip = git(oxherd.repo, "rev-parse", status["branch"])
    commit_files(oxherd.repo, {"c.txt": "old\n"})
    failed = oxherd.json("update", "last", "--onto", "main", code=1)
    assert (failed["status"], git(oxherd.repo, "rev-parse", failed["branch"])) == ("done", tip)
    assert "nowhere" in oxherd("update", "last", "--onto", "nowhere", code=2).stderr


def test_an_update_keeps_the_order_that_commits_rest_on_whatever_the_plan_said(oxherd):
    """`mended` was fitted to `rename` after a refusal, and `repair` edits what `rename` wrote."""
    oxherd.make_repo({"name.txt": "f\n", "calls.txt": ""})
    others = in_turn(
        mended=[writes("calls.txt", "f\n"), writes("calls.txt", "g\n")],
        rename=[Reply(write("name.txt", "g\n"), write("note.txt", "todo\n"), finish())],
        planner=[submit(task("repair"))],
        repair=[Reply(edit("note.txt", "todo", "ready"), finish())],
    )

    def script(request):
        wait_until(lambda: request.subtask != "mended" or len(oxherd.entries(Finished)) > 1)
        return others(request)

    oxherd.script = script
    subtasks = [
        task("mended"),
        task("first", run="echo 1 >> first.txt", files=["first.txt"]),
        task("rename", after=["first"]),
    ]
    oxherd.run(*subtasks, verify=['test -z "$(grep -vFf name.txt calls.txt)"'], done=["grep -s ready *.txt"])
    speakers(oxherd)
    commit_files(oxherd.repo, {"other.md": "x\n"})
    status = oxherd.json("update", "last", "--onto", "main")
    assert (contents(oxherd, status, "calls", "note"), speakers(oxherd)) == (["g", "ready"], [])


def test_a_diff_taken_during_a_rerun_says_that_it_is_only_a_part(oxherd):
    oxherd.make_repo(NOTES)
    oxherd.script = in_turn(a=[A])
    oxherd.run(task("a"))
    assert oxherd("diff", "last").stderr == ""
    oxherd.script = in_turn(a=[QUESTION])
    oxherd("rerun", "last", "a", code=3)
    during = oxherd("diff", "last", "--grouped")
    assert "No changes" in during.stdout and "The rerun has not ended" in during.stderr
