"""What a coder's change holds, and what it may not."""

import pytest

from agents.guard.secrets import Redactor
from supervisor.engine.work.by_products import objections, without_litter
from tests.supervisor.git.helpers import texts_of, tree_with

MARKER = Redactor(["key-0123456789"], [], lambda _: False).redact("key-0123456789")
CONFLICT = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"
BASE = {
    "pkg/__init__.py": "",
    "pkg/fooBar.js": "require('./bazQux')\n",
    "pkg/util.py": "import old\n",
    "docs/markers.md": f"{CONFLICT}{MARKER}\n",
    "tests/test_a.py": "def test_a():\n    assert 1\n",
    "pytest.ini": "[pytest]\n",
}
LITTER = {
    "test.db": b"\0",
    "pkg/__pycache__/a.pyc": "x",
    "out.log": "x",
    "pkg/util.py.orig": "x",
    "core": b"\0",
}


@pytest.mark.parametrize(
    ("files", "created", "kept", "dropped"),
    [
        (["**"], [], {"pkg/new.py": "x"}, LITTER),
        (["pkg/*.py"], ["notes.log"], {"notes.log": "x", "pkg/new.py": "y"}, {"scratch.py": "z"}),
        (["seed.db"], [], {"seed.db": "x", "pkg/util.py": "edited"}, LITTER),
        ([], [], {"pkg/__init__.py": None, "lib/__init__.py": ""}, {"try.py": "x"}),
        ([], [], {"pkg/fooBar.js": None, "pkg/foo-bar.js": "require('./baz-qux')\n"}, {"try.js": "x"}),
        ([], [], {"pkg/util.py": None, "pkg/helpers.py": "import new\n"}, {"output.txt": "x"}),
    ],
)
def test_litter_is_dropped_and_moves_are_kept(store, files, created, kept, dropped):
    base = tree_with(store, BASE)
    tidied = without_litter(store, base, tree_with(store, kept | dropped, base), files, created)
    assert texts_of(store, tidied.tree) == texts_of(store, tree_with(store, kept, base))
    assert tidied.litter == sorted(dropped)


@pytest.mark.parametrize(
    ("files", "edits", "objection"),
    [
        (["pkg"], {"tests/test_a.py": "pass\n"}, "is a test outside"),
        (["pkg"], {"tests/test_a.py": None}, "is a test outside"),
        ([], {"pytest.ini": "[pytest]\naddopts = -k x\n"}, "is test-runner configuration"),
        ([], {"oxherd.toml": "verify = []\n"}, "is test-runner configuration"),
        ([], {"pkg/util.py": CONFLICT}, "conflict markers"),
        ([], {"docs/markers.md": f"{BASE['docs/markers.md']}{MARKER}\n"}, "redaction marker"),
        ([], {"pkg/util.py": "KEY = 'key-0123456789'\n"}, "gains a secret"),
        (["**"], {"pkg/GIT~1/config": "x"}, "takes for .git"),
        (["tests"], {"tests/test_a.py": "pass\n", "pkg/util.py": "outside, but no test"}, None),
        ([], {"docs/markers.md": None, "manual/markers.md": BASE["docs/markers.md"]}, None),
    ],
)
def test_objections_name_the_file_and_the_cause(store, files, edits, objection):
    base = tree_with(store, BASE)
    changes = store.changes(base, tree_with(store, edits, base))
    found = objections(store, changes, files, Redactor(["key-0123456789"], [], lambda _: False))
    assert list(found) == (list(edits) if objection else []) and all(
        objection in why for why in found.values()
    )
