import pygit2
import pytest

from agents.codemap.codemap import CodeMap
from core.trees import REGULAR, Entry
from supervisor.git.trees import GitTrees


@pytest.fixture
def trees(tmp_path):
    pygit2.init_repository(tmp_path / "store.git", bare=True)
    return GitTrees(tmp_path / "store.git")


@pytest.fixture
def codemap(trees, tmp_path):
    return CodeMap(trees, tmp_path / "cache")


@pytest.fixture
def stored(trees):
    """Turns paths with their text into paths with their entries."""

    def store(files):
        return {
            path: Entry(trees.store(content.encode() if isinstance(content, str) else content), REGULAR)
            for path, content in sorted(files.items())
        }

    return store
