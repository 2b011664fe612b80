"""What the verify commands gave before anything was changed."""

import json
import re
from collections import Counter
from functools import cached_property

from pydantic import BaseModel, ConfigDict

from agents.verifier.results import COLLECTION, Report, Result, count
from agents.verifier.runs import Run
from agents.verifier.text import listed
from core import shell
from core.errors import UsageError
from core.listing import counted
from core.verdict import Tally

_TAIL_LINES = 30


class BadBaseline(UsageError):
    def __init__(self, command: str, cause: str, output: str) -> None:
        tail = "\n".join(output.splitlines()[-_TAIL_LINES:])[-4000:]
        super().__init__(f"`{command}` cannot guard this change: {cause}" + (f"\n\n{tail}" if tail else ""))
        self.output = output


class BaselineCommand(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    command: str
    exit_code: int
    seconds: float
    reports: tuple[Report, ...] = ()
    lenient: bool = False  # red tests inside a script or Makefile: see `Job.lenient`
    gathered: bool = False  # its reports are files in the workspace
    python: str = ""

    @cached_property
    def script(self) -> str:
        return shell.with_files(self.command, ["."])

    @cached_property
    def run(self) -> Run:
        return Run(self.exit_code, self.seconds, "As in the baseline.", self.reports)


class Baseline(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    tree: str
    commands: list[BaselineCommand]

    @property
    def tallies(self) -> list[Tally]:
        return [tally(known.command, known.run) for known in self.commands]

    @property
    def notes(self) -> list[str]:
        notes = []
        for known in self.commands:
            if red := [result.id for result in known.run.failed]:
                names = listed(red, 20, ", ")
                notes.append(f"{counted(len(red), 'test')} already failed in `{known.command}`: {names}")
            if not known.reports:
                notes.append(
                    f"`{known.command}` gives only an exit code, so a test that it stops running goes unseen"
                )
        return notes

    @cached_property
    def results(self) -> list[Result]:
        return [result for known in self.commands for result in known.run.results]

    @cached_property
    def ids(self) -> set[str]:
        return {result.id for result in self.results}

    @cached_property
    def test_files(self) -> set[str]:
        """Without the modules whose only tests are doctests, which are named after the module."""
        places = (test.partition("::") for test in self.ids)
        return {path for path, _, name in places if "::" in name or name.startswith("test")}

    @cached_property
    def red(self) -> Counter[str]:
        """How many times each test may fail in one command."""
        red: Counter[str] = Counter()
        for known in self.commands:
            red |= Counter(result.id for result in known.run.failed)
        return red

    @property
    def python(self) -> str:
        return next((known.python for known in self.commands if known.python), "")

    def passed(self, test: str) -> bool:
        """A failing subtest stands for the test around it."""
        return test not in self.red and not self.ids.isdisjoint((test, test.partition("[")[0]))

    def known(self, script: str) -> BaselineCommand | None:
        return next((known for known in self.commands if known.script == script), None)


def tally(command: str, run: Run) -> Tally:
    return Tally(command, run.exit_code, run.seconds, count(run.results) if run.reports else None)


def unfit(run: Run) -> str | None:
    """Why a run says too little to compare later runs with."""
    if run.fault:
        return f"{run.fault}. Fix the command, or choose one that ends sooner."
    if broken := [result.id for result in run.failed if result.cause == COLLECTION]:
        return f"collection fails for {listed(broken, 5, ', ')}. Fix that, or leave it out of the command."
    if not run.results and (missing := _missing(run)):
        return f"{missing}. Install it, or activate the project's environment, and try again."
    if run.unfinished:
        return f"{run.unfinished}, which would hide later failures. Drop -x and its like, or fix the test."
    if run.reports and not run.results:
        return "no tests were collected. Point the command at the tests."
    if run.exit_code and not run.reports:
        return (
            f"it already fails (exit {run.exit_code}) and gives no test report, so new failures could not be "
            "told from old ones. Make it pass, or have it write JUnit XML to $OXHERD_JUNIT."
        )
    if run.exit_code and not run.failed:
        return f"it already exits {run.exit_code}, and no failing test explains that. Make it pass first."
    return None


def hidden_by_red_tests(script: str, run: Run, package: bytes | None) -> str | None:
    """What a command that exits non-zero because of red tests would never get to."""
    script = _package_script(script, package) or script
    if later := shell.step_after_runner(script):
        return f"`{later}` never runs"
    if run.probed:
        return None
    if shell.stops_at_first_failure(script):
        return "it stops early"
    if re.search(r"(^|[\s;&])make\s", script + " "):
        return "whatever make would do next never runs"
    return None


def _package_script(script: str, package: bytes | None) -> str | None:
    found = re.fullmatch(r"(?:npm|yarn|pnpm)(?: run)?(?: -\S+)* ([\w:.-]+)( .*)?", script.strip())
    if not found:
        return None
    try:
        scripts = json.loads(package or b"")["scripts"]
        return " && ".join(
            filter(None, (scripts[found[1]] + (found[2] or ""), scripts.get(f"post{found[1]}")))
        )
    except (ValueError, KeyError, TypeError):
        return None


def _missing(run: Run) -> str | None:
    if not run.exit_code:
        return None
    if found := re.search(r"No module named '?([\w.]+)|Cannot find module '([^']+)", run.output):
        return f"the module {found[1] or found[2]} is missing"
    if found := re.search(r"unrecognized arguments: (.*)|Missing required plugins: (.*)", run.output):
        return f"a pytest plugin is missing ({found[1] or found[2]})"
    return "a program that it needs was not found" if run.exit_code == 127 else None
