"""What no coder's change may add to a file: conflict markers, redaction markers and secrets."""

import re
from collections.abc import Callable

from agents.guard.secrets import markers_in
from agents.verifier.brief import Stage
from agents.verifier.checks.protocol import Case
from core.text import as_text, is_binary
from core.trees import content_of
from core.verdict import Finding

_CONFLICT_MARKER = re.compile(r"\n(?:<{7}|>{7}) ")

_Versions = dict[str, tuple[bytes | None, bytes | None]]


class CleanContents:
    title = "changed files gain no secret and no marker"
    stages: tuple[Stage, ...] = ("draft", "subtask")
    needs_runs = False

    async def find(self, case: Case) -> list[Finding]:
        if case.brief.scope is None:
            return []
        return await case.compute(_faults, case)


def _faults(case: Case) -> list[Finding]:
    versions = {
        change.path: (content_of(case.trees, change.old), content_of(case.trees, change.new))
        for change in case.change.files
    }
    found = [
        Finding("conflict marker", path, "refuse", f"{path} still holds conflict markers.")
        for path in _gaining(versions, _conflict_markers)
    ]
    found += [
        Finding(
            "redaction marker", path, "refuse", f"{path} holds a redaction marker in place of a real value."
        )
        for path in _gaining(versions, markers_in)
    ]
    for path, (before, after) in versions.items():
        if after is None or is_binary(after):
            continue
        secrets = case.redactor.new_secrets(before, after)
        if secrets:
            text = f"{path} gains a secret ({'; '.join(secrets)}). Take it out."
            found.append(Finding("secret", path, "refuse", text))
    return found


def _gaining(versions: _Versions, count: Callable[[bytes | None], int]) -> list[str]:
    """Counted over the whole change, because a file that documents markers may be moved."""
    gains = {path: count(after) - count(before) for path, (before, after) in versions.items()}
    if sum(gains.values()) <= 0:
        return []
    return [path for path, gain in gains.items() if gain > 0]


def _conflict_markers(content: bytes | None) -> int:
    return len(_CONFLICT_MARKER.findall("\n" + as_text(content or b"")))
