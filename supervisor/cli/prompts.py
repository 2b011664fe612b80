"""Asking at the terminal. A reply takes the same path as the command of the same name."""

import typer

from core.errors import UsageError
from supervisor.actions import steer
from supervisor.cli.output import warn
from supervisor.cli.parameters import actor
from supervisor.cli.summary import show_ask
from supervisor.journal.reader import Reader
from supervisor.journal.state import Ask
from supervisor.journal.writer import Journal

_YES, _NO = ("y", "yes", "approve"), ("n", "no", "deny")
_QUESTIONS = {
    "question": "Your answer, or deny to go on without one",
    "stalled": "Advice for another plan, or deny to end the run",
}


def reply_at_prompt(reader: Reader, run_id: str, ask: Ask) -> Journal | None:
    """The run, to go on with. None when the person leaves it for later, or someone else has answered."""
    show_ask(ask)
    question = _QUESTIONS.get(ask.kind, "Approve? y, n, or say what to change")
    while True:
        try:
            text: str = typer.prompt(
                f"\n{question} (Enter decides later)", default="", show_default=False
            ).strip()
        except typer.Abort:
            return None
        except UnicodeDecodeError:
            warn("oxherd: That is not valid UTF-8 text. Check your terminal's encoding.")
            continue
        if not text:
            return None
        try:
            return _send(reader, run_id, ask, text)
        except UsageError as error:
            warn(f"oxherd: {error}")
            if ask not in reader.run(run_id).asks:
                return None


def _send(reader: Reader, run_id: str, ask: Ask, text: str) -> Journal | None:
    word = text.lower()
    # "Yes" and "no" are answers to a question like any other.
    if ask.kind == "question" and word != "deny":
        return steer.answer(reader, run_id, actor(), text, ask.key)
    if word in _YES:
        return steer.approve(reader, run_id, actor(), ask.key)
    if word in _NO:
        return steer.deny(reader, run_id, actor(), ask.key)
    if ask.kind == "stalled":
        return steer.answer(reader, run_id, actor(), text, ask.key)
    return steer.deny(reader, run_id, actor(), ask.key, feedback=text)
