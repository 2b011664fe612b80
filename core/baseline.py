"""What the verify commands gave before anything was changed, and parts of their tests."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from core import shell
from core.listing import capped, counted, first_line, in_a_row
from core.results import DOCTEST, CheckRun, Result, TestId
from core.verdict import Tally

# A compiler, type checker, linter or diff alone, which has no tests to lose.
_STATIC_CHECK = re.compile(
    r"(python\S* -m |npx |uv run |\S*/)?(mypy|pyright|ty|ruff|flake8|tsc|eslint|go (vet|build)|cargo (check|clippy))"
    r"( [^;&|\n]*)?"
    r"|(\S*/)?(mvn|gradle)w?( -\S+)* (compile|test-compile|classes|testClasses)"
    r"|git diff [^;&|\n]*"
)


@dataclass(frozen=True)
class Selection:
    """Some of a suite's tests. A runner may run more than these, but never fewer."""

    files: frozenset[str] = frozenset()  # every test in these files, new ones too
    tests: frozenset[TestId] = frozenset()  # these functions, each with all of its cases
    # With more than one shard it means a share of the whole suite instead, as the runner cuts it.
    shard: int = 0
    shards: int = 1

    @classmethod
    def of(cls, tests: Iterable[TestId]) -> "Selection":
        """A result about a whole file, such as one that could not be loaded, selects that file."""
        tests = list(tests)
        files = frozenset(test.file for test in tests if not test.name)
        return cls(files, frozenset(test.function for test in tests if test.name))

    def __contains__(self, test: TestId) -> bool:
        return test.file in self.files or test.function in self.tests

    def touches(self, test: TestId) -> bool:
        """Also true of a file or package that could not be loaded, if it holds a chosen test."""
        if test.name:
            return test in self
        places = {*self.files, *(chosen.file for chosen in self.tests)}
        return any(test.file in (place, posixpath.dirname(place) or ".") for place in places)

    def __or__(self, other: "Selection") -> "Selection":
        return Selection(self.files | other.files, self.tests | other.tests)

    def __bool__(self) -> bool:
        return bool(self.files or self.tests or self.shards > 1)


@dataclass(frozen=True)
class Suite:
    """One verify command, and what it gave on the base."""

    command: str
    run: CheckRun
    # Some tests are red, so runners are told to exit 0 despite them, and later steps get their turn.
    lenient: bool = False
    advice: tuple[str, ...] = ()  # what to change, where the sandbox is why tests are red

    @cached_property
    def script(self) -> str:
        return shell.with_files(self.command, ["."])

    def part(self, selection: Selection | None) -> list[Result]:
        """What a run of the selection is to be compared with."""
        if selection is None:
            return self.run.results
        return [result for result in self.run.results if selection.touches(result.test)]

    @property
    def notes(self) -> list[str]:
        """What makes this command's word weaker than it looks."""
        if _STATIC_CHECK.fullmatch(self.command):
            return []
        if not self.run.reports:
            shown = first_line(self.command)
            return [f"`{shown}` gives only an exit code, so a test that it stops running goes unseen"]
        if not self.run.failed:
            return []
        causes = "; ".join(by_cause(self.run.failed))
        return [
            f"{counted(len(self.run.failed), 'test')} already failed in `{self.command}`: {causes}",
            *self.advice,
        ]


@dataclass(frozen=True)
class Baseline:
    tree: str
    suites: tuple[Suite, ...]
    outdated: bool = False  # an earlier version named its tests in another way, so it must be taken again

    @property
    def seconds(self) -> float:
        """Of the slowest command, since they run side by side."""
        return max((suite.run.seconds for suite in self.suites), default=0.0)

    @property
    def tallies(self) -> list[Tally]:
        return [tally(suite.command, suite.run) for suite in self.suites]

    @property
    def notes(self) -> list[str]:
        return [note for suite in self.suites for note in suite.notes]

    @cached_property
    def results(self) -> list[Result]:
        return [result for suite in self.suites for result in suite.run.results]

    @cached_property
    def test_files(self) -> set[str]:
        """The files that only hold tests, and so not source files with doctests or inline tests."""
        found = set()
        for test in {result.test for result in self.results}:
            if not test.name or test.groups[:1] == (DOCTEST,):
                continue
            if test.file.endswith(".rs") and "tests" not in test.file.removesuffix(".rs").split("/"):
                continue
            found.add(test.file)
        return found - {""}

    @property
    def python(self) -> str:
        reports = (report for suite in self.suites for report in suite.run.reports)
        return next((report.python for report in reports if report.python), "")

    def suite(self, script: str) -> Suite | None:
        return next((suite for suite in self.suites if suite.script == script), None)


def is_many(some: int, total: int) -> bool:
    """More than three tests, and more than one in twenty."""
    return some > 3 and some * 20 > total


def by_cause(results: Iterable[Result]) -> list[str]:
    """A line for each way in which tests failed or were skipped, the commonest first."""
    groups: defaultdict[str, list[Result]] = defaultdict(list)
    for result in results:
        groups[re.sub(r"0x\w+|\d+", "", result.headline)].append(result)
    lines = []
    for group in sorted(groups.values(), key=len, reverse=True):
        names = in_a_row([result.id for result in group], 3)
        lines.append(f"{names} ({group[0].headline})" if group[0].headline else names)
    return capped(lines, 8)


def tally(command: str, run: CheckRun) -> Tally:
    return Tally(command, run.exit_code, run.seconds, run.counts)
