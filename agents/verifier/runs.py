"""Runs one check in a clean sandbox and reads the reports that it leaves."""

import asyncio
import json
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from agents.verifier.results import COLLECTION, Report, Result, cause_of
from agents.verifier.tap import parse_tap
from agents.verifier.text import head_and_tail
from core import shell
from sandbox.api import Command, Outcome, Sandbox

OUTPUT_LIMIT = 60_000
_STREAM_LIMIT = 16_000_000  # TAP on standard output has to be read whole


@dataclass(frozen=True)
class Job:
    tree: str
    script: str
    lenient: bool = False  # pytest and unittest run every test, then exit 0 even if some failed
    gather: bool = False  # look for JUnit XML in the workspace afterwards
    retry: bool = False


@dataclass(frozen=True)
class Run:
    exit_code: int
    seconds: float
    output: str
    reports: tuple[Report, ...] = ()
    fault: str = ""  # why the exit code cannot be believed
    limited: bool = False
    gathered: bool = False
    python: str = ""  # the interpreter that ran the tests
    node: str = ""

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
    def probed(self) -> bool:
        return bool(self.reports) and all(report.probed for report in self.reports)


async def run_clean(sandbox: Sandbox, tree: str, command: Command) -> Outcome:
    session = sandbox.session(sees_denied=True)
    try:
        return await session.run(tree, command)
    finally:
        await session.close()


async def execute(sandbox: Sandbox, job: Job, timeout: float, redact: Callable[[str], str]) -> Run:
    command = Command(
        _wrapped(job),
        timeout,
        env={"OXHERD_LENIENT": "1"} if job.lenient else {},
        inputs=_probe_files(),
        keep_bytes=_STREAM_LIMIT,
    )
    outcome = await run_clean(sandbox, job.tree, command)
    return await asyncio.to_thread(_read, outcome, timeout, redact)


def _wrapped(job: Job) -> str:
    watch = "oxherd_watch_searches; " if shell.is_search(job.script) else ""
    check = f"({watch}eval {shlex.quote(shell.keeping_probe(job.script))})"
    if job.gather:
        check = f'oxherd_start_clock; {check}; oxherd_code=$?; oxherd_gather_junit; exit "$oxherd_code"'
    return f'. "$OXHERD_EXCHANGE/probe/prelude.sh"; {check}'


@cache
def _probe_files() -> dict[str, bytes]:
    folder = Path(__file__).with_name("probe")
    names = {"sitecustomize.py": "recorder.py", "prelude.sh": "prelude.sh", "launch.sh": "launch.sh"}
    files = {f"probe/{name}": (folder / source).read_bytes() for name, source in names.items()}
    return files | {"probe/bin/oxherd-probe": b""}


def _read(outcome: Outcome, timeout: float, redact: Callable[[str], str]) -> Run:
    files = dict(sorted(outcome.outputs.items()))
    recorded = [_recorded(content) for name, content in files.items() if name.startswith("report-")]
    # A pytest that was recorded may have been told to write JUnit XML as well.
    others = {name: data for name, data in files.items() if not (recorded and b'name="pytest"' in data[:500])}
    written = [_written(name, content) for name, content in others.items()]
    reports = [report for report, _ in recorded] + [report for report in written if report]
    if not reports and (printed := parse_tap(outcome.stdout)):
        reports = [printed]
    fault = ""
    if outcome.limit:
        fault = (
            f"it ran past {timeout:.0f} s" if outcome.limit == "time" else f"it hit the {outcome.limit} limit"
        )
    elif errors := files.get("search-errors"):
        first = errors.decode(errors="replace").partition("\n")[0][:300]
        fault = f"{first}, so it searched a missing file or with a bad pattern, and proves nothing"
    # Secrets are taken out before the last cut, which could otherwise leave half of one.
    streams = [head_and_tail(text, 4 * OUTPUT_LIMIT).rstrip() for text in (outcome.stdout, outcome.stderr)]
    return Run(
        outcome.exit_code,
        outcome.seconds,
        head_and_tail(redact("\n".join(filter(None, streams))), OUTPUT_LIMIT),
        tuple(_without_secrets(report, redact) for report in reports),
        redact(fault),
        limited=outcome.limit is not None,
        gathered=any(name.startswith("found-") for name in files),
        python=recorded[0][1] if recorded else "",
        node=outcome.node,
    )


def _without_secrets(report: Report, redact: Callable[[str], str]) -> Report:
    names = "\n".join(result.id for result in report.results)
    if redact(names) == names:
        return report
    return replace(report, results=tuple(result._replace(id=redact(result.id)) for result in report.results))


def _recorded(content: bytes) -> tuple[Report, str]:
    try:
        report = json.loads(content)
        results = tuple(
            Result(_printable(test), sys.intern(status), _cause(status, exception, message))  # type: ignore[arg-type]
            for test, status, exception, message in report["results"]
        )
        return Report(report["source"], results, report["unfinished"]), report["python"]
    except (ValueError, KeyError, TypeError):
        return Report("pytest", (), "its test report is cut short"), ""


def _printable(test: str) -> str:
    """Interned, because every cached run holds the same names."""
    return sys.intern(test.encode(errors="backslashreplace").decode())


def _cause(status: str, exception: str, message: str) -> str:
    if status != "failed":
        return ""
    return COLLECTION if exception == COLLECTION else cause_of(exception, message)


def _written(name: str, content: bytes) -> Report | None:
    if name.endswith(".xml"):
        from agents.verifier.junit import parse_junit

        return parse_junit(content)
    return parse_tap(content.decode(errors="replace")) if name.endswith(".tap") else None
