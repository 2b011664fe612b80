"""Judging a branch by the package's tests, and by the probe and the check that no model is shown."""

import difflib
import re
import shlex
from pathlib import Path

from benchmarks.evaluation.cases import HERE, Case, shell


def faults(case: Case, folder: Path, branch: str) -> list[str]:
    """What is wrong with the branch. The output behind each fault goes to judgement.log."""
    check_out("main", folder)
    before = shell(case.probe, folder)
    if before.returncode:
        raise SystemExit(f"{case.name}: the probe fails on the starting commit:\n{before.stdout[-2000:]}")
    check_out(branch, folder)
    tests = shell(case.test, folder)
    after = shell(case.probe, folder)
    root = shlex.quote(str(HERE.parents[1]))
    check = shell(f"PYTHONPATH={root} python -P -m benchmarks.evaluation.checks {case.name}", folder)
    check_out("main", folder)

    differences = "".join(
        difflib.unified_diff(before.stdout.splitlines(True), after.stdout.splitlines(True), n=0)
    )
    (folder / "judgement.log").write_text(tests.stdout + differences + check.stdout, encoding="utf-8")
    found = []
    counts = re.findall(case.passing, tests.stdout)
    passed = int(counts[-1]) if counts else 0
    if tests.returncode or passed < case.at_least:
        found.append(f"the tests exit {tests.returncode}, and {passed} of {case.at_least} pass")
    if differences or after.returncode:
        found.append("behaviour changed")
    if check.returncode:
        found.append("the goal is not met")
    return found


def check_out(branch: str, folder: Path) -> None:
    detach = "" if branch == "main" else "--detach"
    shell(f"git checkout -qf {detach} {shlex.quote(branch)} && git clean -qfd", folder).check_returncode()
