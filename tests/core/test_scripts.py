import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.verifier.red_steps import is_one_runner, step_after_runner
from core import shell
from core.scripts import scripts_run_by

SCRIPTS = {
    "test": "npm run unit",
    "unit": "cross-env A=1 jest",
    "all": "run-s lint:* test",
    "lint:text": "node lint.mjs",
    "gate": "sh tools/gate.sh",
    "pregate": "./run.sh",
    "both": "jest && tsc",
    "loop": "npm run loop",
}
FILES = {
    "package.json": json.dumps({"scripts": SCRIPTS}),
    "web/package.json": json.dumps({"scripts": {"test": "./check.sh"}}),
    "Makefile": "check: first\n\t@python -m tools.verify\nfirst:\n\t./run.sh\nother:\n\tnode lint.mjs\n",
    "tools/gate.sh": '\ufeffset -e\r\n. "$ROOT/tools/common.sh"\r\nsh tools/gate.sh\r\n',
    **dict.fromkeys(
        ("run.sh", "lint.mjs", "app.py", "tools/verify.py", "tools/common.sh", "web/check.sh"), ""
    ),
}


def read(path):
    return FILES[path].encode() if path in FILES else None


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("./run.sh --fast", {"run.sh"}),
        ("CI=1 uv run python -B tools/verify.py && node 'lint.mjs'", {"tools/verify.py", "lint.mjs"}),
        ("python app.py", set()),
        ("grep -q foo tools/verify.py; shellcheck -x run.sh", set()),
        ("pnpm gate", {"run.sh", "tools/gate.sh", "tools/common.sh"}),
        ("yarn run all", {"lint.mjs"}),
        ("(cd web && npm test); npm run loop", {"web/check.sh"}),
        ("npm --prefix web test", {"web/check.sh"}),
        ("make check", {"run.sh", "tools/verify.py"}),
    ],
)
def test_a_check_runs_a_script_only_as_a_command(command, scripts):
    assert scripts_run_by([command], read) == scripts


@pytest.mark.parametrize(
    "script", ["cd tests && A=1 uv run pytest -q", "npm test", "npx vitest run >log", "go test ./..."]
)
def test_the_exit_code_of_a_lone_runner_is_its_own(script):
    assert is_one_runner(script, read)


@pytest.mark.parametrize(
    "script",
    [
        "pytest | tail",
        "! pytest",
        "pytest; mypy",
        "npm run both",
        "pnpm -r test",
        "mvn test",
        "make",
        "cd web && npm test",
    ],
)
def test_any_other_exit_code_may_hide_a_step(script):
    assert not is_one_runner(script, read)


def test_the_step_that_a_red_test_hides_is_named():
    assert step_after_runner("cd a && pytest 'x && y' && mypy .", read) == "mypy ."
    assert step_after_runner("pytest; mypy .", read) is None


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    st.lists(
        st.sampled_from([*"()'\"|;&$`\n中", " ", "npm run ", "loop", "cd ", "sh -c ", "P=", "pytest"]),
        max_size=12,
    )
)
def test_no_text_crashes_the_parser(parts):
    script = "".join(parts)
    assert scripts_run_by([script], read) <= FILES.keys()
    assert is_one_runner(script, read) <= ("pytest" in script)
    assert shell.with_prefix(script, "P", "@").replace("@", "").strip() == script.strip()
