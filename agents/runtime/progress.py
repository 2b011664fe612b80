"""Whether an agent is getting anywhere, judged by outcomes and never by the wording of its commands."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from agents.runtime.collaborators import Bounds
from agents.runtime.rounds import Round
from core.steps import ToolRan

Standing = Literal["fine", "warned", "stuck", "failing"]
_PROGRESS, _NEUTRAL, _STALE = 2, 1, 0
_SUBMITS = ("finish", "submit_plan")
_EDITS = ("edit_file", "write_file", "move_lines")
# Even "nothing found" or "yes" tells something, when the question is new.
_QUESTIONS = ("search", "references", "ask_human")
_TEST = "test:"

_FAILED_TEST = re.compile(
    r"^(?:(?:FAILED|ERROR) (?:\S*/)?(\S+\.py\S*)|(?:FAIL|ERROR): (\w+) \(|[ \t]*not ok \d+ - (.+)|[ \t]*--- FAIL: (\S+))",
    re.MULTILINE,
)
_EXCEPTION = re.compile(r"^(?:E +)?([\w.]*(?:Error|Exception)\b.*)", re.MULTILINE)
_INCIDENTAL = re.compile(r"(?<!\S)\S*/\S*|0x[0-9a-f]+|\d+(?:\.\d+)?")
_FLEETING = re.compile(r"/tmp/\S*|0x[0-9a-f]+|(?<!\w)(?:\d+(?:[.:]\d+)+|\d{4,}|\d+ ?ms)")
_WORD = re.compile(r"[^\W\d]+")


def normalised(text: str) -> str:
    """Without the paths, times and addresses that differ between two runs of one failure."""
    return _INCIDENTAL.sub("#", text[:300]).strip()


def failures_in(exit_code: int, stdout: str, stderr: str) -> list[str]:
    """Looks past the exit code, because `pytest; echo` exits 0."""
    output = f"{stdout}\n{stderr}"
    tests = {_TEST + "".join(groups) for groups in _FAILED_TEST.findall(output)}
    if tests:
        return sorted(tests)
    errors = _EXCEPTION.findall(output)
    if errors and (exit_code or "Traceback" in output):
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
    failed_on: str = ""  # and the tree that it ran on
    refused_for: int = 0
    refusals: int = 0  # submissions in a row that were refused for no fewer failures than the one before

    def worth(self, result: ToolRan) -> int:
        new_files = self._any_new([("tree", result.tree)])
        if result.tool in _SUBMITS and result.failures and not result.warnings:
            self.refusals = 1 if len(result.failures) < self.refused_for else self.refusals + 1
            self.refused_for = len(result.failures)
        if result.failures:
            return self._worth_of_failure(result)
        if result.tool not in _EDITS:
            return max(self._worth_of_look(result), self._worth_of_change(new_files))
        first_edit = self._any_new([("edited", result.arguments.get("path"))])
        return _PROGRESS if first_edit and new_files else self._worth_of_change(new_files)

    def _worth_of_change(self, new_files: bool) -> int:
        if not new_files:
            return _STALE
        return _NEUTRAL if self.failing else _PROGRESS

    def _worth_of_look(self, result: ToolRan) -> int:
        heading, *lines = result.result.split("\n")
        if result.tool == "read_file":
            name = heading.rpartition(" (")[0]
            first_read = self._any_new([("read", name)])
            learned = self._any_new((name, line) for line in lines if not line.startswith("[go on with"))
            if first_read:
                return _PROGRESS
        else:
            echoed = _words_in(result)
            telling = (line for line in (heading, *lines) if not echoed.issuperset(_WORD.findall(line)))
            learned = self._any_new(_FLEETING.sub("#", line) for line in telling)
        asked = result.tool in _QUESTIONS and self._any_new([(result.tool, str(result.arguments))])
        if not learned:
            return _NEUTRAL if asked else _STALE
        # Once something fails, looking at one's own later edits finds nothing out.
        return _NEUTRAL if self.failing and result.tree != self.failed_on else _PROGRESS

    def _worth_of_failure(self, result: ToolRan) -> int:
        submits, echoed = result.tool in _SUBMITS, _words_in(result)
        failures = [
            failure if submits or failure.startswith(_TEST) else _without(echoed, failure)
            for failure in result.failures
        ]
        unknown = self._any_new(("failure", failure) for failure in failures)
        if result.exit_code is None and not submits:
            return _NEUTRAL if unknown else _STALE
        before, edited = self.failing, result.tree != self.failed_on
        new_list = self._any_new([tuple(failures)])
        new_error = self._any_new(("error", normalised(error)) for error in _EXCEPTION.findall(result.result))
        # On the same files, some of the known failures are the same outcome, seen through `-x` or `-k`.
        if not unknown and not edited and not submits:
            return _STALE
        self.failing, self.failed_on = len(failures), result.tree
        if new_list and (not before or self.failing < before):
            return _PROGRESS
        return _NEUTRAL if new_list or new_error else _STALE

    def _any_new(self, outcomes: Iterable[object]) -> bool:
        known = len(self.seen)
        self.seen.update(outcomes)
        return len(self.seen) > known


def _words_in(result: ToolRan) -> set[str]:
    """Output that only repeats the call's own words, as an echo or a missing folder's name does, is no outcome."""
    return {word for value in result.arguments.values() for word in _WORD.findall(str(value)[:2_000])}


def _without(words: set[str], text: str) -> str:
    return " ".join(word for word in _WORD.findall(text) if word not in words)
