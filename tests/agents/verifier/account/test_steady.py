"""A large change is read a few files at a time, which must not alter its account."""

import gc

import pytest

from agents.verifier.account import build, steady
from agents.verifier.account.units import File
from tests.support.accounts import not_same, rename, replace

CALLER = "from fees import tax\n\nFIRST = print(1)\nSECOND = print(2)\n\n\ndef due():\n    return tax(7)\n"
FILES = {"fees.py": "def tax(amount):\n    return amount\n"} | {f"use{n}.py": CALLER for n in range(12)}
SWAPPED = replace("FIRST = print(1)\nSECOND = print(2)", "SECOND = print(2)\nFIRST = print(1)", "use3.py")
CONSTANT_MOVED = [replace("FIRST = print(1)\n", "", "use4.py"), replace("def tax", "FIRST = 1\ndef tax")]


@pytest.mark.parametrize(
    ("edits", "differing"),
    [
        ([rename("tax", "duty")], set()),
        ([rename("tax", "duty"), replace("(7)", "(8)", "use5.py")], {"due"}),
        ([SWAPPED], {"SECOND"}),
        (CONSTANT_MOVED, {"FIRST"}),
    ],
)
def test_batches_give_the_same_account(accounts, monkeypatch, edits, differing):
    at_once = accounts.of(FILES, *edits)
    monkeypatch.setattr(steady, "MOST_AT_ONCE", 10)
    assert accounts.of(FILES, *edits) == at_once
    assert set(not_same(at_once)) == differing


def test_the_trees_of_earlier_batches_are_let_go(accounts, monkeypatch):
    def count_then_pair(matching, path):
        alive.append(sum(isinstance(one, File) and one.path in FILES for one in gc.get_objects()))
        return steady.pair_if_steady(matching, path)

    alive = []
    gc.collect()
    monkeypatch.setattr(steady, "MOST_AT_ONCE", 10)
    monkeypatch.setattr(build, "pair_if_steady", count_then_pair)
    accounts.of(FILES, replace("(7)", "(8)"))
    assert len(alive) == 12
    assert max(alive) <= 8
