"""`go test`, read from its `-json` events. A subtest is a case of the function that runs it."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from agents.languages.files import Files, joined
from agents.verifier.runners.failures import failed
from agents.verifier.runners.protocol import Probe, Remains, Sources, TestRunner, probe_files
from core.baseline import Selection
from core.results import DOCTEST, LOAD, Report, Result, TestId
from core.shell import Command

_TEST_FUNCTION = re.compile(r"^func\s+((?:Test|Example|Fuzz)\w*)\s*\(", re.MULTILINE)
_FRAMING = re.compile(r"\s*(=== [A-Z]+ |--- [A-Z]+: )|(ok|FAIL|PASS)\s|exit status |coverage: |oxherd: ")
_CRASH = re.compile(r"^(panic|fatal error): ", re.MULTILINE)
# Testify starts with a line that has only a place, which may be its own file, and then labels its fields.
_TESTIFY = re.compile(
    r"^\s*\S+\.go:\d+:\s+Error Trace:\s*(?P<place>\S+)(?s:.*?)\n\s*Error:\s*(?P<error>.*(?:\n *\t +\t.*)*)",
    re.MULTILINE,
)
_RESUMED = "oxherd: every test had its turn\n"  # from probe/go_package.sh


@dataclass
class _Events:
    """What was said about one test, or about a package itself."""

    ending: str = ""  # pass, fail or skip; empty if it never ended
    lines: list[str] = field(default_factory=list)
    is_running: bool = False
    parent: str = ""  # the test that ran it

    @property
    def text(self) -> str:
        return "".join(line for line in self.lines if not _FRAMING.match(line))


class GoTest(TestRunner):
    name = "go"
    can_shard = True

    def is_started_by(self, command: Command) -> bool:
        return command.program == "gotestsum" or (command.program == "go" and "test" in command.arguments[:3])

    def instrument(self) -> Probe:
        return Probe(probe_files("go.sh", "go_package.sh"), "oxherd_stand_in go go.sh")

    def parse(self, remains: Remains) -> list[Report]:
        return [_report(text, remains) for text in remains.reports_of(self.name)]

    def select(self, selection: Selection, known: Sequence[Result], sources: Sources) -> Mapping[str, bytes]:
        files = sources.files
        names: defaultdict[str, set[str]] = defaultdict(set)
        if selection.shards > 1:
            everything = sorted(
                {(posixpath.dirname(path), name) for path in files.paths for name in _tests_in(files, path)}
            )
            for folder, name in everything[selection.shard :: selection.shards]:
                names[folder].add(name)
        for test in selection.tests:
            names[_folder_of(test.file)].add(test.name)
        for path in selection.files:
            chosen = [path] if path.endswith(".go") else files.inside(joined(path))
            names[_folder_of(path)].update(name for each in chosen for name in _tests_in(files, each))
        lines = [f"^({'|'.join(sorted(tests))})$\t{folder}\n" for folder, tests in names.items() if tests]
        return {"go-selection": "".join(lines).encode()}


def _folder_of(path: str) -> str:
    return posixpath.dirname(path) if path.endswith(".go") else joined(path)


def _tests_in(files: Files, path: str) -> list[str]:
    return _TEST_FUNCTION.findall(files.text(path)) if path.endswith("_test.go") else []


def _report(text: str, remains: Remains) -> Report:
    packages, builds = _read_events(text)
    results: list[Result] = []
    unfinished = ""
    for package, tests in packages.items():
        folder = _package_folder(remains.sources.files, package)
        own = tests.pop("", _Events())
        found = _results(folder, tests, remains)
        if own.ending == "fail" and not any(result.status == "failed" for result in found):
            found.append(_broken_package(folder, own, builds.get(package), remains))
        results += found
        every_line = [line for events in (own, *tests.values()) for line in events.lines]
        if not own.ending or (own.ending == "fail" and tests and not {"FAIL\n", _RESUMED} & set(every_line)):
            unfinished = f"a crash ended the tests of {package}"
    return Report("go", tuple(results), unfinished)


def _read_events(text: str) -> tuple[dict[str, dict[str, _Events]], dict[str, str]]:
    """Each package's tests, and the compiler's words for each package that could not be built."""
    packages: defaultdict[str, defaultdict[str, _Events]] = defaultdict(lambda: defaultdict(_Events))
    compiled: defaultdict[str, str] = defaultdict(str)
    builds = {}
    for line in text.split("\n"):
        try:
            event = json.loads(line)
        except ValueError:
            # Before Go 1.24 this line is no event, and the compiler's words go to standard error.
            unbuilt = re.fullmatch(r"FAIL\s+(\S+) \[(build|setup) failed\]", line)
            if unbuilt:
                packages[unbuilt[1]][""].ending, builds[unbuilt[1]] = "fail", ""
            continue
        action = event.get("Action") if isinstance(event, dict) else None
        if action == "build-output":
            compiled[event["ImportPath"]] += event["Output"]
        if not action or "Package" not in event:
            continue
        _follow(packages[event["Package"]], event.get("Test", ""), action, event.get("Output", ""))
        if "FailedBuild" in event or "[build failed]" in event.get("Output", ""):
            builds[event["Package"]] = compiled[event.get("FailedBuild", "")]
    return {package: dict(tests) for package, tests in packages.items()}, builds


def _follow(tests: defaultdict[str, _Events], name: str, action: str, output: str) -> None:
    events = tests[name]
    if action == "output":
        events.lines.append(output)
    elif action == "run":
        events.parent = _running_parent(tests, name)
        events.is_running = True
    elif action in ("pause", "cont"):
        events.is_running = action == "cont"
    elif action in ("pass", "fail", "skip"):
        events.is_running = False
        if events.ending != "fail":  # with -count, each runs again
            events.ending = action


def _running_parent(tests: Mapping[str, _Events], name: str) -> str:
    """A subtest's own name may hold a slash, so `TestRoute/a/b` may be the sibling of `TestRoute/a`."""
    while "/" in name:
        name = name.rpartition("/")[0]
        if "/" not in name or (name in tests and tests[name].is_running):
            return name
    return ""


def _results(folder: str, tests: dict[str, _Events], remains: Remains) -> list[Result]:
    files = remains.sources.files
    places = {name: path for path in files.inside(joined(folder)) for name in _tests_in(files, path)}
    parents = {events.parent for events in tests.values()}
    red_parents = {events.parent for events in tests.values() if events.ending in ("fail", "")}
    results = []
    for name, events in tests.items():
        function, _, subtest = name.partition("/")
        groups = (DOCTEST,) if function.startswith("Example") else ()
        test = TestId(places.get(function, folder), groups, function, f"[{subtest}]" if subtest else "")
        text = remains.from_root(events.text)
        if events.ending in ("pass", "skip"):
            if name not in parents or events.ending == "skip":
                results.append(Result(test, "passed" if events.ending == "pass" else "skipped"))
        elif name not in red_parents:
            # A subtest's panic is printed under the function that runs it.
            above = remains.from_root(tests.get(function, events).text)
            results.append(_failure(test, above if _CRASH.search(above) else text, events.ending))
        elif text.strip() and not _CRASH.search(text):
            results.append(_failure(test, text, events.ending))
    return results


def _failure(test: TestId, text: str, ending: str) -> Result:
    text = _TESTIFY.sub(_error_first, text)
    crash = _CRASH.search(text)
    if not crash:
        return failed(test, "" if ending else "Exit", text if ending else f"It ended the process.\n{text}")
    message, _, stack = text[crash.start() :].partition("\ngoroutine ")
    frames = re.findall(r"^\t([^/\s]\S*\.go:\d+)", stack, re.MULTILINE)
    return failed(test, "panic", message, "\n".join([text[: crash.start()], *frames[:6]]))


def _error_first(failure: re.Match[str]) -> str:
    """Its first paragraph goes on one line, so that a headline has the two values."""
    lines = [line.strip() for line in failure["error"].split("\n")]
    end = lines.index("") if "" in lines else len(lines)
    return "\n".join([" ".join([f"{failure['place']}:", *lines[:end]]), *lines[end + 1 :]])


def _broken_package(folder: str, own: _Events, build: str | None, remains: Remains) -> Result:
    if build is None:
        return _failure(TestId(folder), remains.from_root(own.text), "")
    complaints = re.findall(r"^\S+\.go:\d+.*(?:\n\t.*)*", build or remains.printed, re.MULTILINE)
    return failed(TestId(folder), LOAD, "\n".join(complaints) or build)


def _package_folder(files: Files, package: str) -> str:
    """`.` for the root, and the package's own name if no go.mod accounts for it."""
    for module, folder in files.derived(_modules):
        if f"{package}/".startswith(f"{module}/"):
            return joined(folder, package[len(module) :].lstrip("/")) or "."
    return package


def _modules(files: Files) -> list[tuple[str, str]]:
    """Each module's name and folder, the longest name first."""
    modules = []
    for path in sorted(files.named("go.mod"), key=len):
        named = re.search(r'^\s*module\s+"?([^\s"]+)', files.text(path), re.MULTILINE)
        if named:
            modules.append((named[1], posixpath.dirname(path)))
    return sorted(modules, key=lambda module: -len(module[0]))
