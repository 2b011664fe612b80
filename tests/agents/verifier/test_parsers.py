import shlex
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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
