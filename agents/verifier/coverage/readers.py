"""How each tracer is told what to watch, and how its traces are read."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from agents.verifier.coverage.go_marks import Marked, marked
from agents.verifier.coverage.tracers.python_tracer import CHILD_UNSEEN, FIRST_FILE, PROJECT_LOADED
from core.trees import Trees, read

Traces = tuple[tuple[str, bytes], ...]  # files, by name
Wanted = Mapping[str, list[int]]  # lines, by path

_BUILT = re.compile(r"(^|/)(dist|build|out)/|\.(min|bundle)\.js$")


@dataclass(frozen=True)
class Sighting:
    lines: Mapping[int, bool]  # whether each was seen to run; lines that hold no code are left out
    whole: bool  # every process that may have run the file was watched to its end


@dataclass(frozen=True)
class Tracer:
    name: str
    extensions: tuple[str, ...]
    files: Mapping[str, str]  # the source of each, by its name in the sandbox
    request: Callable[[Trees, str, Wanted], dict[str, bytes]]  # the files that say what to watch
    read: Callable[[Trees, str, Wanted, list[bytes]], dict[str, Sighting]]


def _python_request(trees: Trees, tree: str, wanted: Wanted) -> dict[str, bytes]:
    rows = (f"{','.join(map(str, lines))} {path}" for path, lines in wanted.items())
    return {"wanted": "\n".join(rows).encode()}


def _read_python(trees: Trees, tree: str, wanted: Wanted, traces: list[bytes]) -> dict[str, Sighting]:
    size = FIRST_FILE + sum(1 + len(lines) for lines in wanted.values())
    if any(len(trace) != size for trace in traces):
        return {}
    marks = [any(column) for column in zip(*traces, strict=True)]
    whole = marks[PROJECT_LOADED] and not marks[CHILD_UNSEEN]
    sightings = {}
    start = FIRST_FILE
    for path, lines in wanted.items():
        ran_unmarked, *ran = marks[start : start + 1 + len(lines)]
        sightings[path] = Sighting(dict(zip(lines, ran, strict=True)), whole and not ran_unmarked)
        start += 1 + len(lines)
    return sightings


def _node_request(trees: Trees, tree: str, wanted: Wanted) -> dict[str, bytes]:
    return {"wanted": json.dumps(wanted).encode()}


def _read_node(trees: Trees, tree: str, wanted: Wanted, traces: list[bytes]) -> dict[str, Sighting]:
    lines: dict[str, dict[int, bool]] = {path: {} for path in wanted}
    loaded: set[str] = set()
    unmapped: set[str] = set()
    whole = True
    for trace in traces:
        try:
            report = json.loads(trace)
            for key, ran in report["lines"].items():
                line, _, path = key.partition(" ")
                lines[path][int(line)] = ran is True or lines[path].get(int(line), False)
            loaded.update(report["loaded"])
            unmapped.update(report["unmapped"])
            whole = whole and report["whole"] is True
        except (ValueError, KeyError, TypeError, AttributeError):
            whole = False
    # A build without a source map may hold any of the wanted files.
    ran_a_build = any(_BUILT.search(path) or not trees.entry(tree, path) for path in unmapped - set(wanted))
    whole = whole and bool(loaded or unmapped) and not ran_a_build
    for path in wanted:
        if not lines[path] and path not in loaded:
            lines[path] = dict.fromkeys(wanted[path], False)
    return {path: Sighting(lines[path], whole) for path in wanted}


def _go_copies(trees: Trees, tree: str, wanted: Wanted) -> Iterator[tuple[int, str, Marked]]:
    for number, (path, lines) in enumerate(wanted.items()):
        copy = marked(path, read(trees, tree, path) or b"", lines, number)
        if copy:
            yield number, path, copy


def _go_request(trees: Trees, tree: str, wanted: Wanted) -> dict[str, bytes]:
    files, listing = {}, ""
    for number, path, copy in _go_copies(trees, tree, wanted):
        files[f"{number}.go"] = copy.text.encode()
        listing += f"{number}.go {json.dumps(path)[1:-1]}\n"
    return files | {"wanted": listing.encode()}


def _read_go(trees: Trees, tree: str, wanted: Wanted, traces: list[bytes]) -> dict[str, Sighting]:
    ran = {note for trace in traces for note in trace.decode(errors="replace").split()}
    whole = all(traces) and not _go_tests_start_programs(trees, tree)
    return {
        path: Sighting({line: f"{number}:{line}" in ran for line in copy.lines}, whole)
        for number, path, copy in _go_copies(trees, tree, wanted)
    }


def _go_tests_start_programs(trees: Trees, tree: str) -> bool:
    tests = (entry for path, entry in trees.entries(tree).items() if path.endswith("_test.go"))
    return any(b'"os/exec"' in trees.blob(entry.blob) for entry in tests)


_NODE_EXTENSIONS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_NODE_FILES = {"tracer.cjs": "node_tracer.cjs", "node": "node.sh"}
TRACERS = (
    Tracer("python", (".py",), {"sitecustomize.py": "python_tracer.py"}, _python_request, _read_python),
    Tracer("node", _NODE_EXTENSIONS, _NODE_FILES, _node_request, _read_node),
    Tracer("go", (".go",), {"go": "go.sh"}, _go_request, _read_go),
)
