"""Forty modules of 300 lines. Each raises a general error in three places, and only context says which kind."""

import random

GOAL = (
    "In shop/, replace each `raise errors.AppError` with the subclass that fits the code around it: "
    "errors.NotFound, errors.Invalid or errors.Conflict. Keep the messages."
)
PATTERN = "raise errors.AppError"
_NOUNS = ("order", "invoice", "customer", "parcel", "refund", "coupon", "review", "supplier")
_AREAS = ("retail", "trade", "export", "outlet", "online")
_FIELDS = ("price", "weight", "quantity", "tax", "discount", "margin", "rating")
_ERRORS = "class AppError(Exception):\n    pass\n" + "".join(
    f"\n\nclass {kind}(AppError):\n    pass\n" for kind in ("NotFound", "Invalid", "Conflict")
)
# For each kind of error: the function that raises it, and that function's guard.
_RAISING = {
    "NotFound": ("find", "key not in rows"),
    "Invalid": ("check", "not isinstance(key, str)"),
    "Conflict": ("reserve", "key in rows"),
}
_GUARDED = """

def {verb}(rows, key):
    if {guard}:
        raise errors.AppError("{message}")
    return key
"""
_PLAIN = '''

def {noun}_{field}_over_{limit}(rows):
    """Sum the {field} of each {noun} that has more than {limit}."""
    total = 0
    for row in rows.values():
        value = row.get("{field}", 0)
        if value > {limit}:
            total += value
    return round(total, 2)
'''
_TEST = """import importlib
import pathlib
import unittest

from shop import errors


class ShopTest(unittest.TestCase):
    def test_bad_keys_are_refused(self):
        for path in pathlib.Path("shop").glob("*_*.py"):
            module = importlib.import_module(f"shop.{path.stem}")
            for function, key in ((module.find, "b"), (module.check, 1), (module.reserve, "a")):
                self.assertRaises(errors.AppError, function, {"a": {}}, key)
"""


class Shop:
    """For each file, `edits` holds the right answer as pairs of old and new text, and `functions` their sites."""

    def __init__(self):
        chance = random.Random(1)
        self.before = {"shop/errors.py": _ERRORS, "test_shop.py": _TEST}
        self.edits, self.functions = {}, {}
        for area in _AREAS:
            for noun in _NOUNS:
                self._add(f"shop/{area}_{noun}.py", noun, chance)
        self.after = self.before | {path: self._edited(path) for path in self.edits}

    def _add(self, path, noun, chance):
        limits = chance.sample(range(1000), 28)
        parts = [_PLAIN.format(noun=noun, field=chance.choice(_FIELDS), limit=limit) for limit in limits]
        self.edits[path], self.functions[path] = [], []
        for (kind, (verb, guard)), code in zip(_RAISING.items(), chance.sample(limits, 3), strict=True):
            message = f"cannot use this {noun} (E{code})"
            parts.append(_GUARDED.format(verb=verb, guard=guard, message=message))
            self.functions[path].append(parts[-1].strip())
            self.edits[path].append((f'AppError("{message}")', f'{kind}("{message}")'))
        chance.shuffle(parts)
        self.before[path] = f'"""Rules for {path}."""\n\nfrom shop import errors\n' + "".join(parts)

    def _edited(self, path):
        text = self.before[path]
        for old, new in self.edits[path]:
            text = text.replace(old, new)
        return text
