"""Each agent's steps, exactly as they were sent and received."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from core.codec import Json
from core.steps import Opened, Replied, Said, Step
from supervisor.journal.reader import Entry, Reader
from supervisor.views.status import named_subtask


class Line(NamedTuple):
    entry: Entry
    step: Step
    # Of the model call that it leads to or follows from. A role with no model counts its own steps.
    number: int


class Numbering:
    """Keeps count across calls, for a transcript that is still growing."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str, int]] = Counter()

    def __call__(self, entries: Iterable[Entry]) -> Iterator[Line]:
        for entry in entries:
            if isinstance(entry.event, Step):
                speaker = (entry.role, entry.subtask, entry.attempt)
                if isinstance(entry.event, Replied) or entry.role in ("verifier", "deployer"):
                    self._counts[speaker] += 1
                number = self._counts[speaker]
                if isinstance(entry.event, Opened | Said):
                    number += 1
                yield Line(entry, entry.event, number)


class Transcript:
    """Each `read` gives what was added since the last. A fan-out's name stands for its batches."""

    def __init__(
        self, reader: Reader, run: str, subtask: str | None, role: str | None, attempt: int | None
    ) -> None:
        self._reader, self._run, self._role, self._attempt = reader, run, role, attempt
        self._subtask = subtask
        if subtask:
            state = reader.stored_state(run)
            if subtask in ("planner", "verifier", "examiner", "deployer") and subtask not in state.subtasks:
                self._subtask, self._role = None, subtask
            else:
                named_subtask(state, subtask)
        self._seen: dict[str, int] = {}
        self._number = Numbering()

    def read(self) -> Iterator[Line]:
        for name, entries in self._sources():
            for line in self._number(entries):
                self._seen[name] = max(self._seen.get(name, 0), line.entry.seq)
                if self._role in (None, line.entry.role) and self._attempt in (None, line.entry.attempt):
                    yield line

    def _sources(self) -> Iterator[tuple[str, Iterable[Entry]]]:
        reader, run = self._reader, self._run
        if self._subtask:
            for name in (self._subtask, *reader.batches(run, self._subtask)):
                yield name, reader.entries_of(run, name, self._seen.get(name, 0), self._role)
        elif self._role in ("planner", "deployer"):
            yield "", reader.entries_of(run, "", self._seen.get("", 0), self._role)
        else:
            yield "", reader.entries(run, self._seen.get("", 0))


def timestamp(ts: float) -> str:
    return datetime.fromtimestamp(ts, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def line_json(line: Line) -> Json:
    entry = line.entry
    place = {
        "role": entry.role,
        "subtask": entry.subtask or None,
        "attempt": entry.attempt,
        "step": line.number,
    }
    return {
        "seq": entry.seq,
        "ts": timestamp(entry.ts),
        **place,
        "kind": line.step.tag,
        **vars(line.step),
    }
