"""The order of a branch's commits, and drafts of held results."""

from supervisor.journal.events import Finished
from tests.support.cli import UNITTEST, finish, in_turn, wait_until
from tests.support.forked import NOTES, edits, submit, task, writes
from tests.support.model_server import Reply
from tests.support.repos import git

TEST_SUB = "\n    def test_sub(self):\n        self.assertEqual(calc.sub(3, 2), 1)\n"


def commits_of(oxherd, status):
    return git(oxherd.repo, "rev-list", "--reverse", f"main..{status['branch']}").split()


def assert_in_order(oxherd, status):
    commits = commits_of(oxherd, status)
    assert [subtask["commit"] for subtask in status["subtasks"]] == commits
    changed = [git(oxherd.repo, "show", "--format=", "--name-only", commit) for commit in commits]
    assert changed == ["part/1.txt", "part/2.txt", "part/3.txt"]


def test_batches_reach_the_branch_by_number_although_they_land_backwards_or_are_rerun(oxherd):
    def landed():
        return [entry.event.subtask for entry in oxherd.entries(Finished)]

    def coder(request):
        number = int(request.subtask.removeprefix("each-"))
        wait_until(lambda: number == 3 or f"each-{number + 1}" in landed())
        return writes(f"part/{number}.txt", f"new {request.step}\n")

    oxherd.make_repo(NOTES | {f"part/{number}.txt": "old\n" for number in (1, 2, 3)})
    oxherd.script = coder
    status = oxherd.run(
        task("each", each={"glob": ["part/*"], "batch": 1}), options=["--jobs", "3", "--no-examine"]
    )
    assert landed() == ["each-3", "each-2", "each-1"]
    assert_in_order(oxherd, status)
    assert_in_order(oxherd, oxherd.json("rerun", "last", "each-2"))


def test_a_draft_has_the_held_change_and_says_so_and_the_run_still_waits(oxherd):
    oxherd.make_repo()
    oxherd.script = in_turn(drop=[edits("test_calc.py", TEST_SUB, ""), Reply(finish("It is obsolete."))])
    held = oxherd.run(task("drop"), verify=[UNITTEST], options=["--yes"], code=3)
    draft = oxherd.json("draft", "last")
    assert draft["branch"] == f"oxherd/draft-held-tidy-up-{held['id']}"
    assert "test_sub" not in oxherd.show(draft, "test_calc.py")
    assert "test_sub" in git(oxherd.repo, "log", "-1", "--format=%B", draft["branch"])
    assert f"git push origin {draft['branch']}" in oxherd("draft", "last").stdout
    after = oxherd.json("status", "last")
    assert (after["status"], after["asks"], after["branch"]) == ("waiting_human", held["asks"], None)

    # A denied change is joined to its repair, and both subtasks then name that commit.
    original = git(oxherd.repo, "show", "main:test_calc.py")
    oxherd.script = in_turn(
        planner=[submit(task("mend"))], mend=[writes("test_calc.py", f"{original}\n# Kept.\n")]
    )
    mended = oxherd.json("deny", "last", "--feedback", "Keep it")
    assert [subtask["commit"] for subtask in mended["subtasks"]] == 2 * commits_of(oxherd, mended)
