"""Matches tests against a plan's `test_changes`, in whichever form their ids were written."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from agents.verifier.findings import Findings
from core.globs import Globs
from core.plan import TestChange
from core.results import TestId
from core.verdict import Finding


@dataclass(frozen=True)
class _Declaration:
    patterns: list[re.Pattern[str]]
    paths: Globs
    reason: str


class Declared:
    def __init__(self, changes: Sequence[TestChange]) -> None:
        self._declarations = []
        for change in changes:
            forms = {change.tests, *change.tests.split(", ")}
            patterns = [_pattern(form) for form in forms if _dotted(form)]
            self._declarations.append(_Declaration(patterns, Globs([change.tests]), change.reason))

    def reason(self, *tests: str) -> str | None:
        """The plan's reason, if it names any of these ids, or a class, file or folder that holds one."""
        for declaration in self._declarations:
            for test in tests:
                file, name = test.partition("::")[0], test.rpartition("::")[2]
                forms = _dotted(test), _dotted(f"{file}::{name}")
                is_named = any(pattern.search(form) for pattern in declaration.patterns for form in forms)
                if is_named or file in declaration.paths:
                    return declaration.reason
        return None

    def hold_unless_declared(self, found: Findings, hold: Finding, tests: Collection[TestId]) -> None:
        """Either way the report's list of changes to tests gets a line."""
        reason = self.reason(*map(str, tests))
        if reason:
            found.note_test_change(f"{hold.text} (declared: {reason})")
        else:
            found.note_test_change(hold.text)
            found.append(hold)


def _dotted(test: str) -> str:
    return re.sub(r"(\.py)?(::|/| > )|\.py$", ".", test.strip().removeprefix("./")).strip(".")


def _pattern(text: str) -> re.Pattern[str]:
    escaped = re.escape(_dotted(text)).replace(r"\*\*\.", r"\*")
    glob = re.sub(r"(\\\*)+", ".*", escaped).replace(r"\?", ".")
    return re.compile(rf"(?:^|\.){glob}(?:$|[.\[])")
