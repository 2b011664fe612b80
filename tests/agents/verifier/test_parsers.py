import ast
import shlex
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.verifier.assertions import count_in_python, count_in_text, without_comments
from agents.verifier.guarded import guarded_edit, is_test_file
from agents.verifier.runners.junit import read_junit
from agents.verifier.runners.tap import parse_tap
from core import shell

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
names = st.text("ab #\\<&'中-", min_size=1, max_size=8).map(lambda name: f"n{name}x")
statuses = st.sampled_from(["passed", "failed", "skipped", "xfailed"])
forests = st.recursive(
    st.lists(st.tuples(names, statuses), min_size=1, max_size=3),
    lambda inner: st.lists(st.tuples(names, statuses | inner), min_size=1, max_size=3),
    max_leaves=4,
)


def leaves(forest, prefix=""):
    for name, inner in forest:
        yield from leaves(inner, f"{prefix}{name}::") if isinstance(inner, list) else [(prefix + name, inner)]


def tap_lines(forest, pad=""):
    for number, (name, inner) in enumerate(forest, 1):
        if isinstance(inner, list):
            yield from tap_lines(inner, pad + "    ")
            inner = "failed" if any(status == "failed" for _, status in leaves(inner)) else "passed"
        escaped = name.replace("\\", "\\\\").replace("#", "\\#")
        directive = {"skipped": " # SKIP why", "xfailed": " # TODO"}.get(inner, " # time=3ms")
        yield f"{pad}{'not ' * (inner in ('failed', 'xfailed'))}ok {number} - {escaped}{directive}"
        yield from (f"{pad}  {line}" for line in ("---", "output: |-", "  not ok 1 - quoted", "..."))
    yield f"{pad}1..{len(forest)}"


@seeded
@given(forests, st.sampled_from(["\n", "\r\n"]))
def test_tap_gives_back_every_leaf(forest, ending):
    report = parse_tap(ending.join(["TAP version 14", *tap_lines(forest)]))
    assert [(result.id, result.status) for result in report.results] == list(leaves(forest))
    assert not report.unfinished


@seeded
@given(forests, st.data())
def test_tap_that_is_cut_short_is_never_complete(forest, data):
    lines = ["TAP version 14", *tap_lines(forest)]
    assert parse_tap("\n".join(lines[: data.draw(st.integers(1, len(lines) - 1))])).unfinished


@seeded
@given(st.lists(st.sampled_from(["ok", "not ok 2", "1..2", " ", "---", "...", "\n", "#", "\\", " {", "}"])))
def test_noise_never_crashes_the_tap_parser(parts):
    assert parse_tap("TAP version 13\n" + "".join(parts)).runner == "TAP"


def test_other_output_is_not_taken_for_tap():
    assert parse_tap("ok  \texample.com/pkg\t0.1s\nok\n") is None


@seeded
@given(st.lists(st.tuples(names, st.sampled_from(["passed", "failed", "skipped"]))), st.integers(1, 12))
def test_junit_gives_back_every_case_and_notices_a_cut(cases, cut):
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="s")
    for name, status in cases:
        case = ElementTree.SubElement(suite, "testcase", name=name)
        ElementTree.SubElement(case, {"failed": "error", "skipped": "skipped"}.get(status, "system-out"))
    content = ElementTree.tostring(root)
    assert [(r.id, r.status) for r in read_junit(content).results] == [(f"s::{n}", s) for n, s in cases]
    assert read_junit(content[:-cut]).unfinished


@seeded
@given(st.lists(st.text("a -'\"$\\\n{}*", min_size=1), max_size=4))
def test_file_names_survive_the_shell_and_are_never_options(files):
    words = shlex.split(shell.with_files("lint {files}", files))[1:]
    assert [word.removeprefix("./") for word in words] == files
    assert not any(word.startswith("-") for word in words)


@pytest.mark.parametrize(
    "script", ["grep PYTHONPATH=src Makefile", "grep '; PYTHONPATH=x' f", "PYTHONPATH= x"]
)
def test_only_a_real_assignment_to_pythonpath_is_extended(script):
    assert shell.with_prefix(script, "PYTHONPATH", "probe:") == script


@pytest.mark.parametrize(
    ("code", "count"),
    [
        ("assert f() == 1; self.assertIn(a, b); mock.assert_called_once(); assert a and b", 5),
        ("with pytest.raises(E): f()\nif a: raise AssertionError()\nself.fail('no')", 3),
        ("assert True; assert 1 + 1 == 2; assert f() or True; assert x == x; assert (f(), 'why')", 0),
        ("self.assertTrue(True); self.assertEqual(1, 1); 'assert f()'  # assert f()", 0),
        ("def test():\n    return\n    assert f()\nif False:\n    assert f()", 0),
        ("try:\n    assert f()\nexcept AssertionError:\n    pass", 0),
    ],
)
def test_python_assertions_count_only_if_they_can_fail(code, count):
    assert count_in_python(ast.parse(code)) == count


@pytest.mark.parametrize(
    ("code", "count"),
    [
        ("expect(a).toBe(1); t.equal(a, 1); assert.strict.equal(a, 1); assert(a); a.should.equal(1)", 5),
        ('if a { t.Errorf("x") }; t.Fatal("no"); require.NoError(t, err); t.Run("a", f)', 3),
        ("assertEquals(1, a); Assert.True(a); assert_eq!(a, 1); EXPECT_EQ(a, 1); $this->assertSame($a)", 5),
        ("assert_equal 1, a\nexpect { a }.to raise_error", 2),
        ("t.plan(2); t.pass(); t.ok(true); expect(true).toBe(true); const assert = require('assert')", 0),
        ("// expect(a).toBe(1)\n/* t.equal(a, 1) */", 0),
    ],
)
def test_assertions_are_counted_in_other_languages(code, count):
    assert count_in_text(without_comments(code)) == count


def test_test_files_are_known_by_folder_or_name():
    tests = ["tests/data/a.txt", "a/test_x.py", "x_test.go", "a.spec.tsx", "src/FooTest.java", "app/tests.py"]
    assert all(map(is_test_file, tests))
    assert not any(map(is_test_file, ["src/click/testing.py", "contest.py", "latest/a.py", "Latest.java"]))


@pytest.mark.parametrize(
    ("path", "content", "harmless", "guarded"),
    [
        ("pyproject.toml", "[project]\nname='a'\n[tool.pytest.ini_options]\naddopts='-q'\n", "'a'", "'-q'"),
        ("setup.cfg", "[options]\nrequires = six\n[tool:pytest]\naddopts = -q\n", "six", "-q"),
        ("tox.ini", "[testenv]\ndeps = six\ncommands = pytest\n", "six", "pytest"),
        (
            "package.json",
            '{"scripts": {"test": "npm run unit", "unit": "tap", "b": "tsc"}}',
            '"tsc"',
            '"tap"',
        ),
        ("Makefile", "DIRS = src\ntest:\n\tpytest $(DIRS)\nlatest:\n\tsphinx\n", "sphinx", "src"),
    ],
)
def test_a_shared_file_is_guarded_only_in_its_test_part(path, content, harmless, guarded):
    def edit(part):
        return guarded_edit(path, content.encode(), content.replace(part, '"other"').encode())

    assert (edit(harmless), edit(guarded)) == (None, "runner configuration")
    assert guarded_edit(path, content.encode(), None) == "runner configuration"


def test_tests_and_runner_files_are_always_guarded():
    assert guarded_edit("tests/test_a.py", b"a", None) == "test"
    assert guarded_edit("sub/conftest.py", None, b"") == "runner configuration"
    assert guarded_edit("app.py", b"a", b"b") is None
