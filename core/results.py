"""What a test runner said, in one form for every runner."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

Status = Literal["passed", "failed", "skipped", "xfailed", "xpassed"]
SET_ASIDE = ("skipped", "xfailed", "xpassed")

# A failure's cause is one of these, or else the name of the exception.
ASSERTION = "assertion"  # a value was not the expected one, which covers snapshots and doctests
REFERENCE = "reference"  # the test names something that is not there, or calls it with the wrong arguments
LOAD = "load"  # a file or package of tests could not be built or loaded, so none of its tests ran
# The cause of a skip that the runner itself took for a pass, such as a coroutine that nothing awaited.
NEVER_RAN = "never ran"

DOCTEST = "doctest"  # the first group of a test that is an example in documentation


@dataclass(frozen=True, order=True, slots=True)
class TestId:
    """A test's place and name. It holds no line number, so it outlasts edits around the test."""

    __test__ = False  # not itself a class of tests

    file: str = ""  # from the repository's root; a folder for a whole package; empty where it is not known
    groups: tuple[str, ...] = ()  # classes, `describe` titles or modules, from the outside in
    name: str = ""  # the function or title; empty for a result about the whole file
    case: str = ""  # parameters or a subtest, in square brackets

    def __str__(self) -> str:
        """As in `tests/test_cart.py::TestTotal::test_empty[euro]`."""
        return "::".join(part for part in (self.file, *self.groups, self.name) if part) + self.case

    @property
    def function(self) -> "TestId":
        """The test that this is a case of."""
        if not self.case:
            return self
        return TestId(self.file, self.groups, self.name)


@dataclass(frozen=True, slots=True)
class Result:
    test: TestId
    status: Status
    cause: str = ""
    message: str = field(default="", compare=False)  # what went wrong, such as the two values
    trace: str = field(default="", compare=False)  # where it went wrong, and what the test printed

    @property
    def id(self) -> str:
        return str(self.test)

    @property
    def headline(self) -> str:
        """The first line of the message, or failing that the cause."""
        return self.message.partition("\n")[0][:200] or self.cause


@dataclass(frozen=True)
class Report:
    """What one start of a test runner gave."""

    runner: str
    results: tuple[Result, ...]
    unfinished: str = ""  # why some tests may not have run
    python: str = ""  # the interpreter that ran them
    prints_in_log: bool = False  # what a failing test printed is only in the log, and not in its trace


@dataclass(frozen=True)
class CheckRun:
    """One run of a shell check on one tree."""

    exit_code: int
    seconds: float
    output: str = ""
    reports: tuple[Report, ...] = ()
    fault: str = ""  # why the exit code cannot be believed
    limited: bool = False  # a limit of the sandbox ended it
    gathered: bool = False  # it left reports among the workspace's files
    node: str = ""  # the cluster node that ran it
    traces: tuple[tuple[str, bytes], ...] = ()  # files that say which lines ran, where those were asked for

    @cached_property
    def results(self) -> list[Result]:
        return [result for report in self.reports for result in report.results]

    @cached_property
    def failed(self) -> list[Result]:
        return [result for result in self.results if result.status == "failed"]

    @property
    def unfinished(self) -> str:
        return next((report.unfinished for report in self.reports if report.unfinished), "")

    @property
    def counts(self) -> dict[str, int] | None:
        """How many tests have each status. None when there is only an exit code."""
        if not self.reports:
            return None
        found: Counter[str] = Counter(result.status for result in self.results)
        return {"passed": 0, "failed": 0, "skipped": 0, "xfailed": 0} | found


@dataclass(frozen=True)
class Progress:
    """How far one running check has come."""

    job: int  # tells apart checks that run at the same time
    command: str
    finished: int  # tests; stays 0 where the runner or the backend cannot tell
    total: int | None  # as in the baseline
    seconds: float
    expected_seconds: float | None
    ended: bool = False
