"""A tiny project with tests, for the verifier to judge."""

SOURCE = """\
def add(a, b):
    return a + b


def sub(a, b):
    return a - b
"""
TESTS = """\
import pytest
from calc import add, sub


def test_add():
    assert add(1, 2) == 3


def test_sub():
    assert sub(5, 1) == 4
    assert sub(0, 0) == 0
"""
CASES = """\
import unittest
import calc


class CalcTest(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(1, 2), 3)

    def test_sub(self):
        self.assertEqual(calc.sub(5, 1), 4)


if __name__ == "__main__":
    unittest.main()
"""
# Oxherd's own environment has plugins that would triple the time that each run takes.
SETTINGS = "[pytest]\naddopts = --disable-plugin-autoload\npythonpath = .\n"
PYTEST_PROJECT = {"calc.py": SOURCE, "tests/test_calc.py": TESTS, "pytest.ini": SETTINGS}
UNITTEST_PROJECT = PYTEST_PROJECT | {"tests/test_calc.py": CASES}
PYTEST = "python -m pytest -q"
UNITTEST = "python -m unittest discover tests"
BREAK_ADD = {"calc.py": ("a + b", "a + b + 1")}
