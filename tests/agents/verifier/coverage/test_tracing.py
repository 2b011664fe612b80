"""Whether changed lines ran, with real runners in the real sandbox."""

import os
import sys
from dataclasses import replace as changed
from pathlib import Path

import pytest

from agents.verifier.account.build import build_account
from agents.verifier.coverage.tracing import tracing, with_ran
from agents.verifier.runs import Job, execute
from core.trees import REGULAR, Entry
from sandbox.backends import open_sandbox
from sandbox.policy import Policy
from tests.support.repos import project_of
from tests.support.toolchains import KITS, NODE_PACKAGES, node_modules, package_json

# `add` is called, `sub` is called but not with a large number, and nothing calls `mul` or loads `far`.
EXPECTED = {"add": True, "sub": False, "mul": False, "far": False}
PYTHON = '''"""Sums."""
from __future__ import annotations


def add(a, b):
    """Adds."""
    return b + a


def sub(a, b):
    if a > 100:
        return 0
    return a - b


def mul(a, b): return a * b
'''
SCRIPT = """{0}add = (a{1}, b{1}) => b + a
{0}sub = (a{1}, b{1}) => {{
  if (a > 100) {{
    return 0
  }}
  return a - b
}}
{0}mul = (a{1}, b{1}) => a * b
"""
COMMONJS = {"calc.js": SCRIPT.format("exports.", ""), "far.js": "function far() {\n  return 1\n}\n"}
ES_MODULE = COMMONJS | {"calc.js": SCRIPT.format("export const ", "")}
TYPESCRIPT = {
    "calc.ts": "interface Unused {\n  a: number\n}\n" + SCRIPT.format("export const ", ": number"),
    "far.ts": "export function far() {\n  return 1\n}\n",
}
GO = """package calc

func Add(a, b int) int { return b + a }

func Sub(a, b int) int {
	if a > 100 {
		return 0
	}
	return a - b
}

func Mul(a, b int) int { return a * b }
"""
GO_BRANCHES = """
var _ = Taken(1) + Cased(2) + Skipped(0) + Deferred()

func Taken(n int) int {
	if n == 0 { return len("é") } else if n == 1 { n-- } else if n++; n > 9 { return 3 }
outer:
	for {
		break outer
	}
	return n
}

func Cased(n int) int {
	switch n {
	case 2:
		fallthrough
	default:
		return 1
	}
}

func Skipped(n int) int {
	if n == 0 {
		return 1
	} else if n == 1 {
	}
	return 0
}

func Deferred() int {
	_ = func() {
		panic(1)
	}
	return 0
}
"""
PYTHON_FILES = {"calc.py": PYTHON, "far.py": "def far():\n    return 1\n"}


@pytest.fixture
async def traced(tmp_path, monkeypatch):
    """Runs a kit's suite on its files with some replaced, and gives `ran` by name, and the run."""
    sandboxes = []

    async def run(kit, files):
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        (tmp_path / "home").mkdir()
        for name, value in (kit.environment(tmp_path / "home", path) | {"VIRTUAL_ENV": sys.prefix}).items():
            monkeypatch.setenv(name, value)
        project, trees, base = project_of(kit.make_repo(tmp_path / "repo"), tmp_path)
        sandboxes.append(await open_sandbox(Policy(), project, print))
        tree = trees.edit(
            base, {name: Entry(trees.store(text.encode()), REGULAR) for name, text in files.items()}
        )
        account = build_account(trees, base, tree)
        job = Job(tree, kit.command, tracing=tracing(trees, tree, account))
        done = await execute(sandboxes[-1], job, 150, trees, str, {}, print)
        assert done.exit_code == 0, done.output
        entries = with_ran(trees, tree, account, {kit.command: done.traces}).entries
        names = {entry.name.lower().removeprefix("exports."): entry.ran for entry in entries}
        return {name: ran for name, ran in names.items() if not name.startswith("<")}, done

    yield run
    for sandbox in sandboxes:
        await sandbox.close()


@pytest.mark.parametrize(
    ("runner", "files"),
    [
        ("pytest", PYTHON_FILES),
        ("unittest", PYTHON_FILES),
        ("jest", COMMONJS),
        ("vitest", ES_MODULE),
        ("mocha", COMMONJS),
        ("node", COMMONJS),
    ],
)
async def test_each_runner_tells_which_changed_lines_ran(traced, runner, files):
    ran, run = await traced(KITS[runner], files)
    assert ran == EXPECTED
    assert [result.status for result in run.results] == ["passed", "passed"]


async def test_go_marks_each_kind_of_branch_in_a_file_with_a_bom_and_crlf(traced):
    calc = "\ufeff" + (GO + GO_BRANCHES).replace("\n", "\r\n")
    far = "package far\n\nfunc Far() int { return 1 }\n"
    ran, run = await traced(KITS["go"], {"calc.go": calc, "far/far.go": far})
    assert ran == EXPECTED | {"_": None, "taken": True, "cased": True, "skipped": False, "deferred": False}
    assert [result.status for result in run.results] == ["passed", "passed"]


@pytest.mark.parametrize("runner", ["vitest", "jest", "mocha"])
async def test_typescript_is_followed_through_its_source_map(traced, runner):
    packages = NODE_PACKAGES | {"ts-jest": "29", "typescript": "5", "tsx": "4"}
    tests = KITS[runner].files["test/calc.test.js"].replace("calc.js", "calc")
    script = {
        "vitest": "vitest run --pool threads",
        "jest": "jest --preset ts-jest",
        "mocha": "mocha --require tsx/cjs",
    }[runner]
    files = {
        "calc.js": None,
        "test/calc.test.js": tests,
        "package.json": package_json(script),
        "tsconfig.json": "{}",
    }
    kit = changed(KITS[runner].with_files(files), modules=lambda: node_modules(packages))
    ran, _ = await traced(kit, TYPESCRIPT)
    assert ran == EXPECTED | {"unused": None}


def pytest_with(test, command=None):
    return KITS["pytest"].with_files({"tests/test_more.py": test}, command)


async def test_python_marks_the_parts_of_a_statement_that_may_be_skipped(traced):
    source = PYTHON + (
        "\ndef taken(x):\n    return (\n        1\n        if x\n        else x / 0\n    )\n"
        "\ndef handled(x):\n    try:\n        return 1 / x\n    except ZeroDivisionError:\n        return 0\n"
        "\ndef deferred():\n    return lambda: 1\n"
        "\ndef generator():\n    yield 1\n"
    )
    test = "from calc import *\ndef test(): taken(1), handled(0), deferred(), list(generator())\n"
    ran, _ = await traced(pytest_with(test), {"calc.py": source})
    assert [ran[name] for name in ("taken", "handled", "deferred", "generator")] == [False, True, False, True]


async def test_python_leaves_a_trace_function_and_what_it_sees_alone(traced):
    test = (
        "import sys, calc\n"
        "def test():\n"
        "    assert sys.gettrace() is None and calc.add.__doc__ == 'Adds.' and calc.__doc__ == 'Sums.'\n"
        "    lines = []\n"
        "    def trace(frame, event, _):\n"
        "        lines.append((event, frame.f_lineno))\n"
        "        return trace\n"
        "    sys.settrace(trace); calc.add(1, 2); sys.settrace(None)\n"
        "    assert lines == [('call', 5), ('line', 7), ('return', 7)]\n"
    )
    ran, _ = await traced(pytest_with(test), PYTHON_FILES)
    assert ran == EXPECTED


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("'-c', 'import calc, os; calc.mul(1, 2); os._exit(0)']", {"mul": True}),
        ("'-c', 'import calc; calc.mul(1, 2)'], env={}", {"sub": None, "mul": None, "far": None}),
        ("'far.py']", {"far": None}),
    ],
)
async def test_a_child_process_is_seen_or_else_leaves_the_answer_open(traced, arguments, expected):
    test = f"import subprocess, sys\ndef test(): subprocess.run([sys.executable, {arguments}, check=True)\n"
    ran, _ = await traced(pytest_with(test), PYTHON_FILES)
    assert ran == EXPECTED | expected


async def test_a_command_that_sets_its_own_search_path_is_traced_too(traced):
    ran, _ = await traced(
        KITS["pytest"].with_files({}, f"PYTHONPATH=. {KITS['pytest'].command}"), PYTHON_FILES
    )
    assert ran == EXPECTED


@pytest.mark.parametrize(("options", "expected"), [("{}", True), ("{ env: {} }", None)])
async def test_a_child_of_node_is_seen_or_else_leaves_the_answer_open(traced, options, expected):
    test = f"require('child_process').execFileSync(process.execPath, ['-e', 'require(`./calc`).mul(1, 2)'], {options})"
    script = package_json("NODE_OPTIONS=--no-warnings mocha")
    ran, _ = await traced(KITS["mocha"].with_files({"test/more.js": test, "package.json": script}), COMMONJS)
    assert (ran["add"], ran["mul"]) == (True, expected)


async def test_a_project_that_reads_v8s_counters_keeps_them(traced):
    kit = KITS["jest"].with_files({}, "npx jest --coverage --coverageProvider=v8 --coverageReporters=text")
    ran, run = await traced(kit, COMMONJS)
    assert set(ran.values()) == {None}
    assert "4-5" in run.output


def test_nothing_is_traced_in_other_languages_or_where_all_is_the_same(tmp_path):
    kit = KITS["cargo"].with_files({"a.py": "def f(): pass\n"})
    _, trees, base = project_of(kit.make_repo(tmp_path / "repo"), tmp_path)
    files = {"src/lib.rs": kit.files["src/lib.rs"].replace("a + b", "b + a"), "a.py": "def g(): pass\n"}
    tree = trees.edit(
        base, {name: Entry(trees.store(text.encode()), REGULAR) for name, text in files.items()}
    )
    account = build_account(trees, base, tree)
    assert tracing(trees, tree, account) == ()
    assert [entry.ran for entry in with_ran(trees, tree, account, {"cargo test": ()}).entries] == [None, None]
