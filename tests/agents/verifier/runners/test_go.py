"""Which of Go's tests ran which, from the events that `go test -json` gives."""

import json
from types import SimpleNamespace

import pytest

from agents.languages.files import Files
from agents.verifier.runners.go import GoTest
from agents.verifier.runners.protocol import Remains


def parse(lines):
    report = "\n".join(map(json.dumps, [*lines, {"Action": "pass", "Package": "mux"}]))
    sources = SimpleNamespace(files=Files((), lambda path: None))
    [parsed] = GoTest().parse(Remains({"go-1": report.encode()}, {}, "", "/mux", sources))
    return parsed


def results_of(events):
    steps = [step.split() for step in events.split(", ")]
    parsed = parse({"Action": action, "Package": "mux", "Test": test} for action, test in steps)
    return {result.test.name + result.test.case: result.status for result in parsed.results}


@pytest.mark.parametrize(
    ("events", "passed"),
    [
        ("run T, run T/a, run T/a/b, pass T/a/b, pass T/a, pass T", ["T[a/b]"]),
        ("run T, run T/a/b, pass T/a/b, pass T", ["T[a/b]"]),
        ("run T, run T/a, pass T/a, run T/a/b, pass T/a/b, pass T", ["T[a]", "T[a/b]"]),
        ("run T, run T/a, pause T/a, run T/a/b, pass T/a/b, cont T/a, pass T/a, pass T", ["T[a]", "T[a/b]"]),
        ("run T, run T/a, pause T/a, cont T/a, run T/a/b, pass T/a/b, pass T/a, pass T", ["T[a/b]"]),
    ],
)
def test_a_slash_in_a_subtests_name_neither_hides_a_test_nor_adds_one(events, passed):
    assert results_of(events) == dict.fromkeys(passed, "passed")


def test_a_failing_subtest_is_kept_beside_one_whose_name_it_begins():
    events = "run T, run T/a, fail T/a, run T/a/b, fail T/a/b, fail T"
    assert results_of(events) == {"T[a]": "failed", "T[a/b]": "failed"}


def test_a_testify_failure_is_headed_by_its_place_and_its_values():
    more = "        \t            \t"
    printed = (
        "    require.go:794: \n        \tError Trace:\t/mux/a_test.go:9\n        \t\t\t\t/mux/a_test.go:20\n"
        f"        \tError:      \tNot equal: \n{more}expected: 3\n{more}actual  : 4\n{more}\n{more}Diff:\n"
        "        \tTest:       \tT\n        \tMessages:   \twhy\n"
    )
    events = [{"Action": "run"}, {"Action": "output", "Output": printed}, {"Action": "fail"}]
    [result] = parse(event | {"Package": "mux", "Test": "T"} for event in events).results
    assert result.headline == "a_test.go:9: Not equal: expected: 3 actual  : 4"
    assert "Diff:" in result.message and "why" in result.message
