"""Reads JUnit XML."""

from collections.abc import Iterator
from xml.etree import ElementTree

from agents.verifier.results import COLLECTION, Report, Result, cause_of


def parse_junit(content: bytes) -> Report | None:
    """None for XML of another kind."""
    if b"<testsuite" not in content[:4000]:
        return None
    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        return Report("JUnit XML", (), f"its JUnit XML is cut short or malformed ({error})")
    return Report("JUnit XML", tuple(_results(root)))


def _results(root: ElementTree.Element) -> Iterator[Result]:
    for suite in root.iter():
        for case in suite.iterfind("testcase"):
            group = case.get("classname") or suite.get("name", "")
            test = "::".join(filter(None, (case.get("file"), group, case.get("name", "unnamed"))))
            yield _result(test, case)


def _result(test: str, case: ElementTree.Element) -> Result:
    if (skip := case.find("skipped")) is not None:
        return Result(test, "xfailed" if skip.get("type") in ("pytest.xfail", "todo") else "skipped")
    for problem in case:
        if problem.tag in ("failure", "error"):
            message = problem.get("message") or (problem.text or "").strip().partition("\n")[0]
            if message == "collection failure":
                return Result(test, "failed", COLLECTION)
            exception = problem.get("type", "Error") if problem.tag == "error" else ""
            return Result(test, "failed", cause_of(exception, f"{problem.get('type', '')} {message}"))
    return Result(test, "skipped" if case.get("status") in ("notrun", "disabled", "skipped") else "passed")
