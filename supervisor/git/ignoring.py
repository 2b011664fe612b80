"""Which paths a tree's own .gitignore files cover."""

import tempfile
from collections.abc import Collection
from pathlib import Path

from supervisor.git.process import UNCONFIGURED, git, nul_separated, paths
from supervisor.git.store import Store


def ignored(store: Store, tree: str, names: Collection[str]) -> set[str]:
    """A name that ends with a slash is a folder's."""
    rules = store.files_above(tree, names, ".gitignore")
    if not rules or not names:
        return set()
    with tempfile.TemporaryDirectory() as folder:
        for path, entry in rules.items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(store.blob(entry.blob))
        env = UNCONFIGURED | {"GIT_DIR": str(store.path.absolute()), "GIT_WORK_TREE": folder}
        # The prefix stops git from reading a name that starts with a colon as a pathspec.
        asked = nul_separated(f"./{name}" for name in names)
        answer = git(
            Path(folder), "check-ignore", "--no-index", "-z", "--stdin", stdin=asked, env=env, ok=(0, 1)
        )
    return {path.removeprefix("./") for path in paths(answer)}
