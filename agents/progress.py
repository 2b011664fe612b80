"""Whether an agent is getting anywhere, judged by outcomes and never by the wording of its commands."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from agents.contracts.collaborators import Bounds
from agents.contracts.steps import ToolRan
from agents.rounds import Round

Standing = Literal["fine", "warned", "stuck", "failing"]
_PROGRESS, _NEUTRAL, _STALE = 2, 1, 0
_SUBMITS = ("finish", "submit_plan")

_FAILED_TEST = re.compile(
    r"^(?:(?:FAILED|ERROR) (?:\S*/)?(\S+\.py\S*)|(?:FAIL|ERROR): (\w+) \(|[ \t]*not ok \d+ - (.+)|[ \t]*--- FAIL: (\S+))",
    re.MULTILINE,
)
_EXCEPTION = re.compile(r"^(?:E +)?([\w.]*(?:Error|Exception)\b.*)", re.MULTILINE)
_INCIDENTAL = re.compile(r"(?<!\S)\S*/\S*|0x[0-9a-f]+|\d+(?:\.\d+)?")


def normalised(text: str) -> str:
    """Without the paths, times and addresses that differ between two runs of one failure."""
    return _INCIDENTAL.sub("#", text[:300]).strip()


def failures_in(exit_code: int, stdout: str, stderr: str) -> list[str]:
    """Looks past the exit code, because `pytest; echo` exits 0."""
    output = f"{stdout}\n{stderr}"
    if tests := {"".join(groups) for groups in _FAILED_TEST.findall(output)}:
        return sorted(tests)
    if (errors := _EXCEPTION.findall(output)) and (exit_code or "Traceback" in output):
        return [normalised(errors[-1])]
    if exit_code:
        last_line = (stderr.strip() or stdout.strip()).rpartition("\n")[2]
        return [normalised(last_line) or f"exit {exit_code}"]
    return []


def standing(rounds: Sequence[Round], bounds: Bounds) -> Standing:
    memory = _Memory()
    idle = stale = 0
    warned = False
    verdict: Standing = "fine"
    for round_ in rounds:
        worth = max((memory.worth(result) for result in round_.results), default=_STALE)
        verdict = "fine"
        if worth == _PROGRESS:
            idle, stale, warned = 0, 0, False
            continue
        idle += 1
        if worth == _STALE:
            stale += 1
            if warned:
                verdict = "stuck"
            elif idle >= bounds.patience and stale >= min(2, bounds.patience):
                verdict, warned = "warned", True
    return "failing" if memory.refusals > bounds.retries else verdict


@dataclass
class _Memory:
    seen: set[object] = field(default_factory=set)
    failing: int = 0  # how many failures the latest command or check showed
    refused_for: int = 0
    refusals: int = 0  # submissions in a row that were refused for no fewer failures than the one before

    def worth(self, result: ToolRan) -> int:
        new_files = self._is_new(result.tree)
        if result.tool in _SUBMITS and result.failures and not result.cautions:
            self.refusals = 1 if len(result.failures) < self.refused_for else self.refusals + 1
            self.refused_for = len(result.failures)
        if result.failures:
            return self._worth_of_failure(result)
        if result.exit_code == 0 and self.failing and new_files:
            return _NEUTRAL
        path = result.arguments.get("path")
        if (
            result.ok
            and path
            and self._is_new((result.tool == "read_file", path, result.arguments.get("start")))
        ):
            return _PROGRESS
        changes_files = result.tool in ("edit_file", "write_file", "move_lines")
        novel = new_files or (
            not changes_files and self._is_new(_INCIDENTAL.sub("#", result.result[:20_000]))
        )
        if novel and result.tool == "search":
            return _PROGRESS
        return _STALE if not novel else _NEUTRAL if self.failing else _PROGRESS

    def _worth_of_failure(self, result: ToolRan) -> int:
        novel = self._is_new(tuple(result.failures))
        if result.exit_code is None and result.tool not in _SUBMITS:
            return _NEUTRAL if novel else _STALE
        before, self.failing = self.failing, len(result.failures)
        if novel and (not before or self.failing < before):
            return _PROGRESS
        return _NEUTRAL if novel else _STALE

    def _is_new(self, outcome: object) -> bool:
        key = repr(outcome)
        new = key not in self.seen
        self.seen.add(key)
        return new
