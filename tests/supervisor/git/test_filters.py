"""Real git-crypt and Git LFS, and a filter that only tidies."""

import os
import subprocess

import pytest

from core.trees import read
from supervisor.git.filters import filter_faults, filter_notes
from supervisor.git.store import Store
from tests.supervisor.git.helpers import tree_with
from tests.support.repos import commit_files, git, make_repo, write_files

RULES = "*.bin filter=lfs\n*.ipynb filter=tidy\n"
CRYPT = "*.txt filter=git-crypt\n"


@pytest.fixture(scope="module")
def filtered(tmp_path_factory):
    repo = make_repo(tmp_path_factory.mktemp("filtered"), {"plain.md": "plain\n"})
    subprocess.run(["git-crypt", "init"], cwd=repo, check=True, env={"PATH": os.environ["PATH"]})
    git(repo, "lfs", "install", "--local")
    git(repo, "config", "filter.tidy.clean", "sed /output/d")
    write_files(repo, {".git/info/attributes": "*.private filter=git-crypt\n"})
    files = {"vault/a.txt": "hidden\n", "model.bin": "weights\n", "book.ipynb": "cell\n"}
    head = commit_files(repo, files | {".gitattributes": RULES, "vault/.gitattributes": CRYPT})
    store = Store(tmp_path_factory.mktemp("private") / "store.git")
    store.fetch(repo, head)
    return repo, store, store.tree_of(head)


@pytest.mark.parametrize(
    ("edits", "moves", "refused"),
    [
        ({"vault/new.txt": "secret\n"}, {}, {"vault/new.txt": "git-crypt filter, which Oxherd cannot"}),
        ({"vault/a.txt": "secret\n"}, {}, {"vault/a.txt": "git-crypt filter, which Oxherd cannot"}),
        ({"new.private": "secret\n"}, {}, {"new.private": "git-crypt"}),
        ({"model.bin": "new weights\n"}, {}, {"model.bin": "lfs filter"}),
        ({"book.ipynb": "cell\noutput\n"}, {}, {"book.ipynb": "tidy filter"}),
        ({}, {"vault/a.txt": "a.txt"}, {"a.txt": "would no longer apply"}),
        ({}, {"model.bin": "model.dat"}, {"model.dat": "would no longer apply"}),
        ({}, {"plain.md": "vault/plain.txt"}, {"vault/plain.txt": "git-crypt"}),
        ({"vault/.gitattributes": None}, {}, {"vault/a.txt": "would no longer apply"}),
        ({"book.ipynb": "new cell\n", "plain.md": "edited\n", "vault/empty.txt": ""}, {}, {}),
        ({}, {"model.bin": "data/model.bin", "vault/a.txt": "vault/b.txt"}, {}),
        ({}, {"vault/a.txt": "safe/a.txt", "vault/.gitattributes": "safe/.gitattributes"}, {}),
    ],
)
def test_a_file_that_git_would_have_stored_otherwise_is_refused(filtered, edits, moves, refused):
    repo, store, base = filtered
    moved = {new: read(store, base, old) for old, new in moves.items()} | dict.fromkeys(moves)
    found = filter_faults(repo, store, base, tree_with(store, edits | moved, base))
    assert [finding.place for finding in found] == list(refused)
    assert all(refused[finding.place] in finding.text for finding in found)


def test_files_that_commands_see_encrypted_are_named(filtered):
    [note] = filter_notes(*filtered)
    assert "git-crypt filter" in note and "vault/a.txt" in note
