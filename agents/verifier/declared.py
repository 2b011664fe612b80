"""Matches tests against a plan's `test_changes`, in whichever form their ids were written."""

import re
from collections.abc import Sequence

from agents.verifier.results import Address
from core.globs import Globs
from core.plan import TestChange


def _dotted(test: str) -> str:
    return re.sub(r"(\.py)?(::|/| > )|\.py$", ".", test.strip().removeprefix("./")).strip(".")


def _pattern(text: str) -> re.Pattern[str]:
    glob = re.sub(r"(\\\*)+", ".*", re.escape(_dotted(text)).replace(r"\*\*\.", r"\*")).replace(r"\?", ".")
    return re.compile(rf"(?:^|\.){glob}(?:$|[.\[])")


class Declared:
    def __init__(self, changes: Sequence[TestChange]) -> None:
        self._changes = [
            (
                [_pattern(part) for part in {change.tests, *change.tests.split(", ")} if _dotted(part)],
                Globs([change.tests]),
                change.reason,
            )
            for change in changes
        ]

    def __bool__(self) -> bool:
        return bool(self._changes)

    def reason(self, *tests: str) -> str | None:
        """The plan's reason, if it names any of these ids, or a class, file or folder that holds one."""
        for test in tests if self._changes else ():
            address = Address.of(test)
            forms = _dotted(test), _dotted(f"{address.path}::{address.name}{address.case}")
            for patterns, paths, reason in self._changes:
                if address.path in paths or any(p.search(form) for p in patterns for form in forms):
                    return reason
        return None
