"""What can be told about a shell command from its text."""

import re
import shlex
from collections.abc import Sequence

_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\."""
_ASSIGNMENTS = rf"(?:\w+=(?:{_QUOTED}|[^\s'\"\\;&|])*[ \t]+)*?"
_SETS_PYTHONPATH = re.compile(
    rf"<<.*|{_QUOTED}|(?P<sets>(?:^|[;&|(\n])\s*(?:(?:env|export)\s+)?{_ASSIGNMENTS}PYTHONPATH=)(?=[^\s;])",
    re.DOTALL,
)
_SEPARATOR = re.compile(rf"{_QUOTED}|(?P<between>&&|\|\||[;\n])", re.DOTALL)
_PROGRAM = rf"[\s({{]*(?:env\s+)?{_ASSIGNMENTS}(?:(?:uv|poetry|pdm|hatch|pipenv) run\s+|npx\s+)?(?:\S*/)?"
_RUNNER = re.compile(
    _PROGRAM + r"(pytest|py\.test|(python[\d.]*|coverage)\s(.*\s)?-m\s*(pytest|unittest)|node\s(.*\s)?--test"
    r"|tap|jest|vitest|mocha|prove|bats)(\s|$)"
)
_SET_UP = re.compile(rf"[\s({{]*((cd|export|source|\.|set|mkdir|rm|echo)\s|{_ASSIGNMENTS}\w+=\S*\s*$)")
_BAILS = re.compile(r"\s(--bail|--fail-?fast|-failfast|--stop-on-failure|--maxfail)\b")


def with_files(command: str, files: Sequence[str]) -> str:
    words = shlex.join(f"./{path}" if path.startswith(("-", "@", "+")) else path for path in files)
    return re.sub(r"""(?<!\S)(["'])\{files\}\1(?!\S)|\{files\}""", lambda _: words, command)


def keeping_probe(script: str) -> str:
    """The script with the probe kept on every PYTHONPATH that it sets."""
    return _SETS_PYTHONPATH.sub(lambda m: m[0] + ('"$OXHERD_PROBE":' if m["sets"] else ""), script)


def is_search(script: str) -> bool:
    return bool(re.search(r"\b([ef]?grep|rg)\s", script))


def ends_with_runner(script: str) -> bool:
    """Whether the exit code is plainly that of one test runner."""
    steps = [step for step, _ in _steps(script)]
    return [step for step in steps if _RUNNER.match(step)] == steps[-1:]


def step_after_runner(script: str) -> str | None:
    """The step that is never reached while a test fails."""
    steps = _steps(script)
    runners = [index for index, (step, _) in enumerate(steps) if _RUNNER.match(step)]
    others = [index for index, (step, _) in enumerate(steps) if not _SET_UP.match(step)]
    first = (runners or others or [len(steps)])[0]
    if first + 1 < len(steps) and (steps[first][1] == "&&" or re.search(r"\bset -\w*e", script)):
        return steps[first + 1][0].strip()
    return None


def stops_at_first_failure(script: str) -> bool:
    return bool(_BAILS.search(script))


def _steps(script: str) -> list[tuple[str, str]]:
    steps, start = [], 0
    for found in _SEPARATOR.finditer(script):
        if found["between"]:
            steps.append((script[start : found.start()], found["between"]))
            start = found.end()
    return [step for step in [*steps, (script[start:], "")] if step[0].strip(" \t)}")]
