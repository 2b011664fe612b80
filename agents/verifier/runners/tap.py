"""Reads the Test Anything Protocol, with subtests nested by indentation."""

import re
from dataclasses import dataclass, field

from agents.verifier.runners.failures import failed
from core.results import Report, Result, Status, TestId

_POINT = re.compile(r"(not )?ok(?: (\d+))?(?: -)?(?: (.*))?")
_PLAN = re.compile(r"1\.\.(\d+)(?: *#.*)?")
_NAME = re.compile(r"((?:\\.|[^\\#]|(?<=\S)#|\\$)*)(?:#(.*))?")
_EXCEPTION = re.compile(r"^ *(?:name|type): '?(\w*Error)'?$", re.MULTILINE)
_MESSAGE = re.compile(r"^ *(?:error|code|message): (?:[|>]-?\n)?.*", re.MULTILINE)


@dataclass
class _Point:
    name: str
    status: Status
    children: list["_Point"]
    diagnostics: list[str] = field(default_factory=list)


def parse_tap(text: str) -> Report | None:
    """None when the text has neither a version line nor a plan. Several streams may follow one another."""
    lines = text.replace("\r\n", "\n").split("\n")
    streams = sum(line.startswith("TAP version ") for line in lines)
    plans = [int(plan[1]) for plan in map(_PLAN.fullmatch, lines) if plan]
    if not streams and not plans:
        return None
    levels, bailed = _read_points(lines)
    points = levels.pop(0, [])
    if not streams and not points:
        return None
    unfinished = ""
    if bailed:
        unfinished = "it bailed out"
    elif len(plans) < streams:
        unfinished = "its TAP ends without a plan"
    elif sum(plans) != len(points):
        unfinished = f"it planned {sum(plans)} tests and reported {len(points)}"
    return Report("TAP", tuple(result for point in points for result in _results(point, ())), unfinished)


def _read_points(lines: list[str]) -> tuple[dict[int, list[_Point]], bool]:
    levels: dict[int, list[_Point]] = {}
    last: _Point | None = None
    opened: dict[int, _Point] = {}  # `ok 1 - name {` comes before its subtests
    block_end = ""
    bailed = False
    for line in lines:
        body = line.strip()
        depth = len(line) - len(line.lstrip(" "))
        if block_end and last and (not body or depth >= block_end.index(".")):
            last.diagnostics.append(line)
            block_end = "" if line.rstrip() == block_end else block_end
            continue
        block_end = ""
        found = _POINT.fullmatch(body)
        if body == "---" and last and depth:
            block_end = " " * depth + "..."
        elif body == "}" and depth in opened:
            opened.pop(depth).children += _take_deeper(levels, depth)
        elif found:
            last = _point(found, _take_deeper(levels, depth))
            levels.setdefault(depth, []).append(last)
            if body.endswith(" {"):
                opened[depth] = last
        bailed = bailed or body.startswith("Bail out!")
    return levels, bailed


def _take_deeper(levels: dict[int, list[_Point]], depth: int) -> list[_Point]:
    return [point for level in sorted(levels) if level > depth for point in levels.pop(level)]


def _point(found: re.Match[str], children: list[_Point]) -> _Point:
    parts = _NAME.match(found[3] or "")
    assert parts
    name = re.sub(r"\\([\\#])", r"\1", parts[1]).strip().removesuffix(" {")
    status: Status = "failed" if found[1] else "passed"
    directive = re.search(r"(?:^|# ) *(skip|todo)", parts[2] or "", re.IGNORECASE)
    if directive:
        status = "skipped" if directive[1].lower() == "skip" else "xfailed"
    return _Point(name or "unnamed", status, children)


def _results(point: _Point, groups: tuple[str, ...]) -> list[Result]:
    """The leaves. A parent counts only when it fails and none of its children does."""
    test = TestId(groups=groups, name=point.name)
    results = [result for child in point.children for result in _results(child, (*groups, point.name))]
    if point.status in ("skipped", "xfailed"):
        return [Result(result.test, point.status) for result in results] or [Result(test, point.status)]
    if point.status == "passed":
        return results or [Result(test, "passed")]
    if any(result.status == "failed" for result in results):
        return results
    diagnostics = "\n".join(point.diagnostics)
    exception = _EXCEPTION.search(diagnostics)
    # A file that dies while it loads is reported by its exit code alone.
    died = "Exit" if re.search(r"^ *exitCode: ", diagnostics, re.MULTILINE) else ""
    message = " ".join(part.strip() for part in _MESSAGE.findall(diagnostics))
    return [*results, failed(test, exception[1] if exception else died, message, diagnostics)]
