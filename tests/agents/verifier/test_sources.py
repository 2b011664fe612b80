"""Faults in files that no test runs."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

BODY = "".join(f"line_{number} = {number}\n" for number in range(10))
FILES = {
    "tool.py": "import os\n\ndef home():\n    return os.getcwd()\n",
    "legacy.py": "def text(value):\n    return unicode(value)\n",
    "python2.py": f"print 'hello'\n{BODY}",
    "starry.py": "from os.path import *\n",
    "app.js": "function f() { return 1 }\n",
    "flow.js": "function f(a: number) { return a }\n",
    "data.json": "{}",
    "settings.toml": "a = 1\n",
}
PACKAGE = {
    "pkg/__init__.py": "",
    "pkg/old.py": f"def helper():\n    pass\n{BODY}",
    "pkg/api.py": "def kept():\n    pass\n\ndef dropped():\n    pass\n",
    "lib/camelCase.js": "module.exports = 1\n",
}
MOVES = {
    "pkg/old.py": None,
    "pkg/new.py": PACKAGE["pkg/old.py"],
    "pkg/api.py": "def kept():\n    pass\n",
    "lib/camelCase.js": None,
    "lib/camel-case.js": PACKAGE["lib/camelCase.js"],
}


async def test_a_changed_file_must_still_parse(bench):
    project = await bench(FILES)
    broken = {
        "tool.py": "def home(:\n",
        "new.py": "return 1\n",
        "nul.py": "\0",
        "app.js": "function f() { return 1\n",
        "new.go": "package main\nfunc main( {\n",
        "new.c": "int main() {\n",
        "data.json": "{,}",
        "settings.toml": "a = \n",
    }
    for path, content in broken.items():
        assert (await project.check({path: content}, stage="draft")).failures == [f"syntax:{path}"]


async def test_a_file_must_gain_no_undefined_name_once_the_change_is_whole(bench):
    project = await bench(FILES)
    edits = {"tool.py": ("import os\n", "")}
    assert (await project.check(edits, stage="draft")).passed
    verdict = await project.check(edits, stage="subtask")
    assert verdict.failures == ["undefined:tool.py:os"]
    assert "tool.py:3" in verdict.output


async def test_faults_that_were_there_before_are_not_blamed_on_the_change(bench):
    project = await bench(FILES)
    for edits in [
        {"python2.py": ("hello", "goodbye")},
        {"python2.py": None, "scripts/python2.py": FILES["python2.py"] + "x = 1\n"},
        {"legacy.py": ("value", "thing")},
        {"legacy.py": "", "tool.py": FILES["tool.py"] + FILES["legacy.py"]},
        {"starry.py": FILES["starry.py"] + "print(join('a'))\n"},
        {"tool.py": FILES["tool.py"] + "print(injected)  # noqa: F821\n"},
        {"flow.js": ("a: number", "a: number, b: string")},
        {"empty.js": "// nothing\n", "text.ts": "const a = ''; const b = ``; export {}\n", "e.sh": "a=''\n"},
        {"macros.h": "BEGIN_DECLS\nAPI(int) f OF((int a));\nEND_DECLS\n"},
        {"tsconfig.json": "{ // allowed here\n}", "tests/fixtures/bad.py": "def (\n"},
    ]:
        verdict = await project.check(edits)
        assert verdict.passed, verdict.output


def newer_python():
    pyenv = shutil.which("pyenv")
    root = Path(subprocess.check_output([pyenv, "root"], text=True).strip()) if pyenv else Path("/nowhere")
    for minor in range(sys.version_info.minor + 1, 20):
        for found in (
            *root.glob(f"versions/3.{minor}.*/bin/python"),
            *Path("/usr/bin").glob(f"python3.{minor}"),
        ):
            return found
    return None


async def test_newer_syntax_is_judged_by_the_projects_own_python(bench):
    python = sys.executable if sys.version_info >= (3, 12) else newer_python()
    if not python:
        pytest.skip("needs Python 3.12 or newer somewhere")
    cases = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        pass\n"
    project = await bench(FILES | {"test_it.py": cases}, f"{python} -m unittest")
    assert (await project.check({"tool.py": "type Number = int\n"}, [])).passed
    assert (await project.check({"tool.py": "type Number = nope\n"}, [])).failures == [
        "undefined:tool.py:nope"
    ]
    assert (await project.check({"tool.py": "type Number = \n"}, [])).failures == ["syntax:tool.py"]


async def test_a_clear_reference_to_what_is_gone_fails_the_final_gate(bench):
    stale = {
        "pkg/relative.py": "from .old import helper\n",
        "pkg/sibling.py": "from . import (\n    api,\n    old,\n)\n",
        "scripts/job.py": "import pkg.old\n",
        "scripts/name.py": "from pkg.api import dropped\n",
        "tests/test_patch.py": "from unittest import mock\nmock.patch('pkg.old.helper')\n",
        "setup.cfg": "[options.entry_points]\nconsole_scripts = tool = pkg.old:helper\n",
        "Makefile": "run:\n\tpython pkg/old.py\n",
        "lib/index.js": "require('./camelCase')\n",
        "build.js": "path.join(root, 'lib', 'camelCase.js')\n",
        "package.json": '{"main": "lib/camelCase.js"}',
    }
    project = await bench(PACKAGE | stale)
    assert (await project.check(MOVES)).passed
    verdict = await project.check(MOVES, stage="final")
    assert sorted(key.split(":")[1] for key in verdict.failures) == sorted(stale)
    assert "pkg/old.py is now pkg/new.py" in verdict.output


async def test_history_and_look_alikes_are_only_noted(bench):
    harmless = {
        "CHANGES.md": "Added pkg/old.py\n",
        "pkg/notes.py": '"""Once pkg.old, in pkg/old.py."""\nold = 1  # see pkg/old.py\n',
        "pkg/optional.py": "try:\n    import pkg.old\nexcept ImportError:\n    pass\n",
        "web.js": "pkg.old.render()\n",
        "other/camelCase.js": "const camelCase = 1\n",
        "other/index.js": "require('./camelCase'); require('lodash/camelCase')\n",
        "tests/test_gone.py": "import os\nassert not os.path.exists('pkg/old.py')\n",
    }
    verdict = await (await bench(PACKAGE | harmless)).check(MOVES, stage="final")
    assert verdict.passed, verdict.output
    assert verdict.notes[0] == "Public names gone from pkg/api.py: dropped"
    assert "CHANGES.md:1" in verdict.notes[1]


async def test_a_module_that_became_a_package_is_still_there(bench):
    project = await bench(PACKAGE | {"use.py": "from pkg.old import helper\nimport pkg.old\n"})
    edits = {"pkg/old.py": None, "pkg/old/__init__.py": "from .impl import helper\n"}
    verdict = await project.check(edits | {"pkg/old/impl.py": PACKAGE["pkg/old.py"]}, stage="final")
    assert verdict.passed, verdict.output
