"""A transcript arranged for reading: attempt by attempt, each call beside its result."""

import json
from contextlib import suppress
from dataclasses import dataclass, field

from core.codec import Json
from core.steps import Checked, Replied, ToolCall, ToolRan
from supervisor.journal.events import AttemptStarted, Finished, SubtaskFailed
from supervisor.journal.reader import Entry, Spend
from supervisor.views.cost import money_of
from supervisor.views.transcript import Line, Numbering


@dataclass
class Call:
    tool: str
    arguments: dict[str, str]
    result: Line | None = None


@dataclass
class Card:
    kind: str  # the name of the step's class
    line: Line
    calls: dict[str, Call] = field(default_factory=dict)


@dataclass
class Attempt:
    number: int
    outcome: str = ""
    said: str = ""  # its summary, or why it failed
    cards: list[Card] = field(default_factory=list)
    checks: list[Card] = field(default_factory=list)
    replies: list[Replied] = field(default_factory=list)

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(reply.model for reply in self.replies))

    @property
    def money(self) -> Json:
        return money_of(
            [Spend("", "", "", r.currency or "", 1, 0, 0, 0, r.cost, None, 0) for r in self.replies]
        )


def attempts_of(entries: list[Entry]) -> list[Attempt]:
    attempts: dict[int, Attempt] = {}
    number = Numbering()
    for entry in entries:
        if not entry.role and not entry.attempt:
            continue
        attempt = attempts.setdefault(entry.attempt, Attempt(entry.attempt))
        match entry.event:
            case AttemptStarted():
                attempt.outcome = ""
            case Finished():
                attempt.outcome, attempt.said = entry.event.status, entry.event.summary or attempt.said
            case SubtaskFailed():
                attempt.outcome, attempt.said = "failed", entry.event.reason
        for line in number([entry]):
            _place(attempt, line)
    return list(attempts.values())


def card_of(line: Line) -> Card:
    card = Card(type(line.step).__name__, line)
    if isinstance(line.step, Replied):
        card.calls = {call["id"]: Call(call["name"], _arguments(call)) for call in line.step.calls}
    elif isinstance(line.step, ToolRan):
        card.calls = {"": Call(line.step.tool, _as_text(line.step.arguments), line)}
    return card


def _place(attempt: Attempt, line: Line) -> None:
    step, awaited = line.step, attempt.cards[-1].calls if attempt.cards else {}
    if isinstance(step, ToolRan) and step.call_id and step.call_id in awaited:
        awaited[step.call_id].result = line
        return
    (attempt.checks if isinstance(step, Checked) else attempt.cards).append(card_of(line))
    if isinstance(step, Replied):
        attempt.replies.append(step)


def _arguments(call: ToolCall) -> dict[str, str]:
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(call["arguments"]), dict):
            return _as_text(parsed)
    return {"as written": call["arguments"]}


def _as_text(arguments: Json) -> dict[str, str]:
    return {name: _text(value) for name, value in arguments.items()}


def _text(value: object) -> str:
    if value and isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(f"- {item}" for item in value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
