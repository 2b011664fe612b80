"""How each tracer is told what to watch, and how its traces are read."""

import json
import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from agents.verifier.coverage.tracers.python_tracer import CHILD_UNSEEN, FIRST_FILE, PROJECT_LOADED
from core.trees import Trees, read

Traces = tuple[tuple[str, bytes], ...]  # files, by name
Wanted = Mapping[str, list[int]]  # lines, by path

_GO_MODULE = re.compile(rb'^module\s+"?([^\s"]+)', re.MULTILINE)
_GO_BLOCK = re.compile(r"^(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ (\d+)$", re.MULTILINE)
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
    request: Callable[[Trees, str, Wanted], bytes]
    read: Callable[[Trees, str, Wanted, list[bytes]], dict[str, Sighting]]


def _python_request(trees: Trees, tree: str, wanted: Wanted) -> bytes:
    return "\n".join(f"{','.join(map(str, lines))} {path}" for path, lines in wanted.items()).encode()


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


def _node_request(trees: Trees, tree: str, wanted: Wanted) -> bytes:
    return json.dumps(wanted).encode()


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


def _go_name(trees: Trees, tree: str, path: str) -> str:
    """What a profile calls the file: its module's path, and then its own within the module."""
    folder = path
    while folder:
        folder = posixpath.dirname(folder)
        module = _GO_MODULE.search(read(trees, tree, posixpath.join(folder, "go.mod")) or b"")
        if module:
            return f"{module[1].decode(errors='replace')}/{path[len(folder) :].lstrip('/')}"
    return f"./{path}"


def _go_request(trees: Trees, tree: str, wanted: Wanted) -> bytes:
    packages = {posixpath.dirname(_go_name(trees, tree, path)) for path in wanted}
    return ",".join(sorted(packages)).encode() + b"\n"


def _read_go(trees: Trees, tree: str, wanted: Wanted, traces: list[bytes]) -> dict[str, Sighting]:
    paths = {_go_name(trees, tree, path): path for path in wanted}
    lines: dict[str, dict[int, bool]] = {path: {} for path in wanted}
    blocks = {block for trace in traces for block in _GO_BLOCK.findall(trace.decode(errors="replace"))}
    for name, first, last, count in blocks:
        if name not in paths:
            continue
        seen = lines[paths[name]]
        for line in wanted[paths[name]]:
            if int(first) <= line <= int(last):
                seen[line] = count != "0" or seen.get(line, False)
    whole = all(traces) and not _go_tests_start_programs(trees, tree)
    return {path: Sighting(lines[path], whole) for path in wanted}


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
