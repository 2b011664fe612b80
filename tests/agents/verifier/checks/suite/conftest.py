import pygit2
import pytest

from agents.verifier.change import TreeChange
from agents.verifier.checks.suite.revision import Revision
from core.trees import REGULAR, Entry
from supervisor.git.trees import GitTrees


@pytest.fixture(scope="module")
def revise(tmp_path_factory):
    """Gives the revision from some files to those with edits. An edit is a text, None, or an (old, new) pair."""
    folder = tmp_path_factory.mktemp("store")
    empty = str(pygit2.init_repository(folder, bare=True).TreeBuilder().write())
    trees = GitTrees(folder)

    def tree_of(files):
        contents = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
        return trees.edit(empty, {path: Entry(trees.store(data), REGULAR) for path, data in contents.items()})

    def revision(files, edits):
        after = dict(files)
        for path, edit in edits.items():
            if isinstance(edit, tuple):
                assert edit[0] in files[path]
                edit = files[path].replace(*edit)
            after[path] = edit
        kept = {path: text for path, text in after.items() if text is not None}
        return Revision(TreeChange(trees, tree_of(files), tree_of(kept)))

    return revision
