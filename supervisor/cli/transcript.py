"""A transcript as text: as a story, or exactly as it was sent and received."""

import json
import re
from typing import NamedTuple, assert_never

from core.listing import counted
from core.steps import Checked, Opened, Replied, Said, ToolCall, ToolRan
from supervisor.cli.output import say
from supervisor.money import show_amount
from supervisor.views.transcript import Line

_COLOUR_CODES = re.compile(r"\x1b\[[0-9;:]*[mK]|\x1b\(B")
_KEPT_LINES = 15  # at each end of an output
_KEPT_LINES_OF_A_BRIEF = 40
_LONGEST_LINE = 1_000


class _Part(NamedTuple):
    title: str
    colour: str
    body: str


class TranscriptPrinter:
    def __init__(self, *, exact: bool) -> None:
        self.shown = 0
        self._exact = exact
        self._speaker: tuple[str, str, int] | None = None

    def show(self, line: Line) -> None:
        entry = line.entry
        speaker = (entry.role, entry.subtask, entry.attempt)
        if speaker != self._speaker:
            if self._speaker:
                say()
            self._speaker = speaker
            attempt = f", attempt {entry.attempt}" if entry.attempt else ""
            say(f"===== {entry.role} {entry.subtask}".rstrip() + attempt, bold=True)
        self.shown += 1
        for title, colour, body in self._parts(line):
            say(f"--- {title}", colour=colour)
            if body:
                say(body.removesuffix("\n"))

    def _parts(self, line: Line) -> list[_Part]:
        step = line.step
        match step:
            case Opened():
                return self._opening(step)
            case Said():
                return [_Part("user", "blue", self._folded(step.text, _KEPT_LINES_OF_A_BRIEF))]
            case Replied():
                return [self._reply(step, line.number)]
            case ToolRan():
                arguments = {} if step.call_id else step.arguments
                asked = "".join(f"{name}: {value}\n" for name, value in arguments.items() if value)
                decision = "" if step.decision == "allowed" else f", {step.decision}"
                body = self._folded(asked) + self._folded(step.result)
                return [_outcome(f"{step.tool}{decision}", step.ok, step.seconds, step.node, body)]
            case Checked():
                title = f"{step.purpose}: {step.command}"
                title += "" if step.exit_code is None else f", exit {step.exit_code}"
                title += ", cached" if step.cached else ""
                return [_outcome(title, step.passed, step.seconds, step.node, self._folded(step.output))]
            case _:
                assert_never(step)

    def _opening(self, step: Opened) -> list[_Part]:
        message = "".join(self._folded(text, _KEPT_LINES_OF_A_BRIEF) for text in (step.shared, step.text))
        if not self._exact:
            title = f"system prompt and {counted(len(step.tools), 'tool')}: see them with --exact"
            return [_Part(title, "blue", ""), _Part("user", "blue", message)]
        tools = "\n".join(
            f"{tool['name']}({', '.join(tool['parameters'].get('properties', ()))}): {tool['description']}"
            for tool in step.tools
        )
        return [
            _Part("system", "blue", step.system),
            _Part("tools", "blue", tools),
            _Part("user", "blue", message),
        ]

    def _reply(self, step: Replied, number: int) -> _Part:
        usage = f"{step.input_tokens:,} in ({step.cached_tokens:,} cached), {step.output_tokens:,} out"
        cut = ", cut at its length limit" if step.stop == "length" else ""
        spent = f"{show_amount(step.cost, step.currency)}, {step.seconds:.1f} s"
        said = [f"(reasoning) {self._folded(step.reasoning)}" if step.reasoning else "", step.text]
        said += [self._call(call) for call in step.calls]
        title = f"step {number}: {step.model} ({step.rule}), {usage}, {spent}{cut}"
        return _Part(title, "magenta", "\n".join(filter(None, said)))

    def _call(self, call: ToolCall) -> str:
        try:
            arguments = None if self._exact else json.loads(call["arguments"])
        except (ValueError, RecursionError):
            arguments = None
        if not isinstance(arguments, dict):
            return f"> {call['name']} {self._folded(call['arguments'])}"
        lines = [f"> {call['name']}"]
        for name, value in arguments.items():
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            own = self._folded(text).removesuffix("\n").split("\n")
            lines += (
                [f"  {name}: {own[0]}"] if len(own) == 1 else [f"  {name}:", *(f"    {row}" for row in own)]
            )
        return "\n".join(lines)

    def _folded(self, text: str, kept: int = _KEPT_LINES) -> str:
        if self._exact:
            return text
        lines = _COLOUR_CODES.sub("", text).split("\n")
        hidden = len(lines) - 2 * kept
        if hidden > kept:
            lines[kept:-kept] = [f"[{hidden:,} lines folded: see them with --exact]"]
        return "\n".join(map(_clipped, lines))


def _clipped(line: str) -> str:
    hidden = len(line) - _LONGEST_LINE
    if hidden <= _LONGEST_LINE:
        return line
    return f"{line[:_LONGEST_LINE]} [{hidden:,} characters folded: see them with --exact]"


def _outcome(title: str, ok: bool, seconds: float, node: str, body: str) -> _Part:
    where = f" on {node}" if node else ""
    return _Part(
        f"{title}: {'ok' if ok else 'failed'}, {seconds:.1f} s{where}", "green" if ok else "red", body
    )
