"""What every runner owes the verifier, tried on the real tool."""

import pytest

from core.baseline import Selection
from core.results import ASSERTION, LOAD
from tests.support.toolchains import KITS

IDS = {
    "pytest": ["tests/test_calc.py::test_add", "tests/test_calc.py::test_sub"],
    "unittest": ["tests/test_calc.py::CalcTest::test_add", "tests/test_calc.py::CalcTest::test_sub"],
    **dict.fromkeys(
        ("jest", "vitest", "mocha", "node"),
        ("test/calc.test.js::calc::adds", "test/calc.test.js::calc::subtracts"),
    ),
    "go": ["calc_test.go::TestAdd", "calc_test.go::TestSub"],
    **dict.fromkeys(("cargo", "nextest"), ("src/lib.rs::tests::adds", "src/lib.rs::tests::subtracts")),
    **dict.fromkeys(
        ("maven", "gradle"),
        tuple(f"src/test/java/calc/CalcTest.java::CalcTest::{name}" for name in ("adds", "subtracts")),
    ),
}
# An edit to the source after which its tests cannot be built or loaded.
UNLOADABLE = {
    "py": ("def add", "import gone\ndef add"),
    "js": ("a - b", "a - b; gone()"),
    "go": ("a + b", "a + gone"),
    "rs": ("a + b", "a + gone"),
    "java": ("a + b", "a + gone"),
}


@pytest.mark.parametrize("name", [name for name in KITS if name != "gradle"])
async def test_a_runner_names_tests_tells_failures_apart_and_runs_a_chosen_one(bench, name):
    kit = KITS[name]
    project = await bench(kit)
    [suite] = project.verifier.baseline.suites
    assert [report.runner for report in suite.run.reports] == [name]
    assert sorted((result.id, result.status) for result in suite.run.results) == [
        (i, "passed") for i in IDS[name]
    ]
    adds = min(result.test for result in suite.run.results)

    broken = await project.run_suite(kit.break_add, Selection.of([adds]))
    assert len(broken.results) == 1, broken.output
    [failure] = broken.results
    assert (failure.test, failure.cause, broken.exit_code, broken.unfinished) == (adds, ASSERTION, 0, "")
    assert "-1" in failure.message

    unloaded = await project.run_suite({kit.source: UNLOADABLE[kit.source.partition(".")[2]]})
    assert [result.cause for result in unloaded.results] == [LOAD], unloaded.output
    assert "gone" in unloaded.results[0].message
