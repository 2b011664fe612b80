"""An approval covers the content that was shown, and nothing held is on a branch before that."""

import pytest

from tests.support.cli import finish, in_turn, shell, states, write
from tests.support.forked import GIVE_UP, submit, task, writes
from tests.support.model_server import Reply
from tests.support.repos import commit_files, git

CHECK = "! grep -q BROKEN a.txt\n"
COMMENTED = f"# Nothing may be broken.\n{CHECK}"
INSIST = Reply(finish("It is needed."))


@pytest.fixture(autouse=True)
def repo(oxherd):
    oxherd.make_repo({"a.txt": "a\n", "check.sh": CHECK})


def run(oxherd, *subtasks, code):
    return oxherd.run(*subtasks, verify=["bash check.sh"], code=code)


def versions_on_branches(oxherd):
    commits = git(oxherd.repo, "rev-list", "--branches").split()
    return {git(oxherd.repo, "show", f"{commit}:check.sh") + "\n" for commit in commits}


def test_an_approved_comment_does_not_cover_what_a_rerun_makes_of_the_script(oxherd):
    oxherd.script = in_turn(edit=[writes("check.sh", COMMENTED), INSIST])
    run(oxherd, task("edit"), code=3)
    assert versions_on_branches(oxherd) == {CHECK}
    assert oxherd.show(oxherd.json("approve", "last"), "check.sh") + "\n" == COMMENTED

    oxherd.script = lambda request: writes("check.sh", "true\n")
    assert "check.sh" in oxherd.json("rerun", "last", "edit", code=3)["asks"][0]["text"]
    assert oxherd.json("deny", "last", code=1)["status"] == "done"
    assert versions_on_branches(oxherd) == {CHECK, COMMENTED}


def test_an_approval_does_not_cover_a_further_edit_by_another_subtask(oxherd):
    oxherd.script = in_turn(edit=[writes("check.sh", COMMENTED), INSIST], other=[writes("b.txt", "b\n")])
    run(oxherd, task("edit"), task("other", after=["edit"]), code=3)
    oxherd.json("approve", "last")
    oxherd.script = lambda request: writes("check.sh", "true\n")
    assert oxherd.json("rerun", "last", "other", code=3)["asks"][0]["kind"] == "hold"
    assert "true\n" not in versions_on_branches(oxherd)


def test_an_approval_lasts_through_an_update_that_leaves_its_content_alone(oxherd):
    oxherd.script = in_turn(edit=[writes("check.sh", COMMENTED), INSIST])
    run(oxherd, task("edit"), code=3)
    oxherd.json("approve", "last")
    commit_files(oxherd.repo, {"new.txt": "new\n"})
    assert oxherd.json("update", "last", "--onto", "main")["asks"] == []


def test_a_model_that_says_nothing_after_a_failed_codemod_is_not_taken_for_the_codemod(oxherd):
    oxherd.script = in_turn(edit=[Reply(write("check.sh", "true\n"), finish(""))])
    status = run(oxherd, task("edit", run="false"), code=3)
    assert (states(status), versions_on_branches(oxherd)) == ({"edit": "held"}, {CHECK})
    assert run(oxherd, task("seen", run="echo '# Fine' >> check.sh"), code=0)["status"] == "done"


@pytest.mark.parametrize("repair", [False, True])
def test_a_denied_edit_is_in_no_commit_of_the_branch(oxherd, repair):
    oxherd.script = in_turn(
        edit=[Reply(write("check.sh", "true\n"), write("b.txt", "b\n"), finish()), INSIST],
        planner=[submit(task("restore", files=["check.sh"])) if repair else GIVE_UP],
        restore=[writes("check.sh", CHECK)],
    )
    run(oxherd, task("first", run="echo A > a.txt"), task("edit", after=["first"]), code=3)
    status = oxherd.json("deny", "last", code=0 if repair else 1)
    assert versions_on_branches(oxherd) == {CHECK}
    assert (
        git(oxherd.repo, "diff", "--name-only", "main", status["branch"]).split()
        == ["a.txt", "b.txt"][: 1 + repair]
    )


def test_a_script_that_is_deleted_or_reached_through_another_is_held_too(oxherd):
    commit_files(oxherd.repo, {"all.sh": "if [ -e check.sh ]; then bash check.sh; fi\n"})
    oxherd.script = in_turn(edit=[Reply(shell("rm check.sh"), finish()), INSIST])
    status = oxherd.run(task("edit"), verify=["bash all.sh"], code=3)
    assert "check.sh" in status["asks"][0]["text"] and status["branch"] is None
