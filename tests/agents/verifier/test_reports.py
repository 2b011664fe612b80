"""Every way of starting the tests gives a result for each test."""

import json
import shutil

import pytest

from agents.verifier.baseline import BadBaseline
from tests.support.calculator import (
    BREAK_ADD,
    CASES,
    PYTEST,
    PYTEST_PROJECT,
    SOURCE,
    TESTS,
    UNITTEST,
    UNITTEST_PROJECT,
)
from tests.support.toolchains import Kit, node_modules

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs node")
IDS = ["tests/test_calc.py::CalcTest::test_add", "tests/test_calc.py::CalcTest::test_sub"]
MAKEFILE = """\
unit:
\tPYTHONPATH=. python -m unittest discover tests
direct:
\tPYTHONPATH=. $(VIRTUAL_ENV)/bin/pytest -q
"""
RED = UNITTEST_PROJECT | {"calc.py": SOURCE.replace("a - b", "a * b")}
NODE_TESTS = """\
const { test, describe } = require('node:test')
const assert = require('node:assert')
const { add } = require('../calc')
describe('add', () => {
  test('works', () => { assert.equal(add(1, 2), 3) })
  test('works', () => { assert.equal(add(0, 0), 0) })
})
"""
NODE_PROJECT = {
    "calc.js": "exports.add = (a, b) => a + b\n",
    "test/calc.test.js": NODE_TESTS,
    "test/more.test.js": "const test = require('node:test')\ntest('more', t => {})\n",
    "run.sh": "node --test test/*.test.js\n",
}


@pytest.mark.parametrize(
    "command",
    [
        'PYTHONPATH="$PWD" "$VIRTUAL_ENV/bin/pytest" -q --junitxml=own.xml && test -s own.xml',
        'python -m pytest -p xdist -n 2 --junitxml="$OXHERD_JUNIT"',
        "cd tests && env A='b c' PYTHONPATH=.. $VIRTUAL_ENV/bin/python -m unittest",
        "export PYTHONPATH=.; python tests/test_calc.py",
        "make unit",
    ],
)
async def test_each_test_is_recorded_however_the_runner_is_started(bench, command):
    baseline = (await bench(UNITTEST_PROJECT | {"Makefile": MAKEFILE}, command)).verifier.baseline
    assert sorted(result.id for result in baseline.results) == IDS
    assert baseline.notes == []


async def test_a_pytest_out_of_the_recorders_reach_still_reports(bench):
    baseline = (await bench(UNITTEST_PROJECT | {"Makefile": MAKEFILE}, "make direct")).verifier.baseline
    assert baseline.tallies[0].counts == {"passed": 2, "failed": 0, "skipped": 0, "xfailed": 0}


async def test_tests_that_start_runners_are_neither_disturbed_nor_miscounted(bench):
    spawning = """\
import os, subprocess, sys, unittest
EARLY = dict(os.environ)

class Outer(unittest.TestCase):
    def test_child(self):
        self.assertNotIn("PYTHONPATH", os.environ)
        self.assertNotIn("PYTEST_ADDOPTS", os.environ)
        self.assertFalse([entry for entry in sys.path if "probe" in entry])
        for env in (None, EARLY):
            child = subprocess.run([sys.executable, "-m", "unittest", "inner"], env=env, capture_output=True)
            self.assertEqual(child.returncode, 1)

    def test_in_process(self):
        self.assertFalse(unittest.main("inner", argv=["x"], exit=False).result.wasSuccessful())
"""
    files = UNITTEST_PROJECT | {"tests/test_calc.py": spawning, "inner.py": CASES.replace("3)", "4)")}
    baseline = (await bench(files, UNITTEST, PYTEST)).verifier.baseline
    assert [(t.counts["passed"], t.counts["failed"]) for t in baseline.tallies] == [(2, 0), (2, 0)]


async def test_the_projects_own_sitecustomize_still_runs(bench):
    files = {"site/sitecustomize.py": "MARK = 1\n"}
    command = "PYTHONPATH=site python -c 'import sitecustomize; sitecustomize.MARK'"
    assert (await bench(files, command)).verifier.baseline.tallies[0].exit_code == 0


async def test_a_new_failing_subtest_is_seen_beside_one_that_was_red(bench):
    cases = """\
import unittest, calc

class Many(unittest.TestCase):
    def test_one(self):
        self.assertEqual(calc.sub(1, 1), 0)

    def test_each(self):
        for a, total in ((1, 3), (2, 0)):
            with self.subTest(a=a):
                self.assertEqual(calc.add(a, 2), total)
"""
    project = await bench(UNITTEST_PROJECT | {"tests/test_calc.py": cases}, UNITTEST, PYTEST)
    verdict = await project.check({"calc.py": ("a + b", "a * b")})
    assert verdict.failures == ["test:tests/test_calc.py::Many::test_each[(a=1)]"]


@pytest.mark.parametrize(
    ("files", "command", "cause"),
    [
        (PYTEST_PROJECT, "no-such-runner", "not found"),
        (PYTEST_PROJECT, "python -m nose", "the module nose is missing"),
        (PYTEST_PROJECT, f"{PYTEST} --cov=calc", "plugin is missing"),
        (
            PYTEST_PROJECT | {"tests/test_bad.py": "import gone\n"},
            PYTEST,
            "collection fails for tests/test_bad.py",
        ),
        (UNITTEST_PROJECT | {"tests/test_bad.py": "import gone\n"}, UNITTEST, "collection fails"),
        (PYTEST_PROJECT, f"{PYTEST} -k nothing", "no tests were collected"),
        (UNITTEST_PROJECT, "python -m unittest", "no tests were collected"),
        (RED, f"{PYTEST} -x", "stopped early"),
        (RED, f"{UNITTEST} -f", "stopped early"),
        (RED, f"{UNITTEST} && mypy .", "`mypy .` never runs"),
        (RED | {"Makefile": f"test:\n\t{UNITTEST}\n\tfalse\n"}, "make test", "apart from its failing tests"),
        (RED, "echo hunter2; exit 1", r"no test report(.|\n)*\[REDACTED"),
    ],
)
async def test_a_baseline_that_would_hide_failures_is_refused(bench, files, command, cause):
    with pytest.raises(BadBaseline, match=cause) as raised:
        await bench(files, command)
    assert "hunter2" not in str(raised.value)


async def test_a_red_test_is_reported_and_forgiven_even_when_renamed(bench):
    project = await bench(RED, UNITTEST)
    assert IDS[1] in project.verifier.baseline.notes[0]
    assert (await project.check({"tests/test_calc.py": ("test_sub", "test_minus")})).passed
    assert (await project.check({"new.py": ""}, [f"{UNITTEST} -v"], "subtask")).passed
    assert (await project.check(BREAK_ADD)).failures == [f"test:{IDS[0]}"]


async def test_a_red_test_may_be_reworded_by_its_library_but_not_by_the_source(bench):
    test = (
        "import unittest\nimport calc\n\nclass Red(unittest.TestCase):\n    def test_red(self):\n        {}\n"
    )
    path, old = "tests/test_red.py", test.format("self.assertEqual(calc.mul(2, 3), 7)")
    source = UNITTEST_PROJECT["calc.py"] + "\ndef mul(a, b):\n    return a * b\n"
    project = await bench(UNITTEST_PROJECT | {path: old, "calc.py": source}, UNITTEST)
    ported = {path: test.format("assert calc.mul(2, 3) == 7, f'got {calc.mul(2, 3)}'")}
    assert (await project.check(ported | {"calc.py": ("a * b", "b * a")})).passed
    for edits in (ported | {"calc.py": ("a * b", "a ** b")}, {path: ("mul", "mull")}):
        assert (await project.check(edits)).failures == [f"test:{path}::Red::test_red"]


async def test_a_red_test_hides_no_later_step(bench):
    project = await bench(RED | {"Makefile": f"test:\n\t{UNITTEST}\n\ttest ! -e bad\n"}, "make test")
    assert (await project.check({"good": ""})).passed
    assert (await project.check({"bad": ""})).failures == ["command:make test"]
    assert not (await project.check({"good": ""}, [f"{UNITTEST} && false"], "subtask")).passed


async def test_a_pipe_does_not_hide_a_failing_test(bench):
    project = await bench(UNITTEST_PROJECT, f"{UNITTEST} 2>&1 | tail -1")
    assert (await project.check(BREAK_ADD)).failures == [f"test:{IDS[0]}"]


async def test_an_early_exit_is_a_failure(bench):
    leave = {"calc.py": "import os\nos._exit(0)\n"}
    verdict = await (await bench(UNITTEST_PROJECT, UNITTEST)).check(leave)
    assert "leaves no test report" in verdict.output
    project = await bench(PYTEST_PROJECT, PYTEST)
    assert "incomplete" in (await project.check(leave, [f"{PYTEST} tests"], "subtask")).output
    quit_early = {"tests/test_calc.py": TESTS.replace("== 3", "== 3\n    pytest.exit('', returncode=0)")}
    assert "stopped early" in (await project.check(quit_early)).output


@pytest.mark.parametrize("target", ['"$OXHERD_JUNIT"', "out/report.xml"])
async def test_any_runner_can_report_through_junit_xml(bench, target):
    report = '<testsuite name="s"><testcase name="first"/><testcase name="second"/></testsuite>'
    project = await bench({"fixture.xml": report}, f"mkdir out; cat fixture.xml > {target}")
    assert project.verifier.baseline.tallies[0].counts["passed"] == 2
    verdict = await project.check({"fixture.xml": ('"second"/>', '"second"><failure/></testcase>')})
    assert verdict.failures == ["test:s::second"]


async def test_any_runner_can_report_through_tap(bench):
    project = await bench({"out": "1..3\nok 1 - same\nok 2 - same\nok 3 - other\n"}, "cat out")
    fewer = await project.check({"out": "1..2\nok 1 - same\nok 2 - other\n"})
    assert [hold.key for hold in fewer.holds] == ["removed:same"]
    assert "planned 3" in (await project.check({"out": ("ok 3 - other\n", "")})).output


@needs_node
async def test_node_needs_no_set_up(bench):
    project = await bench(NODE_PROJECT, "sh run.sh")
    assert project.verifier.baseline.tallies[0].counts["passed"] == 3
    broken = {"calc.js": ("a + b", "a * b")}
    assert (await project.check(broken)).failures == ["test:test/calc.test.js::add::works"]
    bent = await project.check(broken | {"test/calc.test.js": ("3)", "2)")})
    assert [hold.key for hold in bent.holds] == ["old test:test/calc.test.js::add::works"]
    skipped = await project.check({"test/calc.test.js": ("test('works'", "test.skip('works'")})
    assert skipped.failures == ["skipped:test/calc.test.js::add::works"]
    assert (await project.check({"run.sh": ("*", "calc")})).failures == ["not run:test/more.test.js::more"]
    renamed = await project.check({"test/more.test.js": ("'more'", "'more still'")})
    assert (renamed.failures, renamed.holds) == ([], [])


BORP = """import { run } from 'node:test'
run({ files: ['test/calc.test.js'] }).on('test:fail', () => { process.exitCode = 1 }).resume()
"""


@needs_node
async def test_node_is_heard_when_borp_runs_it(bench):
    launcher = {"tools/package.json": '{"type": "module"}', "tools/borp.js": BORP}
    project = await bench(NODE_PROJECT | launcher, "node tools/borp.js")
    skipped = await project.check({"test/calc.test.js": ("test('works'", "test.skip('works'")})
    assert skipped.failures == ["skipped:test/calc.test.js::add::works"]
    assert (await project.check({"calc.js": ("a + b", "a * b")})).failures == [
        "test:test/calc.test.js::add::works"
    ]


@pytest.mark.thorough
async def test_node_tap_reports_each_assertion_once(bench):
    files = {
        "package.json": json.dumps({"scripts": {"test": "tap --disable-coverage --allow-empty-coverage"}}),
        "calc.js": NODE_PROJECT["calc.js"],
        "test/calc.js": "require('tap').equal(require('../calc').add(1, 2), 3, 'adds')\n",
    }
    kit = Kit(files, "npm test", "calc.js", "test/calc.js", modules=lambda: node_modules({"tap": "21"}))
    project = await bench(kit)
    assert [result.id for result in project.verifier.baseline.results] == ["test/calc.js::adds"]
