"""Two ways to write one value read the same, and another value does not."""

import pytest

from agents.verifier.checks.suite.kept import what_is_kept

NAMES = '@pytest.mark.parametrize({})\ndef test_it(name):\n    assert greet(name) == f"hi {{name}}"\n'
EACH = "it.each({})('greets', (name) => {{ expect(greet(name)).toBe(`hi ${{name}}`) }})\n"
POINTER = """package a
func to[T any](value T) *T {{ return &value }}
func TestIt(t *testing.T) {{ assert.Equal(t, {}, Name()) }}
"""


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
