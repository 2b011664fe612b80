"""The quick look at an edit may clear it only where pyflakes, reading both versions whole, finds nothing new."""

import random

import pytest

from agents.verifier.checks.source.python_edits import is_plainly_sound
from agents.verifier.probe.python_faults import find_faults
from tests.support.accounts import Accounts

PIECES = [
    "import os\n",
    "from shop import Cart, tax\n",
    "LIMIT = 1\n",
    "def first(limit=LIMIT):\n    return os.sep, limit\n",
    "class Base:\n    rate = tax(1)\n",
    "RATE = 2\n",
    "class Child(Base):\n    rate = RATE\n",
    "def second(cart: 'Cart'):\n    return cart\n",
    "def third():\n    return 3\n",
    "def fourth():\n    return third()\n",
]
FUTURE = b"from __future__ import annotations\n"
ADDED = [
    "del os\n",
    "return\n",
    "def fifth():\n    return missing\n",
    "def fifth():\n    return first()\n",
    "",
]


def test_no_edit_that_gains_a_fault_is_cleared_and_most_others_are(tmp_path):
    trees = Accounts(tmp_path).trees
    old = trees.store("".join(PIECES).encode())
    cleared = {True: [], False: []}  # by whether the edit has a fault
    for seed in range(150):
        chance = random.Random(seed)
        pieces = list(PIECES)
        taken = pieces.pop(chance.randrange(len(pieces)))
        pieces.insert(
            chance.randint(0, len(pieces)), chance.choice([taken, taken + chance.choice(ADDED), ""])
        )
        content = "".join(pieces).encode()
        new = trees.store(content)
        cleared[any(find_faults(content, False))].append(is_plainly_sound(trees, old, new, False))
    assert len(cleared[True]) > 30 and not any(cleared[True])
    assert sum(cleared[False]) > len(cleared[False]) / 2


@pytest.mark.parametrize(
    "edit",
    [
        lambda old: b"# coding: ascii\n" + old,
        lambda old: old.replace(b"return 3", b"return '\xe9'"),
        lambda old: old.replace(FUTURE, b"") + FUTURE,
    ],
)
def test_an_edit_that_breaks_only_the_file_as_a_whole_is_not_cleared(tmp_path, edit):
    trees = Accounts(tmp_path).trees
    content = FUTURE + "".join([*PIECES, "def price():\n    return '€'\n"]).encode()
    old, new = (trees.store(one) for one in (content, edit(content)))
    assert any(find_faults(edit(content), False)) and not is_plainly_sound(trees, old, new, False)
