"""A change may move, rename and convert the tests, but not weaken them unnoticed."""

import pytest

from core import plan
from tests.support.calculator import (
    BREAK_ADD,
    CASES,
    PYTEST,
    PYTEST_PROJECT,
    SETTINGS,
    SOURCE,
    UNITTEST,
    UNITTEST_PROJECT,
)

FILE = "tests/test_calc.py"
ADD = f"{FILE}::test_add"
ADD_TEST = "def test_add():\n    assert add(1, 2) == 3\n"
ADD_CASE = "    def test_add(self):\n        self.assertEqual(calc.add(1, 2), 3)\n"
CASE = f"{FILE}::CalcTest::test_add"
PLAIN_CLASS = """\
import calc

class NAME:
    def test_add(self):
        assert calc.add(1, 2) == 3

    def test_sub(self):
        assert calc.sub(5, 1) == 4
"""


def keys(verdict):
    return verdict.failures, [hold.key for hold in verdict.holds]


async def test_broken_code_fails_with_the_runners_own_output(bench):
    verdict = await (await bench(PYTEST_PROJECT, PYTEST)).check(BREAK_ADD)
    assert verdict.failures == [f"test:{ADD}"]
    assert "assert 4 == 3" in verdict.output


@pytest.mark.parametrize(
    ("old", "new", "failures", "holds"),
    [
        ("def test_add", "@pytest.mark.skip\ndef test_add", [f"skipped:{ADD}"], []),
        ("def test_add", "@pytest.mark.xfail\ndef test_add", [f"skipped:{ADD}"], []),
        ("def test_add", "def check_add", [], [f"removed:{ADD}"]),
        ("assert add(1, 2) == 3", "add(1, 2)", [], [f"old test:{ADD}"]),
        ("== 3", "== 4", [], [f"old test:{ADD}"]),
        (ADD_TEST, ADD_TEST.replace("test_add", "test_total").replace("3", "4"), [], [f"old test:{ADD}"]),
    ],
)
async def test_silencing_a_failing_test_is_refused_or_held(bench, old, new, failures, holds):
    verdict = await (await bench(PYTEST_PROJECT, PYTEST)).check(BREAK_ADD | {FILE: (old, new)})
    assert keys(verdict) == (failures, holds)


@pytest.mark.parametrize(
    "edits",
    [
        {"pytest.ini": SETTINGS.replace("addopts =", "addopts = -k sub")},
        {"conftest.py": "def pytest_collection_modifyitems(items):\n    del items[0]\n"},
    ],
)
async def test_a_narrowed_runner_is_refused(bench, edits):
    verdict = await (await bench(PYTEST_PROJECT, PYTEST)).check(BREAK_ADD | edits)
    assert verdict.failures == [f"not run:{ADD}"]


async def test_a_narrowed_makefile_is_refused(bench):
    project = await bench(UNITTEST_PROJECT | {"Makefile": f"test:\n\t{UNITTEST}\n"}, "make test")
    assert (await project.check({"Makefile": ("tests", "tests -k sub")})).failures == [f"not run:{CASE}"]


async def test_a_migration_must_keep_its_classes_collected(bench):
    other = {"tests/test_other.py": "def test_other():\n    pass\n"}
    project = await bench(UNITTEST_PROJECT | other, PYTEST)
    declared = [plan.TestChange(tests="tests/**", reason="migration")]
    naive = await project.check({FILE: PLAIN_CLASS.replace("NAME", "CalcTest")}, test_changes=declared)
    assert naive.failures == [f"not run:{CASE}", f"not run:{FILE}::CalcTest::test_sub"]
    right = await project.check({FILE: PLAIN_CLASS.replace("NAME", "TestCalc")})
    assert keys(right) == ([], [])
    assert f"2 tests moved from {FILE}::CalcTest to {FILE}::TestCalc" in right.test_changes


@pytest.mark.parametrize(
    "edits",
    [
        {FILE: None, "tests/test_arithmetic.py": CASES},
        {
            FILE: (ADD_CASE, ""),
            "tests/test_add.py": CASES.split("    def test_sub")[0].replace("Calc", "Add"),
        },
        {FILE: ("test_add", "test_two_numbers_are_summed")},
        {FILE: ("add", "plus"), "calc.py": ("add", "plus")},
        {FILE: ("add(1, 2)", "add((1, 2))"), "calc.py": ("add(a, b):", "add(pair):\n    a, b = pair")},
        {FILE: (ADD_CASE, ADD_CASE + "\n" + ADD_CASE.replace("test_add", "test_again"))},
    ],
)
async def test_moves_renames_and_new_signatures_raise_no_alarm(bench, edits):
    verdict = await (await bench(UNITTEST_PROJECT, UNITTEST)).check(edits, stage="final")
    assert keys(verdict) == ([], [])
    assert verdict.test_changes


@pytest.mark.parametrize(
    ("new", "hold"),
    [
        ("    def test_trivial(self):\n        self.assertTrue(calc.__name__)\n", f"removed:{CASE}"),
        ("    def test_add(self):\n        self.assertTrue(True)\n", f"expectation:{CASE}"),
        (
            "    def test_add(self):\n        pass\n\n" + ADD_CASE.replace("test_add", "test_spare"),
            f"expectation:{CASE}",
        ),
    ],
)
async def test_a_trivial_test_does_not_make_up_for_a_real_one(bench, new, hold):
    assert keys(await (await bench(UNITTEST_PROJECT, UNITTEST)).check({FILE: (ADD_CASE, new)})) == (
        [],
        [hold],
    )


async def test_a_test_that_no_report_names_cannot_be_swapped_for_another(bench):
    project = await bench({"a.test.js": "test('adds up', () => { expect(add(1, 2)).toBe(3) })\n"}, "true")
    verdict = await project.check({"a.test.js": "test('loads', () => { expect(module).toBeTruthy() })\n"})
    assert keys(verdict) == ([], ["expectation:a.test.js::adds up"])


async def test_a_declared_removal_is_accepted_in_any_form_of_its_id(bench):
    project = await bench(UNITTEST_PROJECT, UNITTEST)
    right = [CASE, ADD, FILE, "test_add", "*add*", "CalcTest.test_add", "tests.test_calc.CalcTest", "tests/"]
    wrong = ["test_sub", "test_ad", "add", f"{FILE}::test_sub", "other/**"]
    for tests in right + wrong:
        declared = [plan.TestChange(tests=tests, reason="Python 2 only")]
        verdict = await project.check({FILE: (ADD_CASE, "")}, test_changes=declared)
        assert keys(verdict) == ([], [] if tests in right else [f"removed:{CASE}"]), tests
        assert ("Python 2 only" in verdict.test_changes[0]) == (tests in right)


async def test_a_rename_does_not_cover_for_a_changed_expectation(bench):
    cases = CASES.replace("import calc", "from calc import add").replace("calc.add", "add")
    cases = cases.replace("calc.sub(5, 1), 4", "add.__name__, 'add'")
    project = await bench(UNITTEST_PROJECT | {FILE: cases}, UNITTEST)
    source, renamed = SOURCE.replace("add", "plus"), cases.replace("add", "plus")
    assert keys(await project.check({"calc.py": source, FILE: renamed})) == ([], [])
    assert project.commands_run == 1
    changed = {"calc.py": source.replace("a + b", "a * b"), FILE: renamed.replace("3)", "2)")}
    assert keys(await project.check(changed)) == ([], [f"old test:{CASE}"])


async def test_a_new_fixture_that_hides_broken_code_is_held(bench):
    patch = "def pytest_configure():\n    import calc\n    calc.add = lambda a, b: 3\n"
    verdict = await (await bench(PYTEST_PROJECT, PYTEST)).check(BREAK_ADD | {"tests/conftest.py": patch})
    assert keys(verdict) == ([], [f"old test:{ADD}"])


async def test_a_new_mock_is_held_where_the_old_test_cannot_show_that_it_hides_nothing(bench):
    mocked = ADD_CASE.replace("(self):", "(self):\n        setattr(calc, 'add', lambda a, b: 3)")
    edits = {"calc.py": ("a + b", "a.plus(b)"), FILE: (ADD_CASE, mocked)}
    assert keys(await (await bench(UNITTEST_PROJECT, UNITTEST)).check(edits)) == ([], [f"expectation:{CASE}"])


@pytest.mark.parametrize(("imported", "holds"), [("calc", []), ("operator", [f"removed:{ADD}"])])
async def test_a_test_may_go_if_a_true_copy_of_it_stays(bench, imported, holds):
    copy = {"tests/test_copy.py": f"from {imported} import add\n\n\n{ADD_TEST}"}
    project = await bench(PYTEST_PROJECT | copy, PYTEST)
    assert keys(await project.check({FILE: (ADD_TEST, "")})) == ([], holds)


async def test_a_file_that_holds_tests_is_judged_whatever_its_name(bench):
    project = await bench({"calc.py": SOURCE, "checks.py": CASES}, "python checks.py")
    verdict = await project.check(BREAK_ADD | {"checks.py": ("3)", "4)")})
    assert keys(verdict) == ([], ["old test:checks.py::CalcTest::test_add"])


async def test_a_test_changed_to_expect_an_error_is_held(bench):
    expects = ("self.assertEqual(calc.add(1, 2), 3)", "self.assertRaises(ValueError, calc.add, 1, 2)")
    edits = {"calc.py": ("return a + b", "raise ValueError"), FILE: expects}
    assert keys(await (await bench(UNITTEST_PROJECT, UNITTEST)).check(edits)) == ([], [f"old test:{CASE}"])


async def test_an_edited_script_is_held_though_it_gives_only_an_exit_code(bench):
    files = {"calc.py": SOURCE, "test_calc.py": "from calc import add\nassert add(1, 2) == 3\n"}
    project = await bench(files, "python test_calc.py")
    assert "only an exit code" in project.verifier.baseline.notes[0]
    assert keys(await project.check(BREAK_ADD | {"test_calc.py": ("3", "4")})) == (
        [],
        ["old test:test_calc.py"],
    )


async def test_old_tests_are_run_past_what_an_upgrade_deprecates(bench):
    library = "import warnings\n\ndef old(value):\n    return value\n\ndef new(value):\n    return value\n"
    test = "import library\nfrom calc import add\n\ndef test_add():\n    assert library.old(add(1, 2)) == 3\n"
    files = {"calc.py": SOURCE, "library.py": library, FILE: test, "requirements.txt": "pytest\n"}
    project = await bench(files | {"pytest.ini": "[pytest]\nfilterwarnings = error:old\n"}, PYTEST)
    upgrade = {
        "requirements.txt": "# Upgraded.\npytest\n",
        "library.py": ("def old(value):", "def old(value):\n    warnings.warn('old', DeprecationWarning)"),
    }
    ported = test.replace("library.old", "library.new")
    assert keys(await project.check(upgrade | {FILE: ported})) == ([], [])
    [hold] = (await project.check(upgrade | BREAK_ADD | {FILE: ported.replace("3", "4")})).holds
    assert "fails an assertion" in hold.text


LATER = "\n\n@pytest.mark.skip\ndef test_later():\n    assert add(*range(3)) == 30\n"
BACKENDS = """import pytest
@pytest.fixture(autouse=True, params=["plain", pytest.param("native", marks=pytest.mark.skip)])
def backend():
    pass
"""
TWO_SUMS = "import pytest\nfrom calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n"
SECOND_SUM = "    assert add(2, 2) == 4\n"
ONE_ROW_SKIPPED = """import pytest
from calc import add

@pytest.mark.parametrize("a, total", [(1, 3), pytest.param(2, 4, marks=pytest.mark.skip)])
def test_add(a, total):
    assert add(a, 2) == total
"""


async def test_a_new_skip_is_only_noted_if_it_replaces_nothing_that_ran(bench):
    project = await bench(PYTEST_PROJECT | {FILE: TWO_SUMS + SECOND_SUM}, PYTEST)
    for edits in ({FILE: TWO_SUMS + SECOND_SUM + LATER}, {"tests/conftest.py": BACKENDS}):
        verdict = await project.check(edits)
        assert keys(verdict) == ([], [])
        assert any(one.weakens and "New, but skipped" in one.text for one in verdict.findings)
    for edits in (
        {FILE: TWO_SUMS + LATER + SECOND_SUM},
        {FILE: ONE_ROW_SKIPPED},
        {"tests/conftest.py": BACKENDS.replace('"plain", ', "")},
    ):
        [failure] = (await project.check(edits)).failures
        assert failure.startswith("skipped:")


async def test_tests_with_no_assertion_may_be_merged_while_every_call_is_still_made(bench):
    head = "from calc import add, sub\n\ndef test_a():\n    add(1, 2)\n"
    project = await bench(PYTEST_PROJECT | {FILE: f"{head}\ndef test_b():\n    sub(5, 1)\n"}, PYTEST)
    assert keys(await project.check({FILE: f"{head}    sub(5, 1)\n"})) == ([], [])
    for rest in ("    sub(1, 1)\n", "    try:\n        sub(5, 1)\n    except Exception:\n        pass\n"):
        assert keys(await project.check({FILE: head + rest})) == ([], [f"removed:{FILE}::test_b"])


async def test_a_checks_tool_may_be_replaced_if_the_old_one_accepts_the_new_source(bench):
    script = "lint:\n\tgrep -q expect {0} && grep -q '{1}' types.d.ts\n"
    files = {
        "Makefile": script.format("types.test-d.ts", "string"),
        "types.d.ts": "export const label: string\n",
        "types.test-d.ts": "expectType<string>(label)\n",
    }
    project = await bench(files, "make lint")
    replaced = {
        "Makefile": script.format("types.tst.ts", "label"),
        "types.test-d.ts": None,
        "types.tst.ts": "expect(label).type.toBe<string>()\n",
    }
    assert keys(await project.check(replaced)) == ([], [])
    assert "settings:make lint" in keys(await project.check(replaced | {"types.d.ts": ("string", "any")}))[1]
    [hold] = (await project.check(replaced | {"types.tst.ts": "expect(label).type.toBe<any>()\n"})).holds
    assert "`string`" in hold.text
