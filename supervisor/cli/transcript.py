"""A transcript as text."""

from typing import assert_never

from core.steps import Checked, Opened, Replied, Said, ToolRan
from supervisor.cli.output import say
from supervisor.money import show_amount
from supervisor.views.transcript import Line


class TranscriptPrinter:
    def __init__(self) -> None:
        self.shown = 0
        self._speaker: tuple[str, str, int] | None = None

    def show(self, line: Line) -> None:
        entry = line.entry
        if (speaker := (entry.role, entry.subtask, entry.attempt)) != self._speaker:
            self._speaker = speaker
            attempt = f", attempt {entry.attempt}" if entry.attempt else ""
            say(
                f"{chr(10) * bool(self.shown)}===== {entry.role} {entry.subtask}".rstrip() + attempt,
                bold=True,
            )
        self.shown += 1
        for title, colour, body in _parts(line):
            say(f"--- {title}", colour=colour)
            if body:
                say(body.removesuffix("\n"))


def _parts(line: Line) -> list[tuple[str, str, str]]:
    match step := line.step:
        case Opened():
            tools = "\n".join(
                f"{t['name']}({', '.join(t['parameters'].get('properties', ()))}): {t['description']}"
                for t in step.tools
            )
            return [
                ("system", "blue", step.system),
                ("tools", "blue", tools),
                ("user", "blue", step.shared + step.text),
            ]
        case Said():
            return [("user", "blue", step.text)]
        case Replied():
            usage = f"{step.input_tokens:,} in ({step.cached_tokens:,} cached), {step.output_tokens:,} out"
            cut = ", cut at its length limit" if step.stop == "length" else ""
            spent = f"{show_amount(step.cost, step.currency)}, {step.seconds:.1f} s"
            title = f"step {line.number}: {step.model} ({step.rule}), {usage}, {spent}{cut}"
            said = [f"(reasoning) {step.reasoning}" if step.reasoning else "", step.text]
            said += [f"> {call['name']} {call['arguments']}" for call in step.calls]
            return [(title, "magenta", "\n".join(filter(None, said)))]
        case ToolRan():
            asked = (
                ""
                if step.call_id
                else "".join(f"{name}: {value}\n" for name, value in step.arguments.items() if value)
            )
            decision = "" if step.decision == "allowed" else f", {step.decision}"
            return [_outcome(f"{step.tool}{decision}", step.ok, step.seconds, step.node, asked + step.result)]
        case Checked():
            details = (
                f", exit {step.exit_code}" if step.exit_code is not None else ""
            ) + ", cached" * step.cached
            return [
                _outcome(
                    f"{step.purpose}: {step.command}{details}",
                    step.passed,
                    step.seconds,
                    step.node,
                    step.output,
                )
            ]
        case _:
            assert_never(step)


def _outcome(title: str, ok: bool, seconds: float, node: str, body: str) -> tuple[str, str, str]:
    where = f" on {node}" if node else ""
    return f"{title}: {'ok' if ok else 'failed'}, {seconds:.1f} s{where}", "green" if ok else "red", body
