"""A large change is read a few files at a time, which must not alter its account."""

import gc
import random

import pytest

from agents.verifier.account import build, steady
from agents.verifier.account.units import File
from tests.support.accounts import not_same, rename, replace
from tests.support.shops import SHOPS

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
    def count_then_pair(matching, suspects, path):
        alive.append(sum(isinstance(one, File) and one.path in FILES for one in gc.get_objects()))
        return steady.pair_if_steady(matching, suspects, path)

    alive = []
    gc.collect()
    monkeypatch.setattr(steady, "MOST_AT_ONCE", 10)
    monkeypatch.setattr(build, "pair_if_steady", count_then_pair)
    accounts.of(FILES, replace("(7)", "(8)"))
    assert len(alive) == 12
    assert max(alive) <= 8


IDLE = "\ndef idle(first=LIMIT):\n    return tax(first), os.sep\n"
USE = f'"""Uses."""\nimport os\nfrom fees import tax\nLIMIT = 1\n{IDLE}\ndef due():\n    return 7\n'
IDLE_SCRIPT = "function idle () {\n  return 1\n}\n"
IDLE_RUST = "fn idle() -> u8 {\n    1\n}\n"
OUT_OF_SIGHT = {
    "its import leads elsewhere": ("use.py", USE, USE.replace("fees import", "rates import")),
    "its import is gone": ("use.py", USE, USE.replace("import os\n", "")),
    "a statement passes it": ("use.py", USE, USE.replace(f"LIMIT = 1\n{IDLE}", f"{IDLE}LIMIT = 1\n")),
    "it had another line": ("use.py", USE.replace("sep\n", "sep\n# more\n    yield\n"), USE),
    "it had a decorator": ("use.py", USE.replace("\ndef idle", "\n@register\ndef idle"), USE),
    "it was in a string": ("use.py", USE.replace(IDLE, f'"""{IDLE}"""\n'), USE),
    "it reads the docstring": (
        "use.py",
        USE.replace("os.sep", "__doc__"),
        USE.replace("os.sep", "__doc__").replace("Uses", "Used"),
    ),
    "it is strict": ("use.js", f"let a\n{IDLE_SCRIPT}", f"'use strict'\nlet a\n{IDLE_SCRIPT}"),
    "it was in a comment": ("use.js", f"let a\n/*\n{IDLE_SCRIPT}*/\n", f"let a\n{IDLE_SCRIPT}"),
    "it was exported": ("use.js", f"let a\nexport\n{IDLE_SCRIPT}let b\n", f"let a\n{IDLE_SCRIPT}let b\n"),
    "it had an attribute": (
        "use.rs",
        f"use a::b;\n#[cfg(unix)]\n{IDLE_RUST}fn other() {{}}\n",
        f"use a::b;\n{IDLE_RUST}#[cfg(unix)]\nfn other() {{}}\n",
    ),
}


@pytest.mark.parametrize("case", OUT_OF_SIGHT)
def test_a_change_outside_an_unedited_definition_is_still_seen(accounts, monkeypatch, case):
    path, before, after = OUT_OF_SIGHT[case]
    files = {
        "fees.py": "def tax(a):\n    return a\n",
        "rates.py": "def tax(a):\n    return 0\n",
        path: before,
    }
    at_once = accounts.of(files, {path: after})
    monkeypatch.setattr(steady, "MOST_AT_ONCE", 10)
    assert accounts.of(files, {path: after}) == at_once
    assert not_same(at_once)


@pytest.mark.parametrize("language", SHOPS)
def test_leaving_definitions_out_never_alters_the_account(accounts, monkeypatch, language):
    files = SHOPS[language].files
    for seed in range(25):
        chance = random.Random(seed)
        path = chance.choice(sorted(files))
        lines = files[path].splitlines(keepends=True)
        line = lines.pop(chance.randrange(len(lines)))
        lines.insert(chance.randint(0, len(lines)), chance.choice([line, line, "", '"""\n', "/*\n"]))
        edit = {path: "".join(lines)}
        for before, after in ((files, files | edit), (files | edit, files)):
            monkeypatch.setattr(steady, "MOST_AT_ONCE", 1_000_000)
            at_once = accounts.of(before, after)
            monkeypatch.setattr(steady, "MOST_AT_ONCE", 10)
            assert not_same(accounts.of(before, after)) == not_same(at_once), seed


def test_unedited_definitions_that_nothing_reaches_are_not_read(accounts, monkeypatch):
    def pair_and_note(*arguments):
        file = steady.pair_if_steady(*arguments)
        read.extend(unit.qualified for unit in file.units)
        return file

    read = []
    monkeypatch.setattr(steady, "MOST_AT_ONCE", 10)
    monkeypatch.setattr(build, "pair_if_steady", pair_and_note)
    assert not_same(accounts.of({"use.py": USE}, replace("7", "8"))) == {"due": "changed"}
    assert read == ["LIMIT", "due"]
