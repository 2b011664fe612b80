"""Finding steps: by their words, and those that a model had been sent when it replied."""

import re
from itertools import islice
from typing import NamedTuple

from agents.runtime.rounds import conversation_of
from core.steps import Checked, Opened, Replied, Said, Step, ToolRan, Turn
from supervisor.journal.reader import Entry, Reader
from supervisor.views.transcript import Line, Numbering

MOST_HITS = 100
_AROUND = 90


class Hit(NamedTuple):
    entry: Entry
    part: str
    before: str
    found: str
    after: str


def search(reader: Reader, run: str, text: str) -> list[Hit]:
    """The first match in each step, oldest first."""
    pattern = re.compile(re.escape(text), re.IGNORECASE)
    hits = (_first_hit(entry, pattern) for entry in reader.steps_holding(run, text))
    return list(islice(filter(None, hits), MOST_HITS))


def step_in_context(reader: Reader, run: str, seq: int) -> tuple[Line, list[Line]] | None:
    """A step and, if it is a model's reply, exactly what the model had been sent."""
    entry = reader.entry(run, seq)
    if not entry or not entry.role:
        return None
    own = reader.entries_of(run, entry.subtask, role=entry.role)
    *earlier, line = Numbering()(
        other for other in own if other.attempt == entry.attempt and other.seq <= seq
    )
    if not isinstance(line.step, Replied):
        return line, []
    if line.step.context:
        turns = [other for other in earlier if isinstance(other.step, Turn)]
        return line, [turns[-back] for back in line.step.context]
    sent = {id(turn) for turn in conversation_of([e.step for e in earlier if isinstance(e.step, Turn)])}
    return line, [other for other in earlier if id(other.step) in sent]


def _first_hit(entry: Entry, pattern: re.Pattern[str]) -> Hit | None:
    if not isinstance(entry.event, Step):
        return None
    for part, text in _texts(entry.event).items():
        match = pattern.search(text)
        if match:
            start, end = match.span()
            return Hit(
                entry, part, text[max(0, start - _AROUND) : start], match[0], text[end : end + _AROUND]
            )
    return None


def _texts(step: Step) -> dict[str, str]:
    match step:
        case Opened():
            return {"brief": step.shared + step.text, "system prompt": step.system}
        case Said():
            return {"message": step.text}
        case Replied():
            return {"reply": step.text, "reasoning": step.reasoning}
        case ToolRan():
            call = " ".join([step.tool, *map(str, step.arguments.values())])
            return {"tool call": call, "tool output": step.overflow or step.result}
        case Checked():
            return {"check": step.command, "check output": step.output}
