"""What the person's git does when it commits: filters and signatures."""

import subprocess

import pytest

from tests.supervisor.git.helpers import files_of, sign_with_ssh
from tests.support.cli import finish, in_turn, shell
from tests.support.forked import NOTES, task, writes
from tests.support.model_server import Reply
from tests.support.repos import commit_files, git, write_files


@pytest.fixture
def encrypted(oxherd):
    repo = oxherd.make_repo(NOTES)
    subprocess.run(["git-crypt", "init"], cwd=repo, check=True, env=oxherd.env)
    commit_files(repo, {".gitattributes": "vault/** filter=git-crypt\n", "vault/old.cfg": "opened\n"})
    return repo


def test_a_new_file_under_git_crypt_is_never_committed_as_plain_text(oxherd, encrypted):
    write_files(encrypted, {"vault/mine.cfg": "uncommitted words\n"})
    instead = Reply(shell("rm vault/new.cfg; echo A > a.txt"), finish())
    oxherd.script = in_turn(a=[writes("vault/new.cfg", "plain words\n"), instead])
    status = oxherd.run(task("a"))
    assert "vault/new.cfg is under git's git-crypt filter" in oxherd.requests("a")[1].last
    result = files_of(encrypted, status["branch"])
    assert "vault/mine.cfg" in result and not any(b"words" in content for content in result.values())


def test_a_check_that_needs_an_encrypted_file_is_told_of_the_filter(oxherd, encrypted):
    plan = oxherd.plan(task("a"), verify=["grep -q opened vault/old.cfg"])
    refused = oxherd("run", "--plan", plan, code=2)
    assert "git-crypt filter is not applied" in refused.stdout + refused.stderr


def test_every_delivered_commit_is_signed_also_after_a_rerun_and_in_a_follow_up(oxherd):
    repo = oxherd.make_repo(NOTES)
    sign_with_ssh(repo)
    write_files(repo, {"c.txt": "mine\n"})
    oxherd.script = in_turn(b=[writes("b.txt", "one\n"), writes("b.txt", "two\n")])
    first = oxherd.run(task("a", run="echo A > a.txt"), task("b", after=["a"]))
    rerun = oxherd.json("rerun", "last", "b")
    assert rerun["branch"] == first["branch"]
    on_the_branch = git(repo, "rev-list", "--reverse", f"main..{rerun['branch']}").split()
    assert [subtask["commit"] for subtask in rerun["subtasks"]] == on_the_branch[1:]

    later = oxherd.run(task("d", run="echo D > d.txt"), options=["--from", first["id"]])

    assert git(repo, "log", "--format=%G?", f"main..{later['branch']}").split() == ["G"] * 4
    assert git(repo, "rev-parse", f"{later['branch']}^") == on_the_branch[-1]
    oxherd("apply", "last")
    assert [(repo / f"{name}.txt").read_text() for name in "abcd"] == ["A\n", "two\n", "mine\n", "D\n"]


def test_a_result_that_cannot_be_signed_is_delivered_and_says_so(oxherd):
    sign_with_ssh(oxherd.make_repo(NOTES)).unlink()
    done = oxherd("run", "--plan", oxherd.notes_plan(task("a", run="echo A > a.txt")))
    assert "could not be signed" in done.stdout + done.stderr
