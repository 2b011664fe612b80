"""Whether what a verify command gives on the base is fit to compare later runs with."""

import json
import re
from collections.abc import Sequence

from agents.verifier.declared import Declared
from core.baseline import by_cause, is_many
from core.errors import UsageError
from core.listing import counted, in_a_row
from core.plan import TestChange
from core.results import LOAD, CheckRun, Result

_TAIL_LINES = 30


class BadBaseline(UsageError):
    def __init__(self, command: str, cause: str, output: str = "", advice: Sequence[str] = ()) -> None:
        tail = "\n".join(output.splitlines()[-_TAIL_LINES:])[-4000:]
        paragraphs = [f"`{command}` cannot guard this change: {cause}", tail, *advice]
        super().__init__("\n\n".join(filter(None, paragraphs)))


def unexpected(results: Sequence[Result], known_failures: Sequence[str]) -> list[Result]:
    """Those that `known_failures` does not name, by test, class, file or folder."""
    known = Declared([TestChange(tests, "it is red on purpose") for tests in known_failures])
    return [result for result in results if not known.reason(result.id)]


def unfit(run: CheckRun, known_failures: Sequence[str]) -> str | None:
    """Why a run says too little."""
    if run.fault:
        return f"{run.fault}. Fix the command, or choose another."
    unloaded = [result for result in unexpected(run.failed, known_failures) if result.cause == LOAD]
    if unloaded:
        files = in_a_row([result.id for result in unloaded], 5)
        return (
            f"collection fails for {files}, so the tests there never ran. "
            f"Fix that, or leave it out of the command.{_listed(unloaded)}"
        )
    missing = None if run.results else _missing(run)
    if missing:
        return missing
    if run.unfinished:
        return f"{run.unfinished}, which would hide later failures. {_to_finish(run)}"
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


def too_red(run: CheckRun, known_failures: Sequence[str]) -> str | None:
    """A test that is red or skipped before the change cannot show that the change broke something."""
    passed = sum(result.status == "passed" for result in run.results)
    if run.results and not passed:
        return (
            f"no test passes ({len(run.failed)} failed, {len(run.results) - len(run.failed)} skipped), "
            f"so any change would look right. Make them run and pass first.{_listed(run.results)}"
        )
    red = unexpected(run.failed, known_failures)
    if not is_many(len(red), passed + len(run.failed)):
        return None
    files = sorted({result.test.file or result.id for result in red})
    example = ", ".join(json.dumps(name, ensure_ascii=False) for name in files[:3])
    return (
        f"{len(red)} of {counted(passed + len(run.failed), 'test')} already fail, so they could not show a new fault."
        f"{_listed(red)}\n\nMake them pass. If they are red on purpose, name them in oxherd.toml or in the plan, "
        f"as in known_failures = [{example}]."
    )


def _listed(results: Sequence[Result]) -> str:
    return "".join(f"\n  {line}" for line in by_cause(results))


def _to_finish(run: CheckRun) -> str:
    if "stopped early" in run.unfinished and run.failed:
        return "Drop -x and its like, or fix the test."
    return "Fix what stops it, which its output shows."


def _missing(run: CheckRun) -> str | None:
    if not run.exit_code:
        return None
    install = "Install it, or activate the project's environment, and try again."
    path = re.search(r"ERROR: (?:file or directory )?not found: (.*)", run.output)
    if path:
        return f"pytest cannot find {path[1]}. Point the command at the tests."
    if re.search(r"^No tests? (files )?found|Error: No test files found", run.output, re.MULTILINE):
        return "no tests were collected. Point the command at the tests."
    module = re.search(r"No module named '?([\w.]+)|Cannot find module '([^']+)", run.output)
    if module:
        return f"the module {module[1] or module[2]} is missing. {install}"
    plugin = re.search(r"unrecognized arguments: (.*)|Missing required plugins: (.*)", run.output)
    if plugin:
        return f"a pytest plugin is missing ({plugin[1] or plugin[2]}). {install}"
    return f"a program that it needs was not found. {install}" if run.exit_code == 127 else None
