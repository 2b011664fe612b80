"""Faults in files that no test runs, through the command."""

import pytest

from agents.languages.source import parse
from tests.support.cli import edit, finish, in_turn, write
from tests.support.forked import GIVE_UP, NOTES, task, writes
from tests.support.model_server import Reply
from tests.support.toolchains import node_modules

DEAD_BRANCH = "import sys\nif sys.version_info[0] == 2:\n    NUMBER = long\n"
MAIN = {"shop/__init__.py": "", "shop/cli.py": "def main():\n    pass\n\ndef other():\n    pass\n"}
MOVE_MAIN = "sed -i 1,2d shop/cli.py; printf 'def main():\\n    pass\\n' > shop/app.py"


def run(oxherd, files, command, code):
    """The status, and all that the models were told, after a codemod that no model will mend."""
    oxherd.make_repo(NOTES | files)
    oxherd.script = lambda request: Reply(finish("It is right.")) if code == 3 else GIVE_UP
    status = oxherd.run(task("change", run=command, files=["**"]), code=code, options=["--yes"])
    return status, "\n".join(request.text for request in oxherd.server.requests) + str(status)


@pytest.mark.parametrize(
    ("files", "command", "said"),
    [
        ({"a.py": DEAD_BRANCH}, "echo > a.py; echo 'NUMBER = long' > b.py", "b.py:1: undefined name 'long'"),
        ({"a.py": DEAD_BRANCH}, "echo 'OTHER = long' >> a.py", "a.py:4: undefined name 'long'"),
        ({"a.js": "let = = 1\n", "b.js": "f()\n"}, "rm a.js; echo 'f(' > b.js", "b.js, line 1"),
        ({"a.json": "{", "b.json": "{}"}, "echo {} > a.json; echo { > b.json", "b.json, Expecting"),
    ],
)
def test_faults_do_not_cancel_out(oxherd, files, command, said):
    assert said in run(oxherd, files, command, code=1)[1]


@pytest.mark.parametrize(
    ("files", "command", "code"),
    [
        ({"setup.py": "x = 1\n", "find.py": 'MARKERS = ["setup.py"]\n'}, "rm setup.py", 3),
        ({"old.js": "f()\n", "a.js": "throw Error('no longer in old.js')\n"}, "rm old.js", 0),
        ({"a.ts": "export type A = 1\n"}, "echo \"export type * from './a'\" > b.ts", 0),
        ({}, "printf 'cat <<A <<B\\na\\nA\\nb\\nB\\n' > two.sh", 0),
        ({}, "echo 'int main() { puts(\"(\"); } API int f OF((int a));' > a.c", 3),
    ],
)
def test_a_heuristic_holds_at_most_and_the_compiler_wins(oxherd, files, command, code):
    status, _ = run(oxherd, files, command, code)
    assert bool(status["asks"]) == (code == 3)


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("pyproject.toml", '[project.scripts]\nshop = "shop.cli:main"\n'),
        ("job.py", "from shop import cli\n\ndef job():\n    cli.main()\n"),
        (
            "wide.ipynb",
            '{"cells": [{"cell_type": "code", "source": "from shop.cli import main"}]}'.encode("utf-16"),
        ),
    ],
)
def test_a_use_of_a_lost_name_is_refused(oxherd, path, content):
    assert "but shop/cli.py no longer has main" in run(oxherd, MAIN | {path: content}, MOVE_MAIN, code=1)[1]


def test_corrupted_yaml_is_refused(oxherd):
    assert "ci.yml, line" in run(oxherd, {"ci.yml": "a:\n  b: 1\n"}, "echo ' c: [' >> ci.yml", code=1)[1]


def test_a_file_too_large_to_check_is_named_in_the_summary(oxherd):
    oxherd.make_repo(NOTES | {"table.py": "x = 1\n" * 400_000})
    plan = oxherd.notes_plan(task("edit", run="echo 'y = 2' >> table.py", files=["table.py"]))
    summary = oxherd("run", "--plan", plan, "--yes").stdout.rpartition("Done")[2]
    assert "table.py is larger than 1 MB" in summary


def test_a_coder_is_told_of_a_placeholder_and_mends_it(oxherd):
    whole = "def fee(price):\n    return price + price\n"
    oxherd.make_repo(NOTES | {"fees.py": "def fee(price):\n    return price * 2\n"})
    lazy = writes("fees.py", "def fee(price):\n    ...  # rest unchanged\n")
    oxherd.script = in_turn(tidy=[lazy, writes("fees.py", whole)])
    status = oxherd.run(task("tidy", files=["fees.py"]))
    assert "placeholder" in oxherd.requests("tidy")[1].last
    assert oxherd.show(status, "fees.py") == whole.strip()


def test_a_coder_is_told_of_a_new_type_error_as_it_finishes_and_mends_it(oxherd):
    files = {"mypy.ini": "[mypy]\nfiles = fees.py\n", "fees.py": "FEE: int = 1\n"}
    oxherd.make_repo(NOTES | files)
    oxherd.script = in_turn(tidy=[writes("fees.py", "FEE: int = '2'\n"), writes("fees.py", "FEE: int = 2\n")])
    status = oxherd.run(task("tidy", files=["fees.py"]), options=["--no-examine"])
    assert "fees.py:1: error: Incompatible types" in oxherd.requests("tidy")[1].last
    assert oxherd.show(status, "fees.py") == "FEE: int = 2"


def test_the_projects_tsc_decides_on_syntax_and_on_types(oxherd):
    files = {
        ".gitignore": "node_modules\n",
        "tsconfig.json": '{"compilerOptions": {"lib": ["es5"], "types": [], "skipLibCheck": true}}',
        "fees.ts": "export function fee(price: number) { return price }\n",
        "job.ts": "import { fee } from './fees'\nfee(1)\n",
    }
    oxherd.make_repo(NOTES | files)
    (oxherd.repo / "node_modules").symlink_to(node_modules({"typescript": "5"}))
    newer = "export interface Box<in out T> { value: T }\n"
    assert parse("fees.ts", newer).faults
    broken = writes("fees.ts", newer + "export function fee(price: ) {}\n")
    changed = writes("fees.ts", newer + "export function fee(price: string) { return price }\n")
    oxherd.script = in_turn(tidy=[broken, changed, Reply(finish("It is right."))])
    [ask] = oxherd.run(task("tidy", files=["fees.ts"]), code=3)["asks"]
    assert "fees.ts(2,28): error TS1110" in oxherd.requests("tidy")[1].last
    assert "job.ts:2: error TS2345" in ask["text"]


@pytest.mark.parametrize("mends", [True, False])
def test_a_coder_is_told_once_of_a_licence_header_that_nobody_is_asked_about(oxherd, mends):
    header, fee = "# Copyright 2020 The Shop Authors\n", "def fee():\n    return 2\n"
    oxherd.make_repo(NOTES | {"shop.py": header + "A = 1\n" * 20 + fee})
    move = Reply(edit("shop.py", fee, ""), write("fees.py", fee), finish())
    oxherd.script = in_turn(move=[move, writes("fees.py", header + fee) if mends else Reply(finish())])
    assert oxherd.run(task("move", files=["*.py"]))["status"] == "done"
    assert "but not that file's licence header" in oxherd.requests("move")[1].last
