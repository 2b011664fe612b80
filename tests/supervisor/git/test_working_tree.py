"""Reading the person's working tree into a snapshot, and applying a result to it."""

import os
import shutil

import pytest

from agents.guard.secrets import denied_globs
from core.errors import UsageError
from supervisor.git import snapshot
from supervisor.git.applying import apply_steps
from supervisor.git.branch import move_branch
from supervisor.git.checkout import inspect
from supervisor.git.store import Store
from tests.supervisor.git.helpers import fingerprint, texts_of, tree_with
from tests.support.repos import commit_files, git, make_repo, write_files

LINES = "".join(f"line {number}\n" for number in range(20))
FILES = {"a.txt": LINES, "b.txt": "b\n", "folder/c.txt": "c\n", "other/d.txt": "d\n"}


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    return make_repo(tmp_path / "my repo", FILES)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "private" / "store.git")


def snapshot_of(repo, store, *leave_out):
    before = fingerprint(repo)
    taken = snapshot.take_snapshot(inspect(repo), store, denied_globs([]), leave_out)
    assert fingerprint(repo) == before
    return taken


def result(store, base, files):
    return base, store.commit(tree_with(store, files, base), base, "Change", ["A", "a@example.com"])


def test_files_folders_and_links_may_take_each_others_places(repo, store):
    (repo / "b.txt").unlink()
    shutil.rmtree(repo / "folder")
    (repo / "other").rename(repo / "moved")
    (repo / "other").symlink_to("moved")
    write_files(repo, {"b.txt/inner": "i\n", "folder": "f\n"})
    expected = {"a.txt": LINES, "b.txt/inner": "i\n", "folder": "f\n", "moved/d.txt": "d\n", "other": "moved"}
    assert texts_of(store, snapshot_of(repo, store).commit) == expected


def test_a_file_that_was_untracked_and_ignored_leaves_the_snapshot(repo, store):
    git(repo, "rm", "-q", "--cached", "b.txt", "a.txt")
    write_files(repo, {".gitignore": "b.txt\n", "b.txt": "now private\n", "later.txt": "x\n"})
    git(repo, "add", "--intent-to-add", "later.txt")
    texts = texts_of(store, snapshot_of(repo, store).commit)
    assert "b.txt" not in texts and (texts["a.txt"], texts["later.txt"]) == (LINES, "x\n")


def test_what_is_not_the_persons_work_makes_no_snapshot(repo, store):
    head = commit_files(repo, {"deploy.key": "committed\n"})
    make_repo(repo / "nested", {"x": "x"})
    installed = ["env3/pyvenv.cfg", "env3/lib/x.py", "web/node_modules/a/a.js", "a.egg-info/PKG-INFO"]
    others = ["__pycache__/a.pyc", "plan.toml", ".oxherd/config.toml", ".env.local", "deploy.key"]
    write_files(repo, dict.fromkeys(installed + others, "x"))
    (repo / ".venv").symlink_to("env3")
    git(repo, "add", ".env.local")
    assert snapshot_of(repo, store, repo / "plan.toml", repo / ".oxherd") == snapshot.Snapshot(head, [])


def test_a_sparse_checkout_keeps_the_files_that_it_does_not_show(repo, store):
    git(repo, "sparse-checkout", "set", "--sparse-index", "folder")
    write_files(repo, {"folder/c.txt": "edited\n"})
    assert texts_of(store, snapshot_of(repo, store).commit) == FILES | {"folder/c.txt": "edited\n"}


def test_a_partial_clone_gets_its_branch(repo, store, tmp_path):
    commit_files(repo, {"b.txt": "newer\n"})
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", repo.as_uri(), "partial")
    base, tip = result(store, snapshot_of(tmp_path / "partial", store).commit, {"b.txt": "newest\n"})
    move_branch(tmp_path / "partial", store.path, "oxherd/x", tip, "", base)
    assert git(tmp_path / "partial", "show", "oxherd/x:b.txt") == "newest"


def test_line_ends_are_stored_as_git_would_and_an_odd_identity_is_no_obstacle(repo, store):
    for key, value in {"core.autocrlf": "true", "core.safecrlf": "true", "user.name": "<Ren\udce9e>"}.items():
        git(repo, "config", key, value)
    write_files(repo, {"b.txt": "b\r\nmore\r\n", "new.txt": "unix\n"})
    texts = texts_of(store, snapshot_of(repo, store).commit)
    assert (texts["b.txt"], texts["new.txt"]) == ("b\nmore\n", "unix\n")


def test_a_mass_of_untracked_files_is_refused(repo, store, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_UNTRACKED_BYTES", 1000)
    write_files(repo, {"dump.sql": "x" * 1001})
    with pytest.raises(UsageError, match=r"dump\.sql\. Add what is not source to \.gitignore"):
        snapshot_of(repo, store)


@pytest.mark.parametrize("name", ["caf\udce9", "two\nlines"])
def test_a_checkout_whose_path_cannot_be_recorded_is_refused(repo, name):
    with pytest.raises(UsageError, match="Rename that folder"):
        inspect(repo.rename(repo.with_name(name)))


def test_a_result_applies_around_later_edits_and_only_once(repo, store):
    base = commit_files(repo, {"rows.txt": "row\n" * 9 + "gap\n" + "row\n" * 9})
    snapshot_of(repo, store)
    files = {
        "a.txt": LINES.replace("line 5\n", "five\n"),
        "b.txt": None,
        "b.txt/in": b"\0\xff",
        "folder/c.txt": None,
    }
    step = result(store, base, files | {"folder": "f\n", "rows.txt": "row\n" * 10 + "gap\n" + "row\n" * 9})
    write_files(repo, {"a.txt": LINES.replace("line 7\n", "mine\n")})
    index = (repo / ".git/index").read_bytes()
    assert apply_steps(repo, store, [step]) and not apply_steps(repo, store, [step])
    assert "five\nline 6\nmine\n" in (repo / "a.txt").read_text()
    assert ((repo / "b.txt/in").read_bytes(), (repo / "folder").read_text()) == (b"\0\xff", "f\n")
    assert (repo / "rows.txt").read_text().count("row") == 19 and (repo / ".git/index").read_bytes() == index


def test_a_result_keeps_the_line_ends_of_a_checkout_with_autocrlf(repo, store):
    git(repo, "config", "core.autocrlf", "true")
    write_files(repo, {"b.txt": "b\r\n"})
    step = result(store, snapshot_of(repo, store).commit, {"b.txt": "b\nmore\n"})
    assert apply_steps(repo, store, [step]) and not apply_steps(repo, store, [step])
    assert (repo / "b.txt").read_bytes() == b"b\r\nmore\r\n"


@pytest.mark.parametrize("mine", ["b.txt", "new/file", "new/file/inside", "new"])
def test_a_result_that_would_overwrite_work_changes_nothing(repo, store, mine):
    step = result(store, snapshot_of(repo, store).commit, {"a.txt": "a\n", "b.txt": "2\n", "new/file": "n\n"})
    write_files(repo, {mine: "mine\n"})
    before = fingerprint(repo)
    with pytest.raises(UsageError, match=rf"Nothing was changed.* {mine.partition('/')[0]}"):
        apply_steps(repo, store, [step])
    assert fingerprint(repo) == before


@pytest.mark.parametrize("applied", [0, 1, 2])
def test_a_follow_up_brings_the_results_that_it_builds_on(repo, store, applied):
    steps = [result(store, snapshot_of(repo, store).commit, {"b.txt": "first\n", "one.txt": "1\n"})]
    steps += [result(store, steps[0][1], {"b.txt": "second\n"})]
    if applied:
        apply_steps(repo, store, steps[:applied])
    assert apply_steps(repo, store, steps) == (applied < 2)
    assert (repo / "b.txt").read_text() + (repo / "one.txt").read_text() == "second\n1\n"
