"""Signatures that git itself verifies."""

import os

import pytest

from supervisor.git.branch import move_branch
from supervisor.git.signing import Signed, signed
from supervisor.git.store import Store
from tests.supervisor.git.helpers import sign_with_ssh, tree_with
from tests.support.repos import git, make_repo


@pytest.fixture
def chain(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    repo, store = make_repo(tmp_path / "repo", {"a.txt": "a\n"}), Store(tmp_path / "store.git")
    commits = [git(repo, "rev-parse", "HEAD")]
    store.fetch(repo, commits[0])
    for text in ("一", "two"):
        tree = tree_with(store, {"a.txt": text}, commits[-1])
        commits.append(store.commit(tree, commits[-1], f"Say {text}\n\n# kept\n", ["Zoë", "z@example.com"]))
    return repo, store, commits


def test_each_commit_is_signed_once_and_says_what_it_said(chain):
    repo, store, (head, first, second) = chain
    assert signed(repo, store, head, second) == Signed(second)
    sign_with_ssh(repo)
    part, whole = signed(repo, store, head, first), signed(repo, store, head, second)
    assert whole.copies == {first: part.tip, second: whole.tip}
    assert signed(repo, store, head, whole.tip).tip == whole.tip
    move_branch(repo, store.path, "signed", whole.tip, "", head)
    move_branch(repo, store.path, "unsigned", second, "", head)
    assert git(repo, "log", "--format=%G?", "main..signed").split() == ["G", "G"]
    logs = [git(repo, "log", "--format=%an %ae %ad %cn %T %B", name) for name in ("signed", "unsigned")]
    assert logs[0] == logs[1]


def test_a_key_that_cannot_be_used_is_named(chain):
    repo, store, (head, _, tip) = chain
    key = sign_with_ssh(repo)
    key.unlink()
    result = signed(repo, store, head, tip)
    assert result.tip == tip and str(key) in result.failure
