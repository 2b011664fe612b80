"""Driving a run in this process: its progress, its questions, its outcome and its exit code."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

import typer

from supervisor.actions.detach import detach
from supervisor.cli.deploying import EXIT_CODES, deploy_result, show_result
from supervisor.cli.output import emit_json, say, warn
from supervisor.cli.parameters import actor
from supervisor.cli.progress import progress_line
from supervisor.cli.summary import show_ask, show_outcome
from supervisor.config import UserConfig
from supervisor.engine.ending import Stop
from supervisor.journal.events import Answered
from supervisor.journal.reader import Entry
from supervisor.journal.state import Ask, Json
from supervisor.journal.writer import Journal, post
from supervisor.views.status import status_json

REPLAY_NOTICE = (
    "The model replies are recorded. The sandbox, the edits, the tests and the merges all run live."
)


def carry_on(
    journal: Journal, config: UserConfig, *, detached: bool = False, as_json: bool = False
) -> NoReturn:
    if detached:
        detach(journal)
        warn(f"Running in the background. See it with: oxherd status {journal.run.id}")
        emit_json(status_json(journal.state)) if as_json else say(journal.run.id)
        raise typer.Exit
    prompts = sys.stdin.isatty() and sys.stdout.isatty() and not as_json
    with journal:
        if journal.run.options.get("replay"):
            warn(REPLAY_NOTICE)
        stop = watch(journal, config, stays=not prompts)
        while prompts and stop.status == "waiting_human" and not stop.bad_usage and _asked(journal):
            stop = watch(journal, config, stays=False)
        if stop.bad_usage or (as_json and stop.reason):
            warn(f"oxherd: {stop.reason}")
        if as_json and stop.status == "waiting_human":
            warn(f"oxherd: it is waiting for you. See why with: oxherd status {journal.run.id}")
        if not as_json and not stop.bad_usage:
            show_outcome(journal.reader, journal.state, stop)
        code = exit_code(stop)
        more: Json = {"error": stop.reason} if code in (1, 2) else {}
        if stop.status == "done" and journal.run.options.get("deploy"):
            result = deploy_result(journal, config)
            code = EXIT_CODES[result["status"]]
            more = {"deploy": result} | ({"error": result["error"]} if "error" in result else {})
            show_result(result, err=as_json)
        if as_json:
            emit_json(status_json(journal.state) | more)
    raise typer.Exit(code)


def watch(journal: Journal, config: UserConfig, *, stays: bool) -> Stop:
    from supervisor.engine.driver import drive

    with _progress(journal):
        return drive(journal, config, stays=stays)


def exit_code(stop: Stop) -> int:
    return 2 if stop.bad_usage else {"done": 0, "paused": 3, "waiting_human": 3}.get(stop.status, 1)


@contextmanager
def _progress(journal: Journal) -> Iterator[None]:
    if sys.stderr.isatty():
        from supervisor.cli.live import live_view

        with live_view(journal):
            yield
        return

    def print_line(entry: Entry) -> None:
        # Whoever was reading may have gone, and that must not stop the run.
        with suppress(OSError):
            if line := progress_line(entry):
                warn(line)

    journal.listeners.append(print_line)
    try:
        yield
    finally:
        journal.listeners.remove(print_line)


def _asked(journal: Journal) -> bool:
    """False when the person leaves it for later."""
    ask = journal.run.asks[0]
    show_ask(ask)
    try:
        answer = _prompt(ask)
    except typer.Abort:
        return False
    if answer:
        post(journal.reader, journal.run.id, answer, actor())
    return bool(answer)


def _prompt(ask: Ask) -> Answered | None:
    takes_words = ask["kind"] in ("question", "stalled")
    question = "Your answer" if takes_words else "Approve? y, n, or say what to change"
    text: str = typer.prompt(f"\n{question} (Enter decides later)", default="", show_default=False).strip()
    if not text:
        return None
    if takes_words:
        return Answered(ask["key"], True, text)
    word = text.lower()
    return Answered(ask["key"], word in ("y", "yes"), "" if word in ("y", "yes", "n", "no") else text)
