"""What the entries say, and that nothing which changed is left without one."""

import difflib
import random

import pytest

from agents.verifier.account.build import build_account
from core.account import Move, Rename, Span
from core.trees import EXECUTABLE
from tests.support.accounts import edited, move, not_same, rename, replace
from tests.support.shops import PYTHON, SHOPS

FEES = """import os


class Cart:
    @cache
    def total(self, rate=0.2, items=()):
        n = len(items)
        return n * rate
"""


def only(account):
    [entry] = account.entries
    return entry


@pytest.mark.parametrize(
    ("old", "new", "lines", "changes"),
    [
        ("0.2", "0.25", (6,), ("the default of `rate` was `0.2` and is `0.25`",)),
        ("    @cache\n", "", (5,), ("it lost `@cache`",)),
        (
            "rate=0.2, items=()",
            "items=(), rate=0.2",
            (6,),
            ("its signature was `(self, rate, items)` and is `(self, items, rate)`",),
        ),
        ("n * rate", "n + rate", (8,), ("its code changed",)),
        ("        n = len(items)\n", "", (7,), ("its code changed",)),
    ],
)
def test_an_entry_says_what_changed_and_on_which_lines(accounts, old, new, lines, changes):
    entry = only(accounts.of({"fees.py": FEES}, replace(old, new)))
    assert (entry.path, entry.name, entry.kind, entry.role) == ("fees.py", "Cart.total", "changed", "code")
    assert (entry.lines, entry.changes, entry.old_span, entry.ran) == (lines, changes, Span(5, 8), None)


def test_renames_and_moves_are_listed_without_the_members_that_followed(accounts):
    account = accounts.of(
        PYTHON.files, *PYTHON.move, rename("Cart", "Trolley"), move("shop/cart.py", "shop/till.py")
    )
    assert set(account.renames) == {
        Rename("shop/fees.py", "shipping", "shop/post.py", "shipping"),
        Rename("shop/cart.py", "Cart", "shop/till.py", "Trolley"),
    }
    assert account.moves == (Move("shop/cart.py", "shop/till.py"),)
    total = next(entry for entry in account.entries if entry.name == "Trolley.total")
    assert (total.kind, total.old_path, total.old_name) == ("same", "shop/cart.py", "Cart.total")


def test_an_edit_unlike_its_siblings_has_a_shape_of_its_own(accounts):
    files = {f"m{n}.py": f"def f{n}(v{n}):\n    return log.warn(v{n}, {n})\n" for n in range(5)}
    account = accounts.of(files, replace("warn(", "warning("), replace("v3, 3", "v3, 4"))
    shapes = [entry.shape for entry in account.entries]
    assert [shapes.count(shape) for shape in shapes] == [4, 4, 4, 1, 4]


def test_a_body_that_became_a_placeholder_in_a_move_is_changed(accounts):
    placeholder = "def shipping(weights, express=False):\n    ...  # rest unchanged\n"
    account = accounts.of(PYTHON.files, *PYTHON.move, replace(PYTHON.shipping, placeholder))
    assert [(entry.path, entry.name) for entry in account.to_examine] == [("shop/post.py", "shipping")]


def test_a_file_that_is_shared_out_is_the_same_unless_it_did_something(accounts):
    parts = {"a.py": None, "b.py": "def f(): return 1\n", "c.py": "def g(x): return [x]\n"}
    whole = "import os\n" * 9 + parts["b.py"] + parts["c.py"]
    assert accounts.of({"a.py": whole}, parts).to_examine == []
    for extra in ("start()\n", "import plugins\n"):
        assert [entry.name for entry in accounts.of({"a.py": extra + whole}, parts).to_examine] == [
            "<module>"
        ]


def test_only_code_and_data_are_examined(accounts):
    files = {
        "README.md": "a",
        "tests/test_a.py": "def test(): 1\n",
        "limits.json": "1",
        "run.rb": "1",
        "logo.png": b"\0\1",
    }
    files["src/lib.rs"] = "#[test]\nfn t() { 1; }\n"
    after = {
        path: text.replace("1", "2") + "\n" if isinstance(text, str) else b"\0\2"
        for path, text in files.items()
    }
    account = accounts.of(files, after)
    assert len(account.of_kind("changed")) == len(files)
    assert [entry.path for entry in account.to_examine] == ["limits.json", "logo.png", "run.rb"]


@pytest.mark.parametrize(
    "text",
    [
        "def f(:\n    return 1\n",
        "x = " + "(" * 3_000 + "1" + ")" * 3_000 + "\n" * 30,
        "x = 1\n" * 200_000,
        b"# coding: latin-1\nx = '\xe9 1'\n",
        "x = 1\n".encode("utf-16"),
    ],
    ids=["broken", "deep", "large", "latin-1", "utf-16"],
)
def test_odd_source_is_changed_and_raises_nothing(accounts, text):
    content = text if isinstance(text, bytes) else text.encode()
    account = accounts.of({"a.py": content}, {"a.py": b"2".join(content.rsplit(b"1", 1))})
    assert [entry.kind for entry in account.entries] == ["changed"]


def test_a_new_mode_is_a_change(accounts):
    trees, old = accounts.trees, accounts.tree({"a.py": "x = 1\n", "run.sh": "true\n"})
    new = trees.edit(
        old, {path: entry._replace(mode=EXECUTABLE) for path, entry in trees.entries(old).items()}
    )
    assert not_same(build_account(trees, old, new)) == {"<module>": "changed", "<file>": "changed"}


@pytest.mark.parametrize("language", SHOPS)
def test_every_changed_line_lies_in_an_entry_and_no_lost_line_is_the_same(accounts, language):
    files = SHOPS[language].files
    for seed in range(25):
        chance = random.Random(seed)
        path = chance.choice(sorted(files))
        lines = files[path].splitlines(keepends=True)
        index = chance.choice([index for index, line in enumerate(lines) if line.strip()])
        after = edited(files, {path: "".join([*lines[:index], "slip(7)\n", *lines[index + 1 :]])})
        account = accounts.of(files, after)
        spans = [entry.new_span for entry in account.entries if entry.path == path and entry.kind != "same"]
        diff = "".join(difflib.unified_diff(lines, after[path].splitlines(keepends=True)))
        assert any(span and span.first <= index + 1 <= span.last for span in spans), diff


def test_a_module_of_the_program_that_is_named_like_a_test_is_examined(accounts):
    files = {
        "app/test.py": "DEBUG = 1\n",
        "app/main.py": "from app.test import DEBUG\n",
        "app/a_test.py": "A = 1\n",
    }
    assert [entry.path for entry in accounts.of(files, replace("1", "2")).to_examine] == ["app/test.py"]
