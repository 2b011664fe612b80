"""The report tells what is proved the same, and which changed lines the suite ran."""

from tests.support.calculator import UNITTEST, UNITTEST_PROJECT
from tests.support.repos import write_files

EXTRA = "\n\ndef twice(a):\n    return a * 2\n\n\ndef half(a):\n    return a / 2\n"


def test_the_report_has_each_touched_definition_and_whether_it_ran(oxherd):
    source = UNITTEST_PROJECT["calc.py"] + EXTRA
    repo = oxherd.make_repo(UNITTEST_PROJECT | {"calc.py": source})
    edited = source.replace("a + b", "b + a").replace("a * 2", "a + a").replace("half", "halve")
    write_files(repo, {"calc.py": edited})
    oxherd("check", "--verify", UNITTEST, "--no-examine")
    account = oxherd.json("report", "last")["account"]
    assert [(entry["name"], entry["kind"], entry["ran"]) for entry in account] == [
        ("add", "changed", True),
        ("twice", "changed", False),
        ("halve", "same", None),
    ]
