"""Putting questions to a person."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from core.errors import NeedsPerson
from core.verdict import Hold
from supervisor.journal.events import Asked
from supervisor.journal.state import Answer, AskKind
from supervisor.journal.writer import Journal


@dataclass(frozen=True)
class People:
    journal: Journal
    redact: Callable[[str], str]

    def ask(
        self, key: str, kind: AskKind, text: str, subtask: str = "", holds: Sequence[Hold] = ()
    ) -> Answer:
        """The answer, if there is one yet. Otherwise the question is put, once, and this work stops."""
        run = self.journal.run
        if key in run.answers:
            return run.answers[key]
        if all(ask.key != key for ask in run.asks):
            self.journal.append(Asked(key, kind, self.redact(text), subtask, list(holds)))
        raise NeedsPerson
