"""Recorded replies, standing in for every model while all else runs live."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from core.errors import Paused
from core.steps import Replied, Turn
from supervisor.journal.reader import Spend

RULE = "replay: a recorded reply"


class Recording:
    def __init__(self, path: str, spent: Iterable[Spend]) -> None:
        self._replies: dict[tuple[str, str], list[Replied]] = defaultdict(list)
        for item in json.loads(Path(path).read_bytes())["replies"]:
            self._replies[_speaker(item["role"], item["subtask"])].append(Replied(**item["reply"]))
        self._played: Counter[tuple[str, str]] = Counter()
        for row in spent:
            self._played[_speaker(row.role, row.subtask)] += row.calls

    def model(self, role: str, subtask: str) -> "_Player":
        return _Player(self, _speaker(role, subtask))

    def next_reply(self, speaker: tuple[str, str]) -> Replied:
        replies, played = self._replies[speaker], self._played[speaker]
        if played >= len(replies):
            raise Paused(
                f"The replay has gone another way than the recorded run: the {' of '.join(filter(None, speaker))} "
                f"needs a reply after the {len(replies)} that were recorded. Its transcript shows why."
            )
        self._played[speaker] += 1
        return replace(replies[played], rule=RULE, seconds=0.0, context=[])


@dataclass(frozen=True)
class _Player:
    recording: Recording
    speaker: tuple[str, str]

    async def reply(self, conversation: Sequence[Turn]) -> Replied:
        return self.recording.next_reply(self.speaker)


def _speaker(role: str, subtask: str) -> tuple[str, str]:
    """The names of the examiner's parts depend on the files, and so are not in a recording."""
    return role, "" if role == "examiner" else subtask
