"""What every runner owes the verifier, tried on the real tool."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from agents.verifier.runners.registry import RUNNERS
from core.baseline import Selection
from core.results import ASSERTION, LOAD
from tests.support.toolchains import KITS, python_tools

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


@pytest.mark.parametrize("name", KITS)
async def test_a_runner_names_tests_tells_failures_apart_and_runs_a_chosen_one(bench, name):
    kit = KITS[name]
    project = await bench(kit)
    [suite] = project.verifier.baseline.suites
    assert [report.runner for report in suite.run.reports] == [name]
    assert sorted((result.id, result.status) for result in suite.run.results) == [
        (i, "passed") for i in IDS[name]
    ]
    adds = min(result.test for result in suite.run.results)

    heard = []
    project.verifier.commands.on_progress = heard.append
    broken = await project.run_suite(kit.break_add, Selection.of([adds]))
    assert len(broken.results) == 1, broken.output
    [failure] = broken.results
    assert (failure.test, failure.cause, broken.exit_code, broken.unfinished) == (adds, ASSERTION, 0, "")
    assert "-1" in failure.message
    assert (heard[0].total, heard[0].ended, heard[-1].ended) == (1, False, True)

    unloaded = await project.run_suite({kit.source: UNLOADABLE[kit.source.partition(".")[2]]})
    assert [result.cause for result in unloaded.results] == [LOAD], unloaded.output
    assert "gone" in unloaded.results[0].message


LAUNCHERS = {
    "tox.ini": "[testenv]\nskip_install = true\nallowlist_externals = pytest\ncommands = pytest\n",
    "noxfile.py": "import nox\n@nox.session(python=False)\ndef tests(session):\n"
    "    session.run('pytest', env={'PYTHONPATH': None})\n",
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\nrequires-python = ">=3.9"\n',
    "poetry.toml": "[virtualenvs]\ncreate = false\n",
}


@pytest.mark.parametrize("command", ["tox -e py", "nox", "uv run --no-project pytest", "poetry run pytest"])
async def test_pytest_is_reached_through_the_tools_that_start_it(bench, monkeypatch, command):
    monkeypatch.setenv("VIRTUAL_ENV", str(python_tools().parent))
    kit = replace(KITS["pytest"].with_files(LAUNCHERS, command), programs=python_tools)
    assert [result.id for result in (await bench(kit)).verifier.baseline.results] == IDS["pytest"]


async def test_doctests_keep_their_ids_when_lines_move(bench):
    example = "/// ```\n/// assert_eq!(calc::add(1, 2), 3);\n/// ```\n"
    kit = KITS["cargo"]
    project = await bench(kit.with_files({kit.source: example * 2 + kit.files[kit.source]}))
    moved = await project.run_suite({kit.source: "\n\n" + example * 2 + kit.files[kit.source]})
    assert set(moved.results) == set(project.verifier.baseline.results)
    assert [result.id for result in moved.results[2:]] == [
        "src/lib.rs::doctest::add",
        "src/lib.rs::doctest::add[2]",
    ]


@pytest.mark.parametrize("name", ["pytest", "unittest", "mocha"])
async def test_shards_run_each_test_once(bench, name):
    project = await bench(KITS[name])
    commands, baseline = project.verifier.commands, project.verifier.baseline
    job = commands.job(project.tree({"note.txt": ""}), baseline.suites[0].script, baseline)
    shards = [
        await commands.run(replace(job, selection=Selection(shard=n, shards=2)), baseline) for n in (0, 1)
    ]
    assert sorted(result.id for run, _ in shards for result in run.results) == list(IDS[name])
    joined, _ = await commands.run_in_shards(job, baseline, 2)
    assert (sorted(result.id for result in joined.results), joined.exit_code) == (list(IDS[name]), 0)


async def test_a_selection_is_judged_alone_unless_it_fails_for_being_a_part(bench):
    kit = KITS["unittest"]
    counting = f"{kit.command} 2>log; grep 'Ran 2' log"
    project = await bench(kit.files, kit.command, counting)
    commands, baseline = project.verifier.commands, project.verifier.baseline
    subtracts = Selection.of([baseline.results[1].test])

    async def judge(edits, script):
        return await commands.judge(
            project.tree(edits), script, baseline, project.steps.append, selection=subtracts
        )

    part = await judge(kit.break_add, kit.command)
    assert (part.found.refused, part.run.results) == (False, baseline.suites[0].part(subtracts))
    whole = await judge({"note.txt": ""}, counting)
    assert (whole.found.refused, whole.selection, len(whole.run.results)) == (False, None, 2)


@pytest.mark.parametrize("name", ["pytest", "unittest", "jest", "mocha", "node", "go", "cargo"])
async def test_finished_tests_are_counted_where_the_sandbox_looks(bench, name):
    counted = 'test "$(cat "$OXHERD_EXCHANGE"/progress-* | wc -c)" = 2'
    project = await bench(KITS[name], f"{KITS[name].command} && {counted}")
    assert project.verifier.baseline.tallies[0].exit_code == 0


def test_the_manual_lists_every_runner_and_says_which_can_shard():
    manual = (Path(__file__).parents[4] / "docs" / "runners.md").read_text()
    listed = re.findall(r"^\| (\w+).* \| (yes|no) \|$", manual, re.MULTILINE)
    assert listed == [(runner.name, "yes" if runner.can_shard else "no") for runner in RUNNERS]
    assert [runner.name for runner in RUNNERS] == list(KITS)


@pytest.mark.parametrize(
    ("name", "command"), [("cargo", "cargo test -- --test-threads=1"), ("nextest", "cargo nextest run")]
)
async def test_rust_source_that_exits_0_halfway_fails_its_test(bench, name, command):
    project = await bench(KITS[name], command)
    run = await project.run_suite({"src/lib.rs": ("a + b", "std::process::exit(0)")})
    assert [(result.id, result.cause) for result in run.failed] == [(IDS[name][0], "Exit")]


async def test_node_is_reached_through_a_wrapper_that_is_itself_run_by_node(bench):
    wrapper = "require('child_process').spawn(process.argv[2], process.argv.slice(3), { stdio: 'inherit' })\n"
    project = await bench(KITS["node"].with_files({"wrap.js": wrapper}, "node wrap.js node -r os --test"))
    assert [result.id for result in project.verifier.baseline.results] == list(IDS["node"])
