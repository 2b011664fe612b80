"""The audit log: a line for each tool call, check and act of a person. It adds up to the cost report."""

import hashlib
import json
from collections.abc import Iterator

from core.codec import Json
from core.steps import Checked, Replied, ToolRan
from supervisor.journal.events import Asked, Noted
from supervisor.journal.reader import Entry, Reader
from supervisor.views.acts import Act, acts_of_people
from supervisor.views.transcript import Line, Numbering, timestamp

_PREFIX_CHARS = 120


def audit_lines(reader: Reader, run: str) -> Iterator[Json]:
    number = Numbering()
    # A reply's tokens go on the line of its first tool call, or on a line of their own if it has none.
    unbilled: dict[tuple[str, str], Line] = {}
    models: dict[tuple[str, str], str] = {}
    acts = acts_of_people(reader, run)
    in_journal = {act.seq: act for act in acts}
    on_releases = [act for act in acts if not act.seq]
    for entry in reader.entries(run):
        while on_releases and on_releases[0].ts < entry.ts:
            yield _act_line(run, on_releases.pop(0), None)
        if entry.seq in in_journal:
            yield _act_line(run, in_journal[entry.seq], entry)
        ask = entry.event
        if isinstance(ask, Asked) and ask.kind == "permission":
            asker = {"role": "coder" if ask.subtask else "planner", "decision": "asked"}
            yield _line(run, entry, 0, "ask", {"ask": ask.key, "text": ask.text}) | asker
        for line in number([entry]):
            step, speaker = line.step, (entry.role, entry.subtask)
            if isinstance(step, Replied):
                if speaker in unbilled:
                    yield _bare_reply(run, unbilled.pop(speaker))
                unbilled[speaker], models[speaker] = line, step.model
                if not step.calls:
                    yield _bare_reply(run, unbilled.pop(speaker))
            elif isinstance(step, ToolRan):
                outcome = {
                    "exit_code": int(not step.ok) if step.exit_code is None else step.exit_code,
                    "decision": step.decision,
                }
                called = _line(run, entry, line.number, step.tool, step.arguments, step.seconds) | outcome
                if step.call_id:
                    called |= {"model": models.get(speaker), **_billed(unbilled.pop(speaker, None))}
                yield called
            elif isinstance(step, Checked):
                outcome = {"exit_code": int(not step.passed) if step.exit_code is None else step.exit_code}
                yield (
                    _line(run, entry, line.number, "check", {"command": step.command}, step.seconds) | outcome
                )
    yield from (_bare_reply(run, line) for line in unbilled.values())
    yield from (_act_line(run, act, None) for act in on_releases)


def _line(run: str, entry: Entry, step: int, tool: str, arguments: Json, seconds: float = 0) -> Json:
    return {
        "ts": timestamp(entry.ts),
        "task_id": run,
        "subtask": entry.subtask or None,
        "attempt": entry.attempt,
        "step": step,
        "role": entry.role,
        "tool": tool,
        "args_digest": _digest(arguments),
        "exit_code": None,
        "duration_ms": round(seconds * 1000),
        "model": None,
        "tokens": {"in": 0, "out": 0},
    }


def _digest(arguments: Json) -> str:
    text = json.dumps(arguments, ensure_ascii=False)
    if len(text) <= _PREFIX_CHARS:
        return text
    return (
        f"{text[:_PREFIX_CHARS]}... sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]}"
    )


def _billed(line: Line | None) -> Json:
    reply = line.step if line else None
    if not isinstance(reply, Replied):
        return {}
    return {
        "model": reply.model,
        "rule": reply.rule,
        "tokens": {"in": reply.input_tokens, "out": reply.output_tokens},
    }


def _bare_reply(run: str, line: Line) -> Json:
    return _line(run, line.entry, line.number, "(no tool)", {}) | _billed(line)


def _act_line(run: str, act: Act, entry: Entry | None) -> Json:
    entry = entry or Entry(0, act.ts, "", "", 0, act.actor, Noted(act.verb, act.words))
    person = {"role": "person", "actor": act.actor, "words": act.words}
    return _line(run, entry, 0, act.verb, act.arguments) | person
