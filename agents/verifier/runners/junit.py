"""Reads JUnit XML, through which any runner can report."""

from collections.abc import Callable
from xml.etree import ElementTree

from agents.verifier.runners.failures import failed_with_stack
from core.results import LOAD, Report, Result, TestId

JUNIT = "JUnit XML"
Place = Callable[[str, str, str], TestId]  # of a test case's file, class and name


def _as_written(file: str, group: str, name: str) -> TestId:
    return TestId(file, (group,) if group else (), name or "unnamed")


def is_junit(content: bytes) -> bool:
    return b"<testsuite" in content[:4000]


def read_junit(content: bytes, place: Place = _as_written) -> Report:
    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        return Report(JUNIT, (), f"its JUnit XML is cut short or malformed ({error})")
    results = []
    for suite in root.iter():
        for case in suite.iterfind("testcase"):
            group = case.get("classname") or suite.get("name", "")
            results.append(_result(place(case.get("file", ""), group, case.get("name", "")), case))
    return Report(JUNIT, tuple(results))


def _result(test: TestId, case: ElementTree.Element) -> Result:
    skip = case.find("skipped")
    if skip is not None:
        return Result(test, "xfailed" if skip.get("type") in ("pytest.xfail", "todo") else "skipped")
    for problem in case:
        if problem.tag not in ("failure", "error"):
            continue
        message, text = problem.get("message", ""), (problem.text or "").strip()
        exception = problem.get("type", "Error") if problem.tag == "error" else ""
        if message == "collection failure":
            exception = LOAD
        if message.partition("\n")[0] not in text.partition("\n")[0]:
            text = f"{message}\n{text}"
        return failed_with_stack(test, exception, text)
    return Result(test, "skipped" if case.get("status") in ("notrun", "disabled", "skipped") else "passed")
