"""Every test runner that needs no set-up. Any other can report through JUnit XML or TAP."""

from agents.verifier.runners.go import GoTest
from agents.verifier.runners.java import Gradle, Maven
from agents.verifier.runners.javascript import Jest, Mocha, NodeTest, Vitest
from agents.verifier.runners.protocol import TestRunner
from agents.verifier.runners.python import Pytest, Unittest
from agents.verifier.runners.rust import CargoTest, Nextest
from core.results import CheckRun

RUNNERS: tuple[TestRunner, ...] = (
    Pytest(),
    Unittest(),
    Jest(),
    Vitest(),
    Mocha(),
    NodeTest(),
    GoTest(),
    CargoTest(),
    Nextest(),
    Maven(),
    Gradle(),
)


def runners_of(run: CheckRun) -> list[TestRunner]:
    """Empty unless these account for every report, since only then can the whole run be steered."""
    names = {report.runner for report in run.reports}
    found = [runner for runner in RUNNERS if runner.name in names]
    return found if len(found) == len(names) else []
