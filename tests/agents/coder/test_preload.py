"""How much of its files a coder is shown at the start."""

from types import SimpleNamespace

import pygit2
import pytest

from agents.codemap.codemap import CodeMap
from agents.coder.brief import CoderBrief
from agents.coder.preload import FILE_CHARS, preload
from core.globs import Globs
from core.trees import REGULAR, Entry
from supervisor.git.trees import GitTrees


@pytest.mark.parametrize(
    ("files", "functions", "whole"), [(1, 1_000, True), (1, 2_000, False), (3, 1_000, False)]
)
def test_a_long_file_is_cut_down_only_where_that_saves_much(tmp_path, files, functions, whole):
    pygit2.init_repository(tmp_path / "store.git", bare=True)
    trees = GitTrees(tmp_path / "store.git")
    text = "\n".join(f"def step{number}():\n    return 1\n" for number in range(functions))
    entries = {f"part{number}.py": Entry(trees.store(text.encode()), REGULAR) for number in range(files)}
    tree = trees.edit(str(pygit2.Repository(tmp_path / "store.git").TreeBuilder().write()), entries)
    state = SimpleNamespace(
        collaborators=SimpleNamespace(trees=trees, denied=Globs(())), tree=tree, results=[]
    )
    brief = CoderBrief("split", "Split.", "Split.", "", tree, list(entries), [], ["step7"])
    shown, _ = preload(state, CodeMap(trees, tmp_path / "cache"), brief)
    assert len(text) > FILE_CHARS
    assert (shown[0][1] == text.removesuffix("\n")) == whole
