"""Driving a run in this process: its progress, its questions, its outcome and its exit code."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from core.codec import Json
from supervisor.actions.detach import detach
from supervisor.cli.deploying import EXIT_CODES, deploy_result, show_result
from supervisor.cli.output import emit_json, say, warn
from supervisor.cli.progress import ProgressLog
from supervisor.cli.prompts import reply_at_prompt
from supervisor.cli.summary import show_outcome
from supervisor.config import UserConfig
from supervisor.engine.ending import Stop
from supervisor.journal.events import StatusChanged
from supervisor.journal.reader import Reader
from supervisor.journal.writer import Journal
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
        if as_json:
            emit_json(status_json(journal.state))
        else:
            say(journal.run.id)
        raise typer.Exit
    if journal.run.options.replay:
        warn(REPLAY_NOTICE)
    if sys.stdin.isatty() and sys.stdout.isatty() and not as_json:
        journal, stop = _watch_and_ask(journal, config)
    else:
        stop = watch(journal, config, stays=True)
    with journal:
        if stop.bad_usage or (as_json and stop.reason):
            warn(f"oxherd: {stop.reason}")
        if as_json and stop.status == "waiting_human":
            warn(f"oxherd: it is waiting for you. See why with: oxherd status {journal.run.id}")
        if not as_json and not stop.bad_usage:
            show_outcome(journal.reader, journal.state, stop)
        code = exit_code(stop)
        more: Json = {"error": stop.reason} if code in (1, 2) else {}
        if stop.status == "done" and journal.run.options.deploy:
            result = deploy_result(journal, config)
            code = EXIT_CODES[result["status"]]
            more = {"deploy": result} | ({"error": result["error"]} if "error" in result else {})
            show_result(result, err=as_json)
        if as_json:
            emit_json(status_json(journal.state) | more)
    raise typer.Exit(code)


def watch(journal: Journal, config: UserConfig, *, stays: bool) -> Stop:
    try:
        from supervisor.engine.driver import drive

        with _progress(journal):
            return drive(journal, config, stays=stays)
    except KeyboardInterrupt:
        # The driver has a handler of its own, so this came just before its work or just after.
        stop = Stop("paused", "It was interrupted.")
        journal.append(StatusChanged(stop.status, stop.reason))
        return stop


def exit_code(stop: Stop) -> int:
    if stop.bad_usage:
        return 2
    if stop.status == "done":
        return 0
    return 1 if stop.status in ("failed", "cancelled") else 3


@contextmanager
def _progress(journal: Journal) -> Iterator[None]:
    if sys.stderr.isatty():
        from supervisor.cli.live import live_view

        with live_view(journal):
            yield
        return

    log = ProgressLog()
    journal.listeners.append(log.print_entry)
    journal.progress_listeners.append(log.print_progress)
    try:
        yield
    finally:
        journal.listeners.remove(log.print_entry)
        journal.progress_listeners.remove(log.print_progress)


def _watch_and_ask(journal: Journal, config: UserConfig) -> tuple[Journal, Stop]:
    while True:
        stop = watch(journal, config, stays=False)
        if stop.status != "waiting_human" or stop.bad_usage or not journal.run.asks:
            return journal, stop
        # The run is let go while the prompt is open, so that it can be answered from anywhere else too.
        journal.close()
        reader, run_id = Reader(journal.home), journal.run.id
        answered = reply_at_prompt(reader, run_id, journal.run.asks[0])
        if answered is None:
            state = reader.state(run_id)
            show_outcome(reader, state)
            raise typer.Exit(exit_code(Stop(state.run.status)))
        journal = answered
