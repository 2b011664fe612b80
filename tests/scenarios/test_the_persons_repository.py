"""Whatever a person does to their repository around a run, nothing is broken, lost or kept in silence."""

import shutil

import pytest

from tests.support.cli import in_turn
from tests.support.forked import NOTES, task, writes
from tests.support.model_server import Reply, call
from tests.support.repos import commit_files, git, make_repo, write_files

QUESTION = Reply(call("ask_human", question="Go on?"))
LINES = "".join(f"line {number}\n" for number in range(12))


def assert_sound(repo):
    git(repo, "fsck", "--full")
    git(repo, "gc", "-q", "--prune=now")


def prune(repo):
    git(repo, "reflog", "expire", "--expire=now", "--all")
    git(repo, "gc", "-q", "--prune=now")


def amend_and_prune(oxherd):
    write_files(oxherd.repo, {"local.txt": "amended\n"})
    git(oxherd.repo, "commit", "-qa", "--amend", "-m", "Amended")
    prune(oxherd.repo)


def lose_only_a_file_of_the_commit(oxherd):
    blob = git(oxherd.repo, "rev-parse", "HEAD:local.txt")
    git(oxherd.repo, "reset", "-q", "--hard", "HEAD^")
    git(oxherd.repo, "reflog", "expire", "--expire=now", "--all")
    (oxherd.repo / ".git/objects" / blob[:2] / blob[2:]).unlink()


def clone_again(oxherd, *options):
    shutil.rmtree(oxherd.repo)
    git(oxherd.folder, "clone", "-q", *options, (oxherd.folder / "origin").as_uri(), "repo")


def clone_a_newer_commit_alone(oxherd):
    commit_files(oxherd.folder / "origin", {"newer.txt": "newer\n"})
    clone_again(oxherd, "--depth=1")


def cloned(oxherd, *options, files=NOTES):
    origin = make_repo(oxherd.folder / "origin", files)
    commit_files(origin, {"second.md": "2\n"})
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(oxherd.folder, "clone", "-q", *options, origin.as_uri(), "repo")
    return origin


def waiting_run(oxherd):
    commit_files(oxherd.repo, {"local.txt": "unpushed\n"})
    oxherd.script = in_turn(a=[QUESTION, writes("a.txt", "A\n")])
    oxherd.run(task("a"), code=3)


@pytest.mark.parametrize(
    "mishap", [amend_and_prune, clone_again, lose_only_a_file_of_the_commit, clone_a_newer_commit_alone]
)
def test_a_branch_brings_along_the_commits_that_the_repository_has_lost(oxherd, mishap):
    cloned(oxherd)
    waiting_run(oxherd)
    mishap(oxherd)
    assert "brings back" in oxherd("answer", "last", "Yes").stdout
    status = oxherd.json("status", "last")
    assert [oxherd.show(status, path) for path in ("a.txt", "local.txt")] == ["A", "unpushed"]
    assert_sound(oxherd.repo)


def test_no_branch_is_written_on_a_history_that_nobody_has(oxherd):
    cloned(oxherd, "--depth=1")
    waiting_run(oxherd)
    shutil.rmtree(oxherd.repo)
    make_repo(oxherd.repo, NOTES | {"other.txt": "x\n"})
    assert "which no branch" in oxherd.json("answer", "last", "Yes", code=3)["reason"]
    assert git(oxherd.repo, "branch", "--list", "oxherd/*") == ""
    assert_sound(oxherd.repo)


def test_no_branch_goes_to_the_repository_around_a_folder_that_is_one_no_more(oxherd):
    cloned(oxherd)
    waiting_run(oxherd)
    run = oxherd.json("runs")[0]["id"]
    shutil.rmtree(oxherd.repo / ".git")
    git(oxherd.folder, "init", "-q")
    assert "no longer a git repository" in oxherd.json("answer", run, "Yes", code=3)["reason"]
    assert git(oxherd.folder, "for-each-ref") == ""


@pytest.mark.parametrize("operation", ["rebase", "rebase in a worktree", "bisect"])
def test_a_rerun_leaves_a_branch_alone_while_git_is_working_on_it(oxherd, operation):
    oxherd.script = in_turn(a=[writes("a.txt", "one\n"), writes("a.txt", "two\n")])
    first = oxherd.run(task("a"), task("b", run="echo B > b.txt"), task("c", run="echo C > c.txt"))["branch"]
    tip, place = git(oxherd.repo, "rev-parse", first), oxherd.repo
    if "worktree" in operation:
        place = oxherd.folder / "other"
        git(oxherd.repo, "worktree", "add", "-q", str(place), first)
    git(place, "switch", "-q", first)
    if operation == "bisect":
        git(place, "bisect", "start", first, "main")
    else:
        git(place, "-c", "sequence.editor=sed -i 1s/pick/edit/", "rebase", "-i", "main")
    status = oxherd.json("rerun", "last", "a")
    assert status["branch"] != first and oxherd.show(status, "a.txt") == "two"
    assert git(oxherd.repo, "rev-parse", first) == tip


@pytest.fixture
def revisable(oxherd):
    """A run whose first result does more than its second: it edits twice, adds a file and deletes one."""
    oxherd.make_repo(NOTES | {"a.txt": LINES})
    more = "sed -i 's/line 1$/one/; s/line 9/nine/' a.txt; echo B > b.txt; echo new > new.txt; rm c.txt"
    less = "sed -i 's/line 1$/one/' a.txt"
    finish = call("finish", summary="Done.")
    oxherd.script = in_turn(
        a=[Reply(call("run_command", command=command), finish) for command in (more, less)]
    )
    oxherd.run(task("a", files=["*.txt"]))
    return oxherd


def texts(repo):
    return {path.name: path.read_text() for path in repo.glob("*.txt")}


@pytest.mark.parametrize("afterwards", ["left", "committed", "reverted"])
def test_applying_a_rerun_takes_back_what_only_the_earlier_result_did(revisable, afterwards):
    oxherd, repo = revisable, revisable.repo
    oxherd("apply", "last")
    if afterwards == "committed":
        commit_files(repo, {})
    elif afterwards == "reverted":
        git(repo, "stash", "-uq")
    write_files(repo, {"a.txt": (repo / "a.txt").read_text().replace("line 5", "mine")})
    oxherd("rerun", "last", "a")
    assert "already" not in oxherd("apply", "last").stdout
    assert texts(repo) == NOTES | {"a.txt": LINES.replace("line 1\n", "one\n").replace("line 5", "mine")}
    assert "already" in oxherd("apply", "last").stdout


def test_an_earlier_result_that_the_person_has_built_on_is_a_conflict(revisable):
    oxherd, repo = revisable, revisable.repo
    oxherd("apply", "last")
    write_files(repo, {"b.txt": "B\nand mine\n"})
    oxherd("rerun", "last", "a")
    before = texts(repo)
    assert "b.txt" in oxherd("apply", "last", code=2).stderr and texts(repo) == before


def test_an_earlier_result_that_was_never_applied_is_no_obstacle(revisable):
    oxherd, repo = revisable, revisable.repo
    write_files(repo, {"b.txt": "mine\n", "new.txt": "mine too\n"})
    oxherd("rerun", "last", "a")
    oxherd("apply", "last")
    assert (texts(repo)["b.txt"], texts(repo)["new.txt"]) == ("mine\n", "mine too\n")


def test_applying_after_an_update_undoes_neither_uncommitted_work_nor_newer_commits(oxherd):
    oxherd.make_repo(NOTES)
    write_files(oxherd.repo, {"c.txt": "mine\n"})
    first = oxherd.run(task("a", run="echo A > a.txt"))["id"]
    second = oxherd.run(task("b", run="echo B > b.txt"), options=["--from", first])["id"]
    write_files(oxherd.repo, {"later.txt": "later\n"})
    git(oxherd.repo, "add", "later.txt")
    git(oxherd.repo, "commit", "-qm", "Later")
    oxherd("update", first, "--onto", "main")
    oxherd("apply", first)
    oxherd("apply", second)
    assert texts(oxherd.repo) == {"a.txt": "A\n", "b.txt": "B\n", "c.txt": "mine\n", "later.txt": "later\n"}


def test_an_updated_follow_up_applies_with_what_it_followed_and_again_after_a_rerun(oxherd):
    repo = oxherd.make_repo(NOTES)
    first = oxherd.run(task("a", run="echo A > a.txt"))["id"]
    oxherd.script = in_turn(b=[writes("b.txt", "B\n"), writes("c.txt", "C\n")])
    oxherd.run(task("b"), options=["--from", first])
    commit_files(repo, {"later.txt": "later\n"})
    oxherd("update", "last", "--onto", "main")
    oxherd("apply", "last")
    both = NOTES | {"a.txt": "A\n", "later.txt": "later\n"}
    assert texts(repo) == both | {"b.txt": "B\n"}
    oxherd("rerun", "last", "b")
    oxherd("apply", "last")
    assert texts(repo) == both | {"c.txt": "C\n"}


WIDE = NOTES | {
    "near/one.md": "old\n",
    "far/two.md": "old\n",
    "far/three.md": "3\n",
    "far/deep/four.md": "4\n",
}
RENEW = task("renew", run="sed -i s/old/new/ */*.md; mv far/three.md far/3.md", files=["near", "far"])


@pytest.mark.parametrize("options", [["--filter=blob:none"], ["--filter=tree:0"], []], ids=str)
def test_a_sparse_checkout_is_refactored_whole_and_takes_the_result(oxherd, options):
    cloned(oxherd, "--sparse", *options, files=WIDE)
    repo = oxherd.repo
    git(repo, "sparse-checkout", "set", "near", *([] if options else ["--sparse-index"]))
    write_files(repo, {"a.txt": "mine\n"})
    status = oxherd.run(RENEW, done=[{"absent": "old"}])
    assert [oxherd.show(status, path) for path in ("far/two.md", "far/deep/four.md")] == ["new", "4"]
    assert not (repo / "far").exists()

    oxherd("apply", "last")

    assert git(repo, "diff", "--cached") == "" and not (repo / "far/deep").exists()
    assert "already" in oxherd("apply", "last").stdout
    git(repo, "add", "-A", "--sparse")
    assert git(repo, "diff", "--cached", status["branch"]) == ""
    git(repo, "fsck")


def test_a_partial_clone_that_cannot_reach_its_remote_says_what_it_lacks(oxherd):
    origin = cloned(oxherd, "--sparse", "--filter=blob:none", files=WIDE)
    shutil.rmtree(origin)
    refused = oxherd("run", "--plan", oxherd.notes_plan(RENEW), code=2).stderr
    assert "partial clone that lacks 3 files" in refused and "corruption" not in refused


def test_doctor_names_a_repository_that_git_will_not_read(oxherd):
    (oxherd.make_repo() / ".git/config").write_text("[broken\n")
    (problem,) = [part for part in oxherd.json("doctor", code=2) if not part["ok"]]
    assert problem["name"] == "repository" and "bad config" in problem["detail"]
