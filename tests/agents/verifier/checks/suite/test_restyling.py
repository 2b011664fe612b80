"""Ways to rearrange tests that keep what they check, each beside a neighbour that does not."""

import pytest

from agents.verifier.checks.suite.comparison import Comparison
from agents.verifier.checks.suite.kept import what_is_kept
from agents.verifier.declared import Declared
from core.results import Result, TestId


def kept(revise, path, old, new):
    return list(what_is_kept(revise({path: old}, {path: new}), bool).values())


def lost(revise, path, old, new):
    return [value for one in kept(revise, path, old, new) for _, value in one.lost]


def removed(revise, path, old, new, before, after):
    results = ([Result(test, "passed") for test in side] for side in (before, after))
    comparison = Comparison(revise({path: old}, {path: new}), *results, Declared([]), lambda path: True)
    comparison.hold_removed_tests()
    return [finding.text for finding in comparison.found if finding.severity == "hold"]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (
            "a.test.js",
            "it('adds', () => { const total = add(1, 2); expect(total).toBe(3) })",
            "describe('sums', () => { let total; beforeEach(() => { total = add(1, 2) })\n"
            "it('adds', () => { expect(total).toBe(3) }) })",
        ),
        (
            "test_a.py",
            "class TestA(TestCase):\n  def test_it(self):\n    total = add(1, 2)\n    self.assertEqual(total, 3)\n",
            "class TestA(TestCase):\n  def setUp(self):\n    self.total = add(1, 2)\n"
            "  def test_it(self):\n    self.assertEqual(self.total, 3)\n",
        ),
        (
            "src/test/ATest.java",
            "class ATest { @Test void adds() { int total = add(1, 2); assertEquals(3, total); } }",
            "class ATest { int total; @BeforeEach void prepare() { total = add(1, 2); }\n"
            "@Test void adds() { assertEquals(3, total); } }",
        ),
    ],
    ids=["JavaScript", "Python", "Java"],
)
def test_a_result_is_followed_into_a_hook(revise, path, old, new):
    assert lost(revise, path, old, new) == []
    assert lost(revise, path, old, new.replace("add(1, 2)", "3")) == ["3"]
    assert lost(revise, path, old, new.replace("add(1, 2)", "other(1, 2)")) == ["3"]


def test_a_hook_serves_only_its_own_group_and_the_innermost_wins(revise):
    old = "it('adds', () => { const total = add(1, 2); expect(total).toBe(3) })"
    test, hook = "it('adds', () => { expect(total).toBe(3) })", "beforeEach(() => {{ total = {} }})\n".format
    beside = f"let total\ndescribe('others', () => {{ {hook('add(1, 2)')} }})\n{test}"
    assert lost(revise, "a.test.js", old, beside) == ["3"]
    for outer, inner, missing in (("3", "add(1, 2)", []), ("add(1, 2)", "3", ["3"])):
        nested = f"let total\n{hook(outer)}describe('sums', () => {{ {hook(inner)}{test} }})"
        assert lost(revise, "a.test.js", old, nested) == missing


def test_a_value_may_become_one_that_the_same_call_gives_later(revise):
    test = "def test_it():\n    assert take(0) == {}\n    reset()\n    assert take(0) == 6\n".format
    (shifted,) = kept(revise, "test_a.py", test(5), test(6))
    assert shifted.needs_a_run and not shifted.lost
    for weaker in (test(5).replace("assert take(0) == 5", "take(0)"), test(6).replace("== 6", "<= 6", 1)):
        assert lost(revise, "test_a.py", test(5), weaker) == ["5"]


@pytest.mark.parametrize("loop", ["for (const row of {}) {{ {} }}", "{}.forEach((row) => {{ {} }})"])
def test_a_test_that_a_loop_only_repeated_may_run_once(revise, loop):
    path, test = "a.test.js", "it('adds', () => expect(add(1, 2)).toBe(3))"
    once = [TestId(path, (), "adds")]
    assert removed(revise, path, loop.format("rows", test), test, once * 2, once) == []
    for uses_it in (test.replace("1", "row"), "const one = f(row);" + test.replace("1", "one")):
        old, new = loop.format("rows()", uses_it), loop.format("rows()", uses_it) + "\n"
        assert removed(revise, path, old, new, once * 2, once)
