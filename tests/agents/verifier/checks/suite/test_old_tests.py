"""What the base's tests look like beside the new source."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.verifier.checks.suite.old_tests import old_tests_on_new_source
from agents.verifier.checks.suite.replay import fails_without_a_report
from agents.verifier.expectations.written import WrittenTests
from core.results import CheckRun
from core.trees import read
from tests.support.calculator import SOURCE, TESTS
from tests.support.dialects import DIALECTS

FILE = "tests/test_calc.py"
PROJECT = {"calc.py": SOURCE, FILE: TESTS}
RENAMED = {"calc.py": ("add", "plus")}


def put_back(revision, path):
    """None if the old tests need no run."""
    tree = old_tests_on_new_source(revision, lambda path: True).tree
    return tree and read(revision.change.trees, tree, path)


@pytest.mark.parametrize(
    "edits",
    [
        RENAMED | {FILE: ("add", "plus")},
        {FILE: ("== 3", "> 0")},
        {"calc.py": ("a + b", "b + a"), FILE: TESTS + "\n\ndef test_more():\n    assert add(0, 0) == 0\n"},
        {"calc.py": ("a + b", "b + a"), "tests/test_more.py": "def test_more():\n    pass\n"},
    ],
)
def test_no_run_is_spent_where_it_could_show_nothing(revise, edits):
    assert put_back(revise(PROJECT, edits), FILE) is None


@pytest.mark.parametrize(
    "edit",
    [
        ("'a b'", "'ab'"),
        ("add, sub\n", "add, sub\nfrom operator import add\n"),
        ("add, sub\n", "add, sub\nimport patches\n"),
        ("def test_add", "def test_first():\n    calc.add = max\n\n\ndef test_add"),
    ],
)
def test_a_small_edit_that_could_hide_a_fault_gets_a_run(revise, edit):
    text = f"import calc\n{TESTS}    assert calc.label() == 'a b'\n"
    assert (
        put_back(revise(PROJECT | {FILE: text}, {"calc.py": ("+", "-"), FILE: edit}), FILE) == text.encode()
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_rename_is_carried_over_and_an_expectation_is_not(revise, encoding):
    def stored(text):
        return text.replace("\n", "\r\n").encode(encoding)

    renamed = TESTS.replace("add(1", "plus(1").replace("import add", "import plus")
    revision = revise(PROJECT | {FILE: stored(TESTS)}, RENAMED | {FILE: stored(renamed.replace("3", "4"))})
    assert put_back(revision, FILE) == stored(renamed)


def test_a_rename_reaches_a_file_that_was_split_up(revise):
    edits = RENAMED | {FILE: None, "tests/test_plus.py": "def test_it():\n    assert plus(1, 2) == 4\n"}
    old = put_back(revise(PROJECT, edits), FILE)
    assert b"import plus, sub" in old and b"plus(1, 2) == 3" in old


@pytest.mark.parametrize(
    ("source", "edit"),
    [
        (SOURCE + "\n\ndef spare(a, b):\n    return a + b\n", ("add", "spare")),
        (
            SOURCE + "\n\ndef spare(a, b):\n    pass\n",
            ("add, sub\n", "add, sub\nfrom calc import spare as add\n"),
        ),
        (SOURCE + "\n", ("from calc import add, sub", "from operator import add, sub")),
    ],
)
def test_a_test_that_is_pointed_away_from_code_that_is_still_there_is_pointed_back(revise, source, edit):
    old = put_back(revise(PROJECT, {"calc.py": source, FILE: edit}), FILE)
    assert old.replace(b"\nfrom calc import spare, sub", b"") == TESTS.encode()


def test_a_moved_file_of_tests_keeps_its_new_relative_imports(revise):
    text = "const { add } = require('../calc')\n" + "".join(
        f"it('{n}', () => check(add({n})))\n" for n in range(9)
    )
    files = {"calc.js": "exports.add = () => 1\n", "test/a.test.js": text}
    moved = text.replace("../", "../../")
    edits = {
        "calc.js": ("1", "2"),
        "test/a.test.js": None,
        "test/unit/a.test.js": moved.replace("add(3", "add(4"),
    }
    assert put_back(revise(files, edits), "test/unit/a.test.js") == moved.encode()


def test_a_doctest_is_put_back_where_its_function_went(revise):
    function = 'def add(a, b):\n    """\n    >>> add(1, 2)\n    3\n    """\n    return a + b\n'
    broken = function.replace("+", "*")
    edits = {"calc.py": "x = 1\n", "sums.py": broken.replace("3", "2")}
    assert put_back(revise({"calc.py": f"x = 1\n{function}"}, edits), "sums.py") == broken.encode()


def test_data_that_only_inline_tests_name_is_a_golden_file(revise):
    source = 'fn f() -> i32 { 1 }\n#[test]\nfn t() { assert_eq!(f(), include!("f.out")); }\n'
    revision = revise({"src/lib.rs": source, "src/f.out": "1"}, {"src/lib.rs": ("1", "2"), "src/f.out": "2"})
    assert put_back(revision, "src/f.out") == b"1"


def test_data_that_the_source_reads_too_is_not_taken_for_a_golden_file(revise):
    files = {"calc.py": "RATES = open('rates.csv')\n", FILE: "open('rates.csv')\n", "rates.csv": "1\n"}
    assert put_back(revise(files, {"calc.py": ("RATES", "TABLE"), "rates.csv": "2\n"}), "rates.csv") is None


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.sampled_from(["pytest", "jest", "go", "cargo", "maven"]), st.integers(0, 900), st.integers(1, 25))
def test_damaged_test_code_is_read_without_a_crash(runner, start, length):
    dialect = DIALECTS[runner]
    path = dialect.kit.tests
    text = dialect.files(dialect.base.with_tests(restyled=dialect.table("table")))[path]
    damaged = text[:start] + text[start + length :]
    tests = WrittenTests([path], lambda _: damaged).in_file(path)
    assert {test.id.file for test in tests} <= {path}


@pytest.mark.parametrize(
    ("name", "body", "call"),
    [
        ("_pair", "yield from (a, 3)", "list(calc._pair(1))"),
        ("_pair", "return a, 3", "calc._pair(1)"),
        ("pair", "yield from (a, 3)", "calc.pair(1)"),
    ],
)
def test_only_a_private_function_may_become_a_generator(revise, name, body, call):
    test = "import calc\n\ndef test_é():\n    assert {} == [1, {}]\n".format
    files = {"calc.py": f"def {name}(a):\n    return [a, 2]\n", FILE: test(f"calc.{name}(1)", 2)}
    edits = {"calc.py": ("return [a, 2]", body), FILE: test(f"list(calc.{name}(1))", 3)}
    assert put_back(revise(files, edits), FILE).decode() == test(call, 2)


@pytest.mark.parametrize(
    ("step", "is_a_test"),
    [
        ("Failed to execute goal com.diffplug.spotless:spotless-maven-plugin:2.43.0:check", False),
        ("Failed to execute goal org.apache.rat:apache-rat-plugin:0.16.1:check", False),
        ("Execution failed for task ':core:checkstyleTest'.", False),
        ("Failed to execute goal org.codehaus.mojo:exec-maven-plugin:3.1.0:java", True),
        ("Execution failed for task ':ratings:test'.", True),
    ],
)
def test_a_style_check_that_quotes_an_assertion_has_not_failed_one(step, is_a_test):
    run = CheckRun(1, 0.0, f"{step}\n  Assert.assertEquals(expected, sum);")
    assert fails_without_a_report(run) == is_a_test
