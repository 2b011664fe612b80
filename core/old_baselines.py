"""Reads the baselines that version 2 of the journal holds."""

import re
from typing import Any

from core.baseline import Baseline, Suite
from core.results import DOCTEST, LOAD, CheckRun, Report, Result, TestId

_NAMED_AS_TODAY = ("pytest", "unittest")


def upgraded(old: dict[str, Any]) -> Baseline:
    suites = tuple(map(_suite, old["commands"]))
    return Baseline(old["tree"], suites, outdated=not all(map(_is_current, suites)))


def _is_current(suite: Suite) -> bool:
    """Other runners' tests have new names now, and some that gave only an exit code give results."""
    return bool(suite.run.reports) and all(report.runner in _NAMED_AS_TODAY for report in suite.run.reports)


def _suite(old: dict[str, Any]) -> Suite:
    reports = tuple(
        Report(report["source"], tuple(map(_result, report["results"])), report["unfinished"], old["python"])
        for report in old["reports"]
    )
    run = CheckRun(old["exit_code"], old["seconds"], reports=reports, gathered=old["gathered"])
    return Suite(old["command"], run, old["lenient"])


def _result(old: list[Any]) -> Result:
    name, status, cause = old
    plain, bracket, case = name.partition("[")
    parts = plain.split("::")
    file = parts.pop(0) if re.fullmatch(r".*\.py|\S+\.[a-z]{1,4}", parts[0]) else ""
    if len(parts) == 1 and file and ("." in parts[0] or file.endswith(f"{parts[0]}.py")):
        parts.insert(0, DOCTEST)  # these are named after their module or file
    test = TestId(file, tuple(parts[:-1]), "".join(parts[-1:]), bracket + case)
    return Result(test, status, LOAD if cause == "collection" else cause)
