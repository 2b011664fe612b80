"""Runs one check in a clean sandbox and reads the reports that it leaves."""

import asyncio
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache

from agents.verifier.runners.junit import is_junit, read_junit
from agents.verifier.runners.protocol import Probe, Remains, Sources, probe_files
from agents.verifier.runners.registry import RUNNERS
from agents.verifier.runners.tap import parse_tap
from agents.verifier.text import head_and_tail, without_colours
from core.baseline import Selection
from core.results import LOAD, CheckRun, Report, Result, TestId
from core.trees import Trees
from sandbox.api import Command, Outcome, Sandbox

OUTPUT_LIMIT = 60_000
_STREAM_LIMIT = 16_000_000  # TAP on standard output has to be read whole
_LONGEST_MESSAGE, _LONGEST_TRACE, _LONGEST_REASON = 1500, 4000, 400
_SEARCH = re.compile(r"\b([ef]?grep|rg)\s")

Redact = Callable[[str], str]
Tracing = tuple[tuple[str, bytes], ...]  # files named `coverage/...`, one of them `coverage/prelude.sh`


@dataclass(frozen=True)
class Job:
    tree: str
    script: str
    lenient: bool = False  # runners run every test, then exit 0 even if some failed
    gather: bool = False  # look for JUnit XML among the project's files afterwards
    selection: Selection | None = None
    past_deprecations: bool = False  # such warnings stay warnings, even where the project makes them errors
    past_style: bool = False  # a build leaves out its checks of layout and licences, and goes on to the tests
    tracing: Tracing = ()
    occasion: str = ""  # sets a repeat apart from the run that it repeats, which is cached


async def run_clean(sandbox: Sandbox, tree: str, command: Command) -> Outcome:
    session = sandbox.session(sees_denied=True)
    try:
        return await session.run(tree, command)
    finally:
        await session.close()


async def execute(
    sandbox: Sandbox,
    job: Job,
    timeout: float,
    trees: Trees,
    redact: Redact,
    choosing: Mapping[str, bytes],
    count: Callable[[int], None],
) -> CheckRun:
    """`choosing` holds the files through which the runners make the job's selection. `count` hears of finished tests."""
    probe = {**_probe_files(), **choosing}
    if job.lenient:
        probe["lenient"] = b""
    if job.past_deprecations:
        probe["past-deprecations"] = b""
    if job.past_style:
        probe["past-style"] = b""
    inputs = {f"probe/{name}": content for name, content in probe.items()} | dict(job.tracing)
    command = Command(_wrapped(job), timeout, inputs=inputs, keep_bytes=_STREAM_LIMIT, progress=count)
    outcome = await run_clean(sandbox, job.tree, command)
    return await asyncio.to_thread(_read, outcome, Sources(trees, job.tree), redact)


@cache
def _probes() -> list[Probe]:
    return [runner.instrument() for runner in RUNNERS]


@cache
def _probe_files() -> dict[str, bytes]:
    files = probe_files("prelude.sh", "launch.sh") | {"bin/oxherd-probe": b""}
    for probe in _probes():
        files |= probe.files
    files["runners.sh"] = "\n".join(dict.fromkeys(probe.set_up for probe in _probes())).encode()
    return files


def _wrapped(job: Job) -> str:
    script = job.script
    for rewrite in dict.fromkeys(probe.rewrite for probe in _probes()):
        script = rewrite(script)
    watch = "oxherd_watch_searches; " if _SEARCH.search(job.script) else ""
    check = f"({watch}eval {shlex.quote(script)})"
    if job.gather:
        check = f'oxherd_start_clock; {check}; oxherd_code=$?; oxherd_gather_junit; exit "$oxherd_code"'
    tracing = '. "$OXHERD_EXCHANGE/coverage/prelude.sh"; ' if job.tracing else ""
    return f'{tracing}. "$OXHERD_EXCHANGE/probe/prelude.sh"; {check}'


def _read(outcome: Outcome, sources: Sources, redact: Redact) -> CheckRun:
    files = dict(sorted(outcome.outputs.items()))
    traces = tuple((name, files.pop(name)) for name in list(files) if name.startswith("ran-"))
    copies = (content.partition(b"\n") for name, content in files.items() if name.startswith("found-"))
    found = dict(sorted((path.decode(errors="replace"), content) for path, _, content in copies))
    streams = [without_colours(text).rstrip() for text in (outcome.stdout, outcome.stderr)]
    root = files.get("root", b"").decode(errors="replace").removesuffix("\n")
    remains = Remains(files, found, "\n".join(streams), root, sources)
    reports = _reports(remains, streams[0])
    # Secrets are taken out before the last cut, which could otherwise leave half of one.
    shown = "\n".join(head_and_tail(text, 4 * OUTPUT_LIMIT) for text in streams if text)
    return CheckRun(
        outcome.exit_code,
        outcome.seconds,
        head_and_tail(redact(shown), OUTPUT_LIMIT),
        tuple(_shortened(_without_secrets(report, redact)) for report in reports),
        redact(_fault(outcome)),
        limited=outcome.limit is not None,
        gathered=bool(found),
        node=outcome.node,
        traces=traces,
    )


def _fault(outcome: Outcome) -> str:
    if outcome.limit:
        return outcome.why_stopped
    errors = outcome.outputs.get("search-errors")
    if not errors:
        return ""
    first = errors.decode(errors="replace").partition("\n")[0][:300]
    return f"{first}, so it searched a missing file or with a bad pattern, and proves nothing"


def _reports(remains: Remains, stdout: str) -> list[Report]:
    own = [report for runner in RUNNERS for report in runner.parse(remains)]
    others: list[Report | None] = []
    for name, content in remains.outputs.items():
        if name == "pytest.xml" and any(report.runner == "pytest" for report in own):
            continue
        if name.endswith(".xml") and is_junit(content):
            others.append(read_junit(content))
        elif name.endswith(".tap"):
            others.append(parse_tap(content.decode(errors="replace")))
    if not own:
        # Beside a runner's own report, such a file is a copy of it or something that a test wrote.
        others += map(read_junit, remains.found.values())
    if not own and not any(others):
        others.append(parse_tap(stdout))
    return own + [report for report in others if report and not _repeats(report, own)]


def _repeats(report: Report, own: list[Report]) -> bool:
    """A runner that was recorded may have been told to write JUnit XML as well."""
    if not own:
        return False
    known = {_last_word(result.test) for each in own for result in each.results}
    tests = [result.test for result in report.results if result.cause != LOAD and result.status != "skipped"]
    return 2 * sum(_last_word(test) in known for test in tests) >= len(tests)


def _last_word(test: TestId) -> str:
    return "".join(re.findall(r"\w+", test.name + test.case)[-1:])


def _without_secrets(report: Report, redact: Redact) -> Report:
    everything = "\n".join(f"{result.id}\n{result.message}\n{result.trace}" for result in report.results)
    if redact(everything) == everything:
        return report
    return replace(report, results=tuple(_redacted(result, redact) for result in report.results))


def _shortened(report: Report) -> Report:
    def short(result: Result) -> Result:
        if not result.message and not result.trace:
            return result
        longest = _LONGEST_MESSAGE if result.status == "failed" else _LONGEST_REASON
        return replace(
            result,
            message=head_and_tail(result.message, longest),
            trace=head_and_tail(result.trace, _LONGEST_TRACE),
        )

    return replace(report, results=tuple(map(short, report.results)))


def _redacted(result: Result, redact: Redact) -> Result:
    was = result.test
    test = TestId(was.file, tuple(map(redact, was.groups)), redact(was.name), redact(was.case))
    return replace(result, test=test, message=redact(result.message), trace=redact(result.trace))
