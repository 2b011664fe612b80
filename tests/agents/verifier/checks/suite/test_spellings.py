"""Two ways to write one value read the same, and another value does not."""

import pytest

from agents.verifier.checks.suite.comparison import Comparison
from agents.verifier.checks.suite.kept import what_is_kept
from agents.verifier.declared import Declared
from core.results import Result, TestId

NAMES = '@pytest.mark.parametrize({})\ndef test_it(name):\n    assert greet(name) == f"hi {{name}}"\n'
EACH = "it.each({})('greets', (name) => {{ expect(greet(name)).toBe(`hi ${{name}}`) }})\n"
THROWS = "test('refuses', (t) => {{ {} }})\n"
POINTER = """package a
func to[T any](value T) *T {{ return &value }}
func TestIt(t *testing.T) {{ assert.Equal(t, {}, Name()) }}
"""


def lost(revise, path, old, new):
    kept = what_is_kept(revise({path: old}, {path: new}), bool).values()
    return [value for one in kept for _, value in one.lost]


@pytest.mark.parametrize(
    ("path", "test", "one", "other"),
    [
        ("test_a.py", NAMES, '["name"], [("ann",), ("bo",)]', '"name", ["ann", "bo"]'),
        ("a.test.js", EACH, "[['ann'], ['bo']]", "['ann', 'bo']"),
        ("a_test.go", POINTER, 'func() *string { s := "ann"; return &s }()', 'to("ann")'),
    ],
    ids=["pytest's rows of one", "jest's rows of one", "a function called where it is written"],
)
def test_a_value_is_followed_in_either_spelling(revise, path, test, one, other):
    def is_in_doubt(old, new):
        revision = revise({path: test.format(old)}, {path: test.format(new)})
        return any(kept.lost or kept.needs_a_run for kept in what_is_kept(revision, bool).values())

    for old, new in ((one, other), (other, one)):
        assert not is_in_doubt(old, new)
        assert is_in_doubt(old, new.replace("ann", "cy"))


@pytest.mark.parametrize(
    ("old", "values"),
    [
        ("t.throws(() => f(1), TypeError, 'a description')", []),
        ("t.throws(() => f(1), RangeError, 'a description')", ["RangeError"]),
        ("assert.throws(() => f(1), TypeError, 'what chai looks for')", ["what chai looks for"]),
        ("assert.throws(() => f(1), (e) => e.code === 'E_ONE')", ["E_ONE"]),
        ("assert.throws(() => f(1), (e) => { assert.equal(e.code, 'E_ONE'); return true })", ["E_ONE"]),
    ],
)
def test_an_error_may_be_checked_by_a_function(revise, old, values):
    new = "t.assert.throws(() => f(1), (error) => { t.assert.equal(error.name, 'TypeError'); return true })"
    assert lost(revise, "a.test.js", THROWS.format(old), THROWS.format(new)) == values


@pytest.mark.parametrize(("second", "is_held"), [("t.assert.equal(g(), 4)", False), ("g()", True)])
def test_taps_assertions_are_traced_to_a_repeated_and_padded_title(revise, second, is_held):
    tests = "test('works ', (t) => {{ f() }})\ntest('works ', (t) => {{ {} }})\n".format
    revision = revise({"a.test.js": tests("t.same(g(), 4)")}, {"a.test.js": tests(second)})
    before = [Result(TestId("a.test.js", ("works",), "should be equivalent"), "passed")] * 3
    after = [Result(TestId("a.test.js", (), "works "), "passed")] * 2
    comparison = Comparison(revision, before, after, Declared([]), bool)
    comparison.hold_removed_tests()
    assert any(finding.severity == "hold" for finding in comparison.found) == is_held


@pytest.mark.parametrize(
    ("path", "test", "plain", "switch", "failure"),
    [
        (
            "a_test.go",
            "package a\nfunc TestIt(t *testing.T) {{\n{}\n}}\nfunc TestMore(t *testing.T) {{\n{}\n}}\n",
            'assert.Equal(t, Bad{"no"}, Parse(1))',
            'switch got := Parse(1).(type) {\ncase Bad:\nassert.Equal(t, Bad{"no"}, got)\ndefault:\nt.Fail()\n}',
            "default:\nt.Fail()",
        ),
        (
            "tests/a.rs",
            "#[test]\nfn works() {{\n{}\n}}\n#[test]\nfn more() {{\n{}\n}}\n",
            'assert_eq!(parse(1).unwrap_err(), "no");',
            'match parse(1) { Err(got) => assert_eq!(got, "no"), Ok(_) => { panic!("parsed") } }',
            'panic!("parsed")',
        ),
    ],
    ids=["Go", "Rust"],
)
def test_a_result_is_followed_into_the_only_branch_that_passes(revise, path, test, plain, switch, failure):
    old = test.format(plain, "")
    assert lost(revise, path, old, test.format("", switch)) == []
    assert lost(revise, path, old, test.format("", switch.replace(failure, ""))) == ["no"]
