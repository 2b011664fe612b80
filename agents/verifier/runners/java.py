"""Maven, read from the XML of Surefire and Failsafe, and Gradle, through a listener in an init script."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from agents.languages.files import Files, nearest
from agents.verifier.runners.failures import failed, failed_with_stack
from agents.verifier.runners.junit import read_junit
from agents.verifier.runners.protocol import Probe, Remains, Sources, TestRunner, probe_files
from core import shell
from core.baseline import Selection
from core.results import LOAD, Report, Result, TestId

_EXTENSIONS = ("java", "kt", "groovy", "scala")
_SOURCE = rf"/\S.*?\.(?:{'|'.join(_EXTENSIONS)})"
_COMPILER_ERROR = re.compile(
    rf"^(?:\[ERROR\] (?:file://)?({_SOURCE}):\[?\d|e: (?:file://)?({_SOURCE}):|({_SOURCE}):\d+: error).*(?:\n  .*)*",
    re.MULTILINE,
)
_METHOD = re.compile(r"([^(\[{]+)(?:\(.*?\)|\{.*?\})?(\[.*)?", re.DOTALL)
_STYLE_CHECKS = "spotless.check spotless.apply checkstyle rat enforcer pmd cpd license formatter impsort fmt"
_PAST_STYLE = " ".join(f"-D{check}.skip=true" for check in _STYLE_CHECKS.split())
# Both mvn and mvnw read MAVEN_OPTS, and Maven takes the JVM's properties for its own.
_MAVEN_SET_UP = f"""
OXHERD_GO_ON=
[ ! -e "$OXHERD_PROBE/lenient" ] || OXHERD_GO_ON=-Dmaven.test.failure.ignore=true
[ ! -e "$OXHERD_PROBE/past-style" ] || OXHERD_GO_ON="$OXHERD_GO_ON {_PAST_STYLE}"
[ -z "$OXHERD_GO_ON" ] || export MAVEN_OPTS="${{MAVEN_OPTS-}} $OXHERD_GO_ON"
[ ! -e "$OXHERD_PROBE/maven-options" ] || export MAVEN_OPTS="${{MAVEN_OPTS-}} $(cat "$OXHERD_PROBE/maven-options")"
"""


def _going_on_past_red(script: str) -> str:
    """A command that sets MAVEN_OPTS itself would lose the option, so it is given as an argument too."""
    if "MAVEN_OPTS=" not in script:
        return script
    for program in ("mvn", "mvnw"):
        script = shell.with_options(script, program=program, options="$OXHERD_GO_ON")
    return script


class Maven(TestRunner):
    name = "maven"
    stops_at_red = True

    def is_started_by(self, command: shell.Command) -> bool:
        return command.program in ("mvn", "mvnw")

    def instrument(self) -> Probe:
        return Probe(set_up=_MAVEN_SET_UP, rewrite=_going_on_past_red)

    def parse(self, remains: Remains) -> list[Report]:
        results: list[Result] = []
        unfinished = ""
        for path, content in remains.found.items():
            if re.search(r"/(surefire|failsafe)-reports/TEST-[^/]*$", path):
                report = read_junit(content, partial(_junit_place, remains.sources.files, path))
                results += report.results
                unfinished = unfinished or report.unfinished
        if "COMPILATION ERROR" in remains.printed:
            results += _build_errors(remains)
        if "The forked VM terminated without properly saying goodbye" in remains.printed:
            unfinished = "a test ended the JVM before the others had run"
        return [Report(self.name, tuple(results), unfinished)] if results or unfinished else []

    def select(self, selection: Selection, known: Sequence[Result], sources: Sources) -> Mapping[str, bytes]:
        classes = _chosen_classes(selection, known)
        patterns = [f"{name}#{'+'.join(methods)}" if methods else name for name, methods in classes.items()]
        tests = ",".join(patterns) or "NoTestIsChosen"
        options = f"-Dtest={tests} -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false"
        return {"maven-options": options.encode()}


class Gradle(TestRunner):
    name = "gradle"
    stops_at_red = True

    def is_started_by(self, command: shell.Command) -> bool:
        return command.program in ("gradle", "gradlew")

    def instrument(self) -> Probe:
        options = '--init-script "$OXHERD_PROBE/init.gradle"'
        rewrite = partial(shell.with_options, program="gradlew", options=options)
        return Probe(probe_files("gradle.sh", "init.gradle"), "oxherd_stand_in gradle gradle.sh", rewrite)

    def parse(self, remains: Remains) -> list[Report]:
        reports = [self._report(text, remains) for text in remains.reports_of(self.name)]
        errors = _build_errors(remains) if "gradle.started" in remains.outputs else []
        return [*reports, Report(self.name, tuple(errors))] if errors else reports

    def select(self, selection: Selection, known: Sequence[Result], sources: Sources) -> Mapping[str, bytes]:
        patterns = ["NoTestIsChosen"]
        for name, methods in _chosen_classes(selection, known).items():
            patterns += [f"{name}.{method}" for method in methods] or [name, f"{name}$*"]
        return {"gradle-selection": "\n".join(patterns).encode()}

    def _report(self, text: str, remains: Remains) -> Report:
        try:
            events = [json.loads(line) for line in text.splitlines()]
        except ValueError:
            return Report(self.name, (), "its test report is cut short")
        results = tuple(_gradle_results(events, remains))
        ended = (
            bool(events)
            and events[-1]["event"] == "ended"
            and "finished with non-zero" not in remains.printed
        )
        return Report(self.name, results, "" if ended else "a test ended the JVM before the others had run")


def _gradle_results(events: list[dict[str, str]], remains: Remains) -> Iterator[Result]:
    for event in events:
        if event["event"] != "test":
            continue
        near = remains.from_root(event["folder"]) + "/build"
        test = _place(remains.sources.files, near.lstrip("/"), event["className"] or "", event["name"])
        if event["status"] == "FAILURE":
            yield failed_with_stack(test, re.split(r"[:\s]", event["text"])[0], event["text"])
        else:
            yield Result(test, "passed" if event["status"] == "SUCCESS" else "skipped")


def _junit_place(files: Files, near: str, file: str, class_name: str, name: str) -> TestId:
    return _place(files, near, class_name, name)


def _place(files: Files, near: str, class_name: str, name: str) -> TestId:
    """`near` tells apart modules that have a class of the same name."""
    package, _, classes = class_name.rpartition(".")
    groups = tuple(classes.split("$"))
    named = [path for extension in _EXTENSIONS for path in files.named(f"{groups[0]}.{extension}")]
    folder = f"/{package.replace('.', '/')}/{groups[0]}."
    candidates = [path for path in named if folder in f"/{path}"] or named
    method = _METHOD.fullmatch(name)
    name, case = (method[1], method[2] or "") if method else (name, "")
    if not candidates:
        return TestId("", (class_name,), name or "class", case)
    return TestId(nearest(candidates, near), groups, name or "class", case)


def _build_errors(remains: Remains) -> list[Result]:
    errors: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for error in _COMPILER_ERROR.finditer(remains.printed):
        path = remains.from_root(error[1] or error[2] or error[3])
        errors[path].setdefault(remains.from_root(error[0]).removeprefix("[ERROR] "))
    return [failed(TestId(path), LOAD, "\n".join(texts)) for path, texts in errors.items()]


def _chosen_classes(selection: Selection, known: Sequence[Result]) -> dict[str, list[str]]:
    """Each class's simple name, with its chosen methods or with none for all of them."""
    test_files = {result.test.file for result in known}
    whole = set()
    for path in selection.files:
        name, _, extension = path.rpartition("/")[2].rpartition(".")
        if extension in _EXTENSIONS and (path in test_files or re.search(r"^Test|Tests?$", name)):
            whole.add(name)
    methods: defaultdict[str, list[str]] = defaultdict(list)
    for test in sorted(selection.tests):
        name = "".join(test.groups[:1]).rpartition(".")[2].partition("$")[0]
        if len(test.groups) == 1 and re.fullmatch(r"\w+", test.name) and test.name != "class":
            methods[name].append(test.name)
        else:
            whole.add(name)
    classes = methods | {name: [] for name in sorted(whole)}
    return {name: chosen for name, chosen in classes.items() if re.fullmatch(r"\w+", name)}
