"""A transcript arranged for reading: attempt by attempt, each call beside its result."""

import json
from contextlib import suppress
from dataclasses import dataclass, field

from core.codec import Json
from core.steps import Checked, Replied, ToolCall, ToolRan
from supervisor.journal.reader import Entry, Spend
from supervisor.views.cost import money_of
from supervisor.views.outcomes import AttemptOutcome
from supervisor.views.transcript import Line, Numbering
from supervisor.web.patches import FilePatch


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
    is_kept: bool = False  # from an earlier attempt, which paid for it

    def holds(self, seq: int) -> bool:
        results = [call.result for call in self.calls.values() if call.result]
        return any(line.entry.seq == seq for line in (self.line, *results))


@dataclass
class Attempt:
    number: int
    title: str
    result: AttemptOutcome | None = None  # only a subtask's attempts have one
    cards: list[Card] = field(default_factory=list)
    checks: list[Card] = field(default_factory=list)
    replies: list[Replied] = field(default_factory=list)  # its own
    kept_replies: int = 0
    files: list[FilePatch] = field(default_factory=list)

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(reply.model for reply in self.replies))

    @property
    def money(self) -> Json:
        return money_of(
            [Spend("", "", "", r.currency or "", 1, 0, 0, 0, r.cost, None, 0) for r in self.replies]
        )


def attempts_of(entries: list[Entry], outcomes: dict[int, AttemptOutcome]) -> list[Attempt]:
    attempts: dict[int, Attempt] = {}
    number = Numbering()
    for entry in entries:
        if not entry.role and not entry.attempt:
            continue
        if entry.attempt not in attempts:
            title = f"Attempt {entry.attempt}" if entry.attempt else "Log"
            attempts[entry.attempt] = Attempt(entry.attempt, title, outcomes.get(entry.attempt))
        for line in number([entry]):
            _place(attempts[entry.attempt], line)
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
    card = card_of(line)
    card.is_kept = attempt.result is not None and line.entry.seq < attempt.result.started_at
    if isinstance(step, Checked):
        attempt.checks.append(card)
    else:
        attempt.cards.append(card)
    if isinstance(step, Replied) and card.is_kept:
        attempt.kept_replies += 1
    elif isinstance(step, Replied):
        attempt.replies.append(step)


def _arguments(call: ToolCall) -> dict[str, str]:
    with suppress(ValueError, RecursionError):
        parsed = json.loads(call["arguments"])
        if isinstance(parsed, dict):
            return _as_text(parsed)
    return {"as written": call["arguments"]}


def _as_text(arguments: Json) -> dict[str, str]:
    return {name: _text(value) for name, value in arguments.items()}


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value and isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(f"- {item}" for item in value)
    if value and isinstance(value, list) and all(_is_a_file(item) for item in value):
        return "\n\n".join(f"{item['path']}:\n{item['content']}" for item in value)
    return json.dumps(value, ensure_ascii=False, indent=2)


def _is_a_file(item: object) -> bool:
    """As the examiner gives the files of a probe."""
    return isinstance(item, dict) and item.keys() == {"path", "content"}
