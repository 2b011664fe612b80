"""`cargo test`, with its doctests, and `cargo nextest run`.

Stable cargo prints test results only as text, so each binary's own count is checked against what was read.
"""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agents.languages.files import Files, joined
from agents.verifier.runners.failures import failed
from agents.verifier.runners.protocol import Probe, Remains, Sources, TestRunner, probe_files
from agents.verifier.text import without_colours
from core.baseline import Selection
from core.results import DOCTEST, LOAD, REFERENCE, Report, Result, TestId
from core.shell import Command

_HEADING = re.compile(r"^ +(?:Running (?:.*\((.+)\)|(\S+))|Doc-tests \S+)$", re.MULTILINE)
_STARTED = re.compile(r"^running (\d+) tests?$", re.MULTILINE)
_SUMMARY = re.compile(r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored", re.MULTILINE)
_LINE = re.compile(
    r"(?<![\w/-])test (\S+|\S.*?\(line \d+\))(?: - (?:should panic|compile(?: fail)?))? +\.\.\. (ignored|FAILED)?"
)
_PRINTED = re.compile(
    r"^---- ([^\n]+) stdout ----\n(.*?)(?=^---- [^\n]+ stdout ----$|^failures:$)", re.MULTILINE | re.DOTALL
)
_NEXTEST_VERDICT = re.compile(r"^ *[A-Z][A-Z\d /]+ \[ *[\d.>]+s\] .* (\S+)$", re.MULTILINE)
_EXAMPLE = re.compile(r"(.+?) - (.*?) ?\(line (\d+)\)")
_PANIC = re.compile(
    r"^thread '.*?'(?: \(\d+\))? panicked at (.*?):?\n(.*?)(?=^note: |^stack backtrace:|\Z)", re.M | re.S
)
_COMPILER_ERROR = re.compile(r"^error(?:\[\w+\])?: .*\n +--> (.+?):\d+:\d+\n(?:.+\n)*", re.MULTILINE)
_NOT_AN_ASSERTION = re.compile(
    r"called `\w+::unwrap|index out of bounds|attempt to |not (yet )?implemented|internal error"
)


class RustRunner(TestRunner):
    def instrument(self) -> Probe:
        return Probe(probe_files("cargo.sh"), "oxherd_stand_in cargo cargo.sh")

    def select(self, selection: Selection, known: Sequence[Result], sources: Sources) -> Mapping[str, bytes]:
        """Cargo skips every test whose name holds a given text, so none may be part of a chosen name."""
        chosen = [result.test for result in known if result.test in selection] + list(selection.tests)
        kept = "\n".join(f"{test.file} {_module_of(test.file)}::{_name_of(test)}" for test in chosen)
        words = {word for path in selection.files for word in re.findall(r"\w+", sources.files.text(path))}
        others = {
            r.test for r in known if r.test.name and r.test not in selection and r.test.name not in words
        }
        names = {test.file if test.groups == (DOCTEST,) else _name_of(test) for test in others}
        skipped = sorted(name for name in names if name not in kept and " " not in name)
        return {"cargo-skip": "".join(f"--skip {name}\n" for name in skipped).encode()}


class CargoTest(RustRunner):
    name = "cargo"

    def is_started_by(self, command: Command) -> bool:
        return command.program == "cargo" and "test" in command.arguments[:3]

    def parse(self, remains: Remains) -> list[Report]:
        return [_cargo_report(without_colours(text), remains) for text in remains.reports_of(self.name)]


class Nextest(RustRunner):
    name = "nextest"

    def is_started_by(self, command: Command) -> bool:
        return command.program == "cargo" and "nextest" in command.arguments[:3]

    def parse(self, remains: Remains) -> list[Report]:
        return [_nextest_report(text, remains) for text in remains.reports_of(self.name)]


@dataclass(frozen=True)
class _Workspace:
    """What `cargo metadata` said, on a report's first line."""

    folder: str
    roots: dict[str, list[str]]  # the first source file of each target, by `package::target`

    @classmethod
    def of(cls, report: str, remains: Remains) -> "_Workspace":
        metadata = next(iter(_objects(report.partition("\n")[0])), {})
        roots: dict[str, list[str]] = {}
        for package in metadata.get("packages", ()):
            for target in package["targets"]:
                name = f"{package['name']}::{target['name']}".replace("-", "_")
                roots.setdefault(name, []).append(joined(remains.from_root(target["src_path"])))
        return cls(remains.from_root(metadata.get("workspace_root", "")), roots)


def _objects(text: str) -> list[dict[str, Any]]:
    found = []
    for line in text.split("\n"):
        if line.startswith('{"'):
            try:
                found.append(json.loads(line))
            except ValueError:
                continue
    return found


def _cargo_report(text: str, remains: Remains) -> Report:
    workspace = _Workspace.of(text, remains)
    headings = list(_HEADING.finditer(text))
    build = text[: headings[0].start()] if headings else text
    built = [each for each in _objects(build) if each.get("executable")]
    roots = {posixpath.basename(each["executable"]): each["target"]["src_path"] for each in built}
    results = [] if headings else _build_errors(build, workspace)
    unfinished = "" if headings else "cargo could not build the tests"
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        section = remains.from_root(text[heading.end() : following.start() if following else None])
        binary = posixpath.basename(heading[1] or heading[2] or "")
        root = joined(remains.from_root(roots.get(binary, "")))
        found, complete = _read_section(section)
        if binary:
            results += [_result(_place(remains.sources.files, [root], name), *rest) for name, *rest in found]
        else:
            results += _examples(found, workspace)
        if not complete:
            unfinished = f"the tests of {root or 'the documentation'} ended before they had all run"
        elif re.search(r"^error: (doc)?test failed", section, re.MULTILINE) and "FAILED" not in section:
            results.append(failed(TestId(root or workspace.folder or "."), "Exit", section))
    return Report("cargo", tuple(results), unfinished)


def _read_section(section: str) -> tuple[list[tuple[str, str, str]], bool]:
    """Each test's name, status and output, and whether that is all of them. A program of its own has none."""
    printed = dict(_PRINTED.findall(section))
    listed_as_failed = {
        line.strip()
        for names in re.findall(r"^failures:\n((?:    .+\n)+)", section, re.M)
        for line in names.splitlines()
    }
    summaries = [sum(map(int, counts)) for counts in _SUMMARY.findall(section)]
    planned = [int(count) for count in _STARTED.findall(section)]
    found = []
    for line in _LINE.finditer(_PRINTED.sub("", section) if planned else ""):
        name, status = line[1], "passed"
        if line[2] == "FAILED" or name in listed_as_failed:
            status = "failed"
        elif line[2] == "ignored":
            status = "skipped"
        elif len(summaries) < len(planned) and not re.search(r"\bok$", line.string[line.end() :], re.M):
            status = "failed"
            printed[name] = f"It ended the process.\n{section[-500:]}"
        found.append((name, status, printed.get(name, "")))
    return found, summaries == planned and len(found) >= sum(planned)


def _examples(found: list[tuple[str, str, str]], workspace: _Workspace) -> list[Result]:
    """They are named by their line, which any edit moves. Here an item's examples are counted instead."""
    parsed = [(parts, status, text) for name, status, text in found for parts in _EXAMPLE.findall(name)]
    seen: Counter[tuple[str, str]] = Counter()
    results = []
    for (path, item, _), status, text in sorted(parsed, key=lambda each: int(each[0][2])):
        seen[path, item] += 1
        case = f"[{seen[path, item]}]" if seen[path, item] > 1 else ""
        test = TestId(joined(workspace.folder, path), (DOCTEST,), item or "(module)", case)
        results.append(_result(test, status, text))
    return results


def _nextest_report(text: str, remains: Remains) -> Report:
    workspace, events = _Workspace.of(text, remains), _objects(text)
    last: dict[str, dict[str, Any]] = {}
    for event in events:
        if event.get("type") == "test":
            last[re.sub(r"#\d+$", "", event["name"])] = event  # a number counts retries
    code = events[-1].get("code") if events else None
    results = []
    ended_early = _ended_early(remains.printed)
    for full_name, event in last.items():
        target, _, name = full_name.partition("$")
        test = _place(remains.sources.files, workspace.roots.get(target.replace("-", "_"), [""]), name)
        # An ignored test is always said to start, but not always said to be ignored.
        status = {"ok": "passed", "failed": "failed"}.get(event["event"], "skipped")
        if status == "passed" and name in ended_early:
            status, event = "failed", {"stdout": "It ended the process before the test was over."}
        results.append(
            _result(test, status, remains.from_root(event.get("stdout") or event.get("reason", "")))
        )
    if code == 101:
        return Report(
            "nextest", tuple(_build_errors(remains.printed, workspace)), "cargo could not build the tests"
        )
    return Report("nextest", tuple(results), "" if code in (0, 4, 100) else f"nextest exited {code}")


def _ended_early(printed: str) -> set[str]:
    """The tests that nextest passed although their own harness never gave a verdict."""
    parts = _NEXTEST_VERDICT.split(printed)
    pairs = zip(parts[1::2], parts[2::2], strict=True)
    return {name for name, output in pairs if "running 1 test" in output and "test result: " not in output}


def _build_errors(text: str, workspace: _Workspace) -> list[Result]:
    errors: dict[str, dict[str, None]] = {}
    for error in _COMPILER_ERROR.finditer(text):
        errors.setdefault(joined(workspace.folder, error[1]), {})[error[0]] = None
    return [failed(TestId(path), LOAD, "\n".join(texts)) for path, texts in errors.items()]


def _result(test: TestId, status: str, text: str) -> Result:
    if status != "failed":
        return Result(test, "passed" if status == "passed" else "skipped")
    if "Couldn't compile the test" in text:
        return failed(test, REFERENCE, text)
    panic = _PANIC.search(text)
    if not panic:
        exception = "Exit" if text.startswith("It ended") else "Error"
        return failed(test, "" if "did not panic" in text else exception, text)
    exception = "panic" if _NOT_AN_ASSERTION.match(panic[2]) else ""
    return failed(test, exception, panic[2], f"at {panic[1]}\n{text[: panic.start()].strip()}".strip())


def _place(files: Files, roots: list[str], name: str) -> TestId:
    """Follows the test's modules from its crate's first file, for as long as each is a file."""
    places = []
    for root in roots:
        path, folder, parts = root, posixpath.dirname(root), name.split("::")
        while len(parts) > 1:
            candidates = joined(folder, f"{parts[0]}.rs"), joined(folder, parts[0], "mod.rs")
            module = next(
                (candidate for candidate in candidates if candidate in files and candidate != path), None
            )
            if not module or not re.search(
                rf"\bmod\s+(r#)?{re.escape(parts[0])}\b(?!\s*\{{)", files.text(path)
            ):
                break
            path, folder, parts = module, joined(folder, parts[0]), parts[1:]
        places.append(TestId(path, tuple(parts[:-1]), parts[-1]))
    if len(places) > 1:  # a library and a program may have one name
        places = sorted(places, key=lambda place: f"fn {place.name}(" not in files.text(place.file))
    test = places[0]
    if test.groups and re.fullmatch(r"case_\d+\w*", test.name):  # from rstest
        return replace(test, groups=test.groups[:-1], name=test.groups[-1], case=f"[{test.name}]")
    return test


def _name_of(test: TestId) -> str:
    return "::".join((*test.groups, test.name))


def _module_of(path: str) -> str:
    return path.removesuffix(".rs").removesuffix("/mod").replace("/", "::")
