"""Which new files a coder's change holds."""

import pytest

from supervisor.engine.work.by_products import without_by_products
from supervisor.git.store import Store
from tests.supervisor.git.helpers import texts_of, tree_with

BASE = {
    "pkg/__init__.py": "",
    "pkg/fooBar.js": "require('./bazQux')\n",
    "pkg/util.py": "import old\n",
    "tests/test_a.py": "def test_a():\n    assert 1\n",
    "pytest.ini": "[pytest]\n",
}
BY_PRODUCTS = {
    "test.db": b"\0",
    "pkg/__pycache__/a.pyc": "x",
    "out.log": "x",
    "pkg/util.py.orig": "x",
    "core": b"\0",
}


@pytest.mark.parametrize(
    ("files", "created", "kept", "dropped"),
    [
        (["**"], [], {"pkg/new.py": "x"}, BY_PRODUCTS),
        (["pkg/*.py"], ["notes.log"], {"notes.log": "x", "pkg/new.py": "y"}, {"scratch.py": "z"}),
        (["seed.db"], [], {"seed.db": "x", "pkg/util.py": "edited"}, BY_PRODUCTS),
        ([], [], {"pkg/__init__.py": None, "lib/__init__.py": ""}, {"try.py": "x"}),
        ([], [], {"pkg/fooBar.js": None, "pkg/foo-bar.js": "require('./baz-qux')\n"}, {"try.js": "x"}),
        ([], [], {"pkg/util.py": None, "pkg/helpers.py": "import new\n"}, {"output.txt": "x"}),
    ],
)
def test_by_products_are_dropped_and_moves_are_kept(tmp_path, files, created, kept, dropped):
    store = Store(tmp_path / "store.git")
    base = tree_with(store, BASE)
    tidied = without_by_products(store, base, tree_with(store, kept | dropped, base), files, created)
    assert texts_of(store, tidied.tree) == texts_of(store, tree_with(store, kept, base))
    assert tidied.left_out == sorted(dropped)
