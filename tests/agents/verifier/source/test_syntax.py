"""Faults in files that no test runs."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from agents.languages.source import parse

BODY = "".join(f"line_{number} = {number}\n" for number in range(10))
FILES = {
    "tool.py": "import os\n\ndef home():\n    return os.getcwd()\n",
    "legacy.py": "def text(value):\n    return unicode(value)\n",
    "python2.py": f"print 'hello'\n{BODY}",
    "starry.py": "from os.path import *\n",
    "app.js": "function f() { return 1 }\n",
    "flow.js": "function f(a: number) { return a }\n",
    "chart/values.yaml": "{{- if .on }}\nname: {{ .name }}\n{{- end }}\n",
    "compat.py": "import sys\nif sys.version_info[0] == 2:\n    NUMBER = long\n",
    "early.py": "NEW = True\ndef text(x):\n    if NEW:\n        return str(x)\n    return basestring(x)\n",
    "data.json": "{}",
    "settings.toml": "a = 1\n",
}


async def test_a_changed_file_must_still_parse(bench):
    project = await bench(FILES)
    broken = {
        "tool.py": "def home(:\n",
        "new.py": "return 1\n",
        "nul.py": "\0",
        "app.js": "function f() { return 1\n",
        "new.go": "package main\nfunc main( {\n",
        "New.java": "class New { void f( { } }\n",
        "new.rs": "fn main( {\n",
        "new.sh": "if true; then\n",
        "ci.yml": "jobs:\n  test: ${{ matrix.os }}\n   steps: [\n",
        "alias.yaml": "a: *nowhere\n",
        "pom.xml": "<project><a></project>",
        "setup.cfg": "[a]\nb = 1\n[a]\n",
        "tsconfig.json": "{ // a comment is fine, but not this:\n 1 }",
        "lesson.ipynb": '{"cells": [',
        "rows.jsonl": '{"a": 1}\n{"a"\n',
        "data.json": "{,}",
        "settings.toml": "a = \n",
    }
    for path, content in [*broken.items(), ("data.json", "")]:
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
        {"tags.yml": "a: !Ref b\nc: &c [1]\nd: *c\n---\n<<: {a: 1}\n", "bom.json": "\ufeff{}\r\n"},
        {"chart/values.yaml": ("name", "title"), "other.cfg": "set x 1\n"},
        {"types.ts": "export type * from './a'\nexport type * as b from './b';\n"},
    ]:
        verdict = await project.check(edits)
        assert verdict.passed and not verdict.holds, verdict.findings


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


async def test_what_only_a_heuristic_doubts_is_held(bench):
    project = await bench(FILES)
    for path, content in {
        "new.c": "int main() {\n",
        "twice.yml": "a: 1\nb: 2\na: 3\n",
        "notes.json": "{ // perhaps allowed here\n}",
        "chart/values.yaml": FILES["chart/values.yaml"] + "a: [\n",
        "made.py": "globals().update(one=1)\nprint(one)\n",
        "legacy.py": FILES["legacy.py"] + "def other(value):\n    print(unicode)\n",
    }.items():
        verdict = await project.check({path: content})
        assert verdict.passed, verdict.output
        assert [hold.paths for hold in verdict.holds] == [(path,)]


async def test_the_compiler_overrules_the_grammar(bench):
    valid = {
        "a.rs": 'unsafe extern "C" { pub safe fn f(); }\n',
        "A.java": "class A { void f(String @Named ... a) {} }\n",
        "a.sh": "cat <<A <<B\na\nA\nb\nB\n",
    }
    assert all(parse(path, content).faults for path, content in valid.items())
    assert (await (await bench(FILES)).check(valid)).findings == []


async def test_an_old_fault_excuses_no_new_one(bench):
    project = await bench(FILES)
    for edits, failure in [
        ({"compat.py": "", "b.py": "NUMBER = long\n"}, "undefined:b.py:long"),
        ({"compat.py": FILES["compat.py"] + "OTHER = long\n"}, "undefined:compat.py:long"),
        ({"early.py": "", "b.py": "def text(x):\n    return basestring(x)\n"}, "undefined:b.py:basestring"),
        ({"legacy.py": None, "b.py": "def show(x):\n    print(unicode)\n"}, "undefined:b.py:unicode"),
        ({"flow.js": None, "app.js": "function f( {\n"}, "syntax:app.js"),
    ]:
        assert (await project.check(edits)).failures == [failure]


async def test_a_file_too_large_to_check_is_named(bench):
    verdict = await (await bench(FILES)).check({"table.py": "x = 1\n" * 200_000 + "(("})
    [note] = verdict.findings
    assert (note.place, note.severity, note.weakens) == ("table.py", "note", True)
