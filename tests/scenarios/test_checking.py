"""`oxherd check`, on changes that a person made."""

import pytest

from tests.support.cli import KEY, UNITTEST
from tests.support.fees import DIFFERENCE, FEES, RIGHT, SLIPPED, examining, with_examiner
from tests.support.repos import commit_files, git, write_files

VERIFY = ("--verify", UNITTEST)


@pytest.fixture
def repo(oxherd):
    oxherd.script = with_examiner(examiner=examining())
    return oxherd.make_repo(FEES)


def on_a_branch(repo, files):
    git(repo, "checkout", "-qb", "tidy")
    return commit_files(repo, files)


def test_a_slip_in_the_working_tree_exits_1_with_both_values_and_nothing_is_written(oxherd, repo):
    write_files(repo, {"fees.py": SLIPPED})
    before = git(repo, "for-each-ref"), git(repo, "status", "--porcelain")
    shown = oxherd("check", *VERIFY, code=1).stdout
    assert "Not passed" in shown and "fee of 100: was 0, is now 10" in shown
    report = oxherd.json("report", "last")
    assert report["differences"] == [DIFFERENCE]
    assert [(one["path"], one["name"], one["kind"]) for one in report["account"]] == [
        ("fees.py", "fee", "changed")
    ]
    assert {row["key"]: row["calls"] for row in oxherd.json("cost", "last")["rows"]}["examiner"] == 1
    assert [(request.role, request.model) for request in oxherd.server.requests] == [
        ("examiner", "reasoning-model")
    ]
    assert (git(repo, "for-each-ref"), git(repo, "status", "--porcelain")) == before


def test_a_branch_is_compared_with_its_merge_base_and_not_with_the_working_tree(oxherd, repo):
    on_a_branch(repo, {"fees.py": RIGHT})
    git(repo, "checkout", "-q", "main")
    commit_files(repo, {"later.py": "def later():\n    return 1\n"})
    write_files(repo, {"fees.py": "broken ("})
    status = oxherd.json("check", "tidy", *VERIFY, "--goal", "Shorten the fee")
    assert (status["status"], status["branch"]) == ("done", None)
    assert [one["name"] for one in oxherd.json("report", "last")["account"]] == ["fee"]
    assert "Shorten the fee" in oxherd.requests("examiner")[0].text
    assert "+    return 0 if total >= 100" in oxherd("diff", "last").stdout
    assert "The plan" not in oxherd("report", "last").stdout


def test_with_no_model_and_no_options_it_finds_the_tests_and_says_what_it_skipped(oxherd, repo):
    (oxherd.home / "config.toml").unlink()
    on_a_branch(repo, {"fees.py": SLIPPED})
    shown = oxherd("check").stdout
    assert "Not examined, because no model is configured: fees.py: fee" in shown and "2 passed" in shown
    write_files(repo, {"fees.py": SLIPPED.replace("10\n", "11\n")})
    assert "test_small" in oxherd("check", code=1).stdout
    assert "As in an earlier run" in oxherd("transcript", "last").stdout


def test_a_missing_key_or_no_examine_skips_only_the_examiner(oxherd, repo):
    write_files(repo, {"fees.py": SLIPPED})
    assert "--no-examine was given" in oxherd("check", *VERIFY, "--no-examine").stdout
    del oxherd.env["TEST_MODEL_KEY"]
    shown = oxherd("check", *VERIFY).stdout
    assert "Not examined" in shown and "TEST_MODEL_KEY" in shown
    assert not oxherd.server.requests


def test_an_expectation_bent_to_fit_is_held_until_a_person_approves(oxherd, repo):
    bent = {
        "fees.py": RIGHT.replace("10\n", "11\n"),
        "test_fees.py": FEES["test_fees.py"].replace("10)", "11)"),
    }
    on_a_branch(repo, bent)
    assert oxherd.json("check", *VERIFY, "--no-examine", code=3)["status"] == "waiting_human"
    assert oxherd.json("approve", "last")["status"] == "done"
    assert git(repo, "branch", "--list", "oxherd/*") == ""


def test_a_done_check_must_pass_on_the_change(oxherd, repo):
    write_files(repo, {"fees.py": RIGHT})
    assert "grep -q charge" in oxherd("check", *VERIFY, "--done", "grep -q charge fees.py", code=1).stdout


def test_a_change_cannot_choose_its_own_checks(oxherd, repo):
    commit_files(repo, {"oxherd.toml": f'verify = ["{UNITTEST}"]\n'})
    on_a_branch(repo, {"oxherd.toml": 'verify = ["true"]\n', "fees.py": RIGHT.replace("10\n", "11\n")})
    assert "test_small" in oxherd("check", code=1).stdout


def test_a_shallow_detached_clone_needs_only_a_base(oxherd, repo):
    on_a_branch(repo, {"notes.md": "Notes\n"})
    commit_files(repo, {"fees.py": SLIPPED})
    git(repo, "checkout", "-q", "main")
    clone = oxherd.folder / "clone"
    git(oxherd.folder, "clone", "-q", "--depth=1", "--branch=tidy", repo.as_uri(), str(clone))
    git(clone, "checkout", "-q", "--detach")
    git(clone, "fetch", "-q", "--depth=1", "origin", "main:refs/remotes/origin/main")
    assert "--base" in oxherd("check", *VERIFY, cwd=clone, code=2).stderr
    shown = oxherd("check", *VERIFY, "--base", "origin/main", cwd=clone, code=1).stdout
    assert "fee of 100" in shown and "too shallow" in shown


def test_the_default_branch_is_origins_and_a_stale_local_copy_does_not_widen_the_change(oxherd, repo):
    git(repo, "branch", "-m", "release")
    clone = oxherd.folder / "clone"
    git(oxherd.folder, "clone", "-q", str(repo), str(clone))
    commit_files(repo, {"later.py": "def later():\n    return 1\n"})
    on_a_branch(clone, {"fees.py": RIGHT})
    git(clone, "fetch", "-q")
    git(clone, "merge", "-q", "--no-edit", "origin/release")
    oxherd("check", *VERIFY, cwd=clone)
    assert [one["name"] for one in oxherd.json("report", "last", cwd=clone)["account"]] == ["fee"]


def test_an_empty_change_says_so(oxherd, repo):
    assert "Nothing differs" in oxherd("check", *VERIFY).stdout
    assert not oxherd.server.requests


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "'nowhere' is not a branch"),
        (["--base", "nowhere"], "'nowhere' is not a branch"),
        (["--verify", " "], "--verify is empty"),
        (["--done", f"echo {KEY}"], "holds the value of a model's key"),
        (["--verify", "false"], "false"),
    ],
)
def test_bad_usage_exits_2_with_its_cause(oxherd, repo, arguments, cause):
    write_files(repo, {"fees.py": RIGHT})
    assert cause in oxherd("check", *arguments, code=2).stderr


def test_it_refuses_to_guess_the_tests_the_base_or_a_part_of_the_change(oxherd):
    repo = oxherd.make_repo({"notes.md": "Notes\n"})
    assert "--verify" in oxherd("check", code=2).stderr
    write_files(repo, {"notes.md": f"The key is {KEY}\n"})
    assert "The whole change cannot be checked" in oxherd("check", "--verify", "true", code=2).stderr
    git(repo, "branch", "-m", "mine")
    assert "default branch" in oxherd("check", code=2).stderr
