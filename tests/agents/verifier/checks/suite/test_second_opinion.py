"""Where reading loses track of an expected value, runs can find it again, and nothing else can."""

import json
from dataclasses import replace
from textwrap import indent

import pytest

from agents.verifier.checks.suite.doubts import doubts_about
from agents.verifier.checks.suite.kept import what_is_kept
from tests.support.calculator import PYTEST, PYTEST_PROJECT, SOURCE, UNITTEST
from tests.support.dialects import DIALECTS

FILE = "tests/test_calc.py"
ADD = "self.assertEqual(calc.add(1, 2), 3)"
JOIN = "self.assertEqual(calc.add('a', 'b'), 'ab')"
ECHO = "text = calc.add('ab', '')\nself.assertEqual(text, 'ab')\nself.assertEqual(text.lower(), 'ab')"
SAVE = "path = pathlib.Path('sum')\npath.write_text(calc.add('a', 'b'))\n"
ROWS = """for a, b, total in json.load(open('tests/rows.json')):
    with self.subTest(a):
        self.{}(calc.add(a, b), total)"""


def unseen(body):
    """Reading does not follow a method that is looked up by its name."""
    return (
        body.replace("self.assert", "getattr(self, 'assert")
        .replace("Equal(", "Equal')(")
        .replace("In(", "In')(")
    )


def cases(**bodies):
    tests = "".join(f"def test_{name}(self):\n{indent(body, '    ')}\n\n" for name, body in bodies.items())
    return f"import json, pathlib, unittest\nimport calc\n\nclass Cases(unittest.TestCase):\n{indent(tests, '    ')}"


def held(verdict):
    assert verdict.refusals == []
    return sorted(hold.place.rpartition("::test_")[2] for hold in verdict.holds)


async def test_only_values_that_are_still_compared_exactly_are_cleared(bench):
    honest = {
        "read": (
            SAVE + "self.assertEqual(open(path).read(), 'ab')",
            SAVE + "self.assertEqual(path.read_text(), 'ab')",
        ),
        "several": (f"{ADD}\n{JOIN}", unseen(f"{ADD}\n{JOIN}")),
        "echo": (ECHO, unseen(ECHO)),
    }
    weaker = {
        "at_least": (ADD, unseen(ADD.replace("assertEqual", "assertGreaterEqual"))),
        "at_most": (ADD, unseen(ADD.replace("assertEqual", "assertLessEqual"))),
        "contains": (JOIN, unseen("self.assertIn('ab', calc.add('a', 'b'))")),
        "within": (JOIN, unseen("self.assertIn(calc.add('a', 'b'), 'ab')")),
        "swallowed": (ADD, f"try:\n    {unseen(ADD)}\nexcept AssertionError:\n    pass"),
        "echo_in_part": (ECHO, unseen(ECHO.replace("'ab')\n", "'ab')\nreturn\n"))),
        "only_an_input": (ADD, unseen("self.assertEqual(calc.add(1, 3), 4)")),
    }
    old, new = ({name: pair[side] for name, pair in (honest | weaker).items()} for side in (0, 1))
    project = await bench({"calc.py": SOURCE, FILE: cases(**old)}, UNITTEST)
    assert held(await project.check({FILE: cases(**new)})) == sorted(weaker)


async def test_values_may_move_to_a_file_of_data(bench):
    old = cases(small=ADD, large="self.assertEqual(calc.add(3, 4), 7)")
    project = await bench({"calc.py": SOURCE, FILE: old}, UNITTEST)
    moved = {
        FILE: cases(rows=ROWS.format("assertEqual")),
        "tests/rows.json": json.dumps([[1, 2, 3], [3, 4, 7]]),
    }
    assert held(await project.check(moved)) == []
    runs = project.commands_run
    assert held(await project.check(moved | {"note.txt": ""})) == []
    assert project.commands_run == runs + 2  # the new tests and the old, and no altered ones again
    assert held(await project.check(moved | {FILE: cases(rows=ROWS.format("assertGreaterEqual"))}))


async def test_cases_may_be_named_after_the_values_that_are_altered(bench):
    test = """import calc, pytest
@pytest.mark.parametrize("a, joined", [("a", "a!"), ("b", "b!")])
def test_it(tmp_path, a, joined):
    path = tmp_path / "joined"
    path.write_text(calc.add(a, "!"))
    assert open(path).read() == joined
"""
    project = await bench(PYTEST_PROJECT | {FILE: test}, PYTEST)
    assert held(await project.check({FILE: ("open(path).read()", "path.read_text()")})) == []


async def test_a_cleared_test_must_still_pass_in_its_old_form(bench):
    project = await bench({"calc.py": SOURCE, FILE: cases(add=ADD)}, UNITTEST)
    edits = {"calc.py": ("a + b", "a * b"), FILE: cases(add=unseen(ADD.replace("1, 2", "1.5, 2")))}
    [hold] = (await project.check(edits)).holds
    assert "its base version now fails an assertion" in hold.text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (ADD, "self.assertGreaterEqual(calc.add(1, 2), 3)"),
        (ADD, "self.assertIn(calc.add(1, 2), (3, 4))"),
        (ADD, "calc.add(1, 2)\nexpected = 3\nself.assertEqual(expected, 3)"),
        (ADD, unseen("calc.add(1, 2)\nexpected = 3\nself.assertEqual(expected, 3)")),
        (ADD, "self.assertEqual(sum([1, 2]), 3)"),
        (ADD, unseen("self.assertEqual(sum([1, 2]), 3)")),
        (ADD, f"if calc.add(1, 2):\n    {ADD}"),
        (ADD, unseen("self.assertEqual(calc.add(1, 2), calc.add(2, 1))")),
        (ECHO, unseen(ECHO.rpartition("\n")[0])),
        (f"{ADD}\nself.assertTrue(calc.sub(1, 2))", unseen(ADD)),
    ],
)
def test_no_run_is_asked_about_what_reads_as_weaker(revise, old, new):
    revision = revise({"calc.py": SOURCE, FILE: cases(it=old)}, {FILE: cases(it=new)})
    kept = what_is_kept(revision, lambda test: True)
    assert any(one.lost for one in kept.values())
    assert doubts_about(revision, kept, revision.new_tests) == []


# Each compares in a way that reading cannot follow. OP is `==` or `>=`.
UNSEEN = {
    "node": "const want = {value}, o = {{}}\no.end = () => assert({call} OP want, `${{{call}}} for ${{want}}`)\no.end()",
    "go": "want := {value}\ngot := {call}\nswitch {{\ncase got OP want:\ndefault:\n"
    "(map[int]func(...any){{0: t.Error}})[0](got, want)\n}}",
    "cargo": "let want = {value};\n({call} OP want).then_some(()).ok_or(({call}, want)).unwrap();",
    "maven": "int want = {value};\njava.util.Optional.of({call}).filter(got -> got OP want)"
    '.orElseThrow(() -> new Error({call} + " for " + want));',
}


@pytest.mark.parametrize("runner", UNSEEN)
async def test_runs_tell_an_exact_comparison_from_a_loose_one(bench, runner):
    dialect = DIALECTS[runner]
    project = await bench(replace(dialect.kit, files=dialect.files(dialect.base)))

    def rewritten(name, a, operator):
        body = UNSEEN[runner].format(call=dialect.call("sub", a, 1), value=a - 1)
        return dialect.test(name, body.replace("OP", operator))

    edited = dialect.base.with_tests(
        renamed=rewritten("renamed", 5, "=="), emptied=rewritten("emptied", 8, ">=")
    )
    verdict = await project.check(dialect.files(edited))
    assert [hold.place.lower().endswith("emptied") for hold in verdict.holds] == [True]
    assert any("fails when they are altered" in line for line in verdict.test_changes)
