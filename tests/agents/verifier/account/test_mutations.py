"""Right refactors are proved the same, and no slip that is hidden in one ever is."""

import random
import re

import pytest

from tests.support.accounts import edited, not_same, replace
from tests.support.shops import SHOPS

each_language = pytest.mark.parametrize("language", SHOPS)
SWAPS = {
    "+=": "-=",
    "-=": "=",
    ">": ">=",
    "/": "%",
    "*": "+",
    "&&": "||",
    "and": "or",
    "!=": "==",
    "!==": "!=",
}
SWAPS |= {
    "??": "||",
    "?.": "",
    "!": "",
    "not": "",
    "==": "<=",
    "++": "--",
    "defer": "",
    "(int)": "",
    "\\n": "\\t",
}
SWAPS |= {
    "False": "True",
    "false": "true",
    "None": "0",
    "ceil": "floor",
    "min": "max",
    "return": "",
    " kg": "  kg",
}
NAMES = r"\b(cost|weights?|labels?|part|count|express|LIMIT|RATE|Limit|Rate)\b"


def swap_a_sign(text, chance):
    places = [(found, new) for old, new in SWAPS.items() for found in re.finditer(_alone(old), text)]
    found, new = chance.choice(places)
    return text[: found.start()] + new + text[found.end() :]


def _alone(sign):
    return rf"\b{sign}\b" if sign.isalpha() else rf"(?<![-=+*!<>]){re.escape(sign)}(?![=*>])"


def change_a_number(text, chance):
    found = chance.choice(list(re.finditer(r"(?<![\w.])\d+", text)))
    return text[: found.start()] + str(int(found[0]) + 1) + text[found.end() :]


def use_another_name(text, chance):
    found = chance.choice(list(re.finditer(NAMES, text)))
    others = sorted(set(re.findall(NAMES, text)) - {found[0]})
    return text[: found.start()] + chance.choice([*others, "unknown"]) + text[found.end() :]


def merge_two_variables(text, chance):
    return re.sub(r"\bcost\b", chance.choice(["weight", "weights", "express"]), text)


def drop_a_line(text, chance):
    lines = text.splitlines(keepends=True)
    del lines[chance.choice([index for index, line in enumerate(lines) if index and re.search(r"\w", line)])]
    return "".join(lines)


def swap_two_lines(text, chance):
    lines = text.splitlines(keepends=True)
    index = chance.choice([index for index in range(1, len(lines) - 1) if re.search(r"\w", lines[index])])
    lines[index], lines[index + 1] = lines[index + 1], lines[index]
    return "".join(lines)


def add_brackets(text, chance):
    return re.sub(r"weight / 2(\)? \* [\w.:]+)", lambda found: f"weight / (2{found[1]})", text)


def swap_arguments(text, chance):
    return re.sub(r"weight / 2", "2 / weight", text)


MUTATIONS = [swap_a_sign] * 4 + [use_another_name] * 4
MUTATIONS += [change_a_number, merge_two_variables, drop_a_line, swap_two_lines, add_brackets, swap_arguments]


def some_refactors(shop, chance):
    renames = chance.sample(sorted(shop.renames), chance.randint(0, 3))
    return shop.move if chance.random() < 0.6 else (), [shop.renames[kind] for kind in renames]


@each_language
@pytest.mark.parametrize("kind", ["function", "local", "method", "type", "module"])
def test_a_plain_rename_leaves_nothing_to_examine(accounts, language, kind):
    shop = SHOPS[language]
    account = accounts.of(shop.files, shop.renames[kind])
    assert account.entries
    assert not_same(account) == {}


@each_language
def test_moves_and_renames_together_are_the_same(accounts, language):
    shop = SHOPS[language]
    for seed in range(12):
        moves, renames = some_refactors(shop, random.Random(seed))
        account = accounts.of(shop.files, *moves, *renames)
        assert account.of_kind("changed", "removed") == [], seed
        assert {entry.name for entry in account.of_kind("added")} <= {"<module>", "Post"}, seed


@each_language
def test_no_mutation_is_ever_the_same(accounts, language):
    shop = SHOPS[language]
    for seed in range(100):
        chance = random.Random(seed)
        moves, renames = some_refactors(shop, chance)
        mutant = chance.choice(MUTATIONS)(shop.shipping, chance)
        assert mutant != shop.shipping
        after = edited(shop.files, *moves, replace(shop.shipping, mutant), *renames)
        account = accounts.of(shop.files, lambda files, after=after: after)
        same = [entry for entry in account.of_kind("same") if entry.old_name.lower().endswith("shipping")]
        assert not same and account.to_examine, f"seed {seed}:\n{mutant}"
