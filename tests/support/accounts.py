"""Builds the account of a change that is written as files and edits."""

import re

from agents.verifier.account.build import build_account
from core.trees import REGULAR, Entry
from supervisor.git.trees import GitTrees
from tests.support.repos import git


class Accounts:
    def __init__(self, folder):
        git(folder, "init", "-q", "--bare", ".")
        self.trees = GitTrees(folder)
        self._empty = git(folder, "hash-object", "-w", "-t", "tree", "/dev/null")

    def tree(self, files):
        contents = {path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()}
        entries = {path: Entry(self.trees.store(content), REGULAR) for path, content in contents.items()}
        return self.trees.edit(self._empty, entries)

    def of(self, before, *edits):
        """Each edit is a function from files to files, or a dictionary of new contents with None to delete."""
        return build_account(self.trees, self.tree(before), self.tree(edited(before, *edits)))


def edited(files, *edits):
    for edit in edits:
        files = edit(files) if callable(edit) else files | edit
        files = {path: text for path, text in files.items() if text is not None}
    return files


def replace(old, new, path=None):
    def edit(files):
        assert any(old in text for name, text in files.items() if path in (None, name)), old
        return {
            name: text.replace(old, new) if path in (None, name) else text for name, text in files.items()
        }

    return edit


def rename(old, new):
    """The whole word, in every file and path."""

    def edit(files):
        word = re.compile(rf"\b{old}\b")
        return {word.sub(new, path): word.sub(new, text) for path, text in files.items()}

    return edit


def move(old, new):
    return lambda files: files | {old: None, new: files[old]}


def not_same(account):
    return {entry.name: entry.kind for entry in account.entries if entry.kind != "same"}
