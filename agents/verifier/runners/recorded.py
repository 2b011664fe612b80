"""The runners that a probe listens to from inside their own process. All write one form of JSON."""

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from agents.verifier.runners.failures import failed, failed_with_stack
from agents.verifier.runners.protocol import Remains, Sources, TestRunner
from core.baseline import Selection
from core.results import NEVER_RAN, Report, Result, TestId


class RecordedRunner(TestRunner):
    can_shard = True

    def parse(self, remains: Remains) -> list[Report]:
        return [self._report(text, remains) for text in remains.reports_of(self.name)]

    def select(self, selection: Selection, known: Sequence[Result], sources: Sources) -> Mapping[str, bytes]:
        titles: dict[str, list[tuple[str, ...]]] = {}
        for test in sorted(selection.tests):
            titles.setdefault(test.file, []).append((*test.groups, test.name))
        files = titles | dict.fromkeys(sorted(selection.files))
        choice = {"files": files, "shard": selection.shard, "shards": selection.shards}
        return {"selection.json": json.dumps(choice).encode()}

    def _report(self, text: str, remains: Remains) -> Report:
        try:
            report = json.loads(text)
            results = tuple(_result(each, remains) for each in report["results"])
            return Report(
                self.name,
                results,
                report["unfinished"],
                report.get("python", ""),
                report.get("prints_in_log", False),
            )
        except (ValueError, KeyError, TypeError):
            return Report(self.name, (), "its test report is cut short")


def _result(recorded: dict[str, Any], remains: Remains) -> Result:
    *groups, name = [_printable(title) for title in recorded["titles"]] or [""]
    test = TestId(_printable(recorded["file"]), tuple(groups), name, _printable(recorded.get("case", "")))
    message, trace, text = (
        remains.from_root(_encodable(recorded.get(part) or "")) for part in ("message", "trace", "text")
    )
    if recorded["status"] == "skipped" and "Its body never ran" in message:
        return Result(test, "skipped", NEVER_RAN, message)
    if recorded["status"] != "failed":
        return Result(test, recorded["status"], message=message)
    exception = recorded.get("exception") or ""
    return failed_with_stack(test, exception, text) if text else failed(test, exception, message, trace)


def _printable(text: object) -> str:
    """Interned, because every cached run holds the same names."""
    return sys.intern(_encodable(str(text)))


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
