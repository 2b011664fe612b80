"""Commands that answer, steer or stop a run."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from supervisor.cli.output import emit_json, say
from supervisor.cli.parameters import AsJson, Budget, Detach, RunName, actor, example, find_run
from supervisor.journal.reader import Reader
from supervisor.views.status import status_json

if TYPE_CHECKING:
    from supervisor.journal.writer import Journal

commands = typer.Typer()
AskKey = Annotated[
    str, typer.Option("--ask", metavar="KEY", help="Which one, when several wait.", show_default=False)
]


@commands.command(epilog=example("oxherd resume last --budget 20"))
def resume(run: RunName, budget: Budget = None, detach: Detach = False, as_json: AsJson = False) -> None:
    """Go on with a run that was paused, interrupted or killed."""
    from supervisor.actions import steer

    _go_on(run, lambda reader, run_id: steer.resume(reader, run_id, actor(), budget), detach, as_json)


@commands.command(epilog=example("oxherd approve last", "oxherd approve last --plan edited.toml"))
def approve(
    run: RunName,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="Run this edited plan instead.")] = None,
    ask: AskKey = "",
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Accept what a run is waiting on: a plan, held changes to tests, or a command."""
    from core.plan_format import WrittenPlan
    from supervisor.actions import steer
    from supervisor.toml_files import read_toml

    edited = read_toml(plan, WrittenPlan).as_plan() if plan else None
    _go_on(run, lambda reader, run_id: steer.approve(reader, run_id, actor(), ask, edited), detach, as_json)


@commands.command(epilog=example('oxherd deny last --feedback "Leave the docs alone"'))
def deny(
    run: RunName,
    feedback: Annotated[
        str, typer.Option(metavar="TEXT", help="What to do instead.", show_default=False)
    ] = "",
    ask: AskKey = "",
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Refuse what a run is waiting on. A plan is drafted again if you give feedback, and cancelled if not."""
    from supervisor.actions import steer

    _go_on(run, lambda reader, run_id: steer.deny(reader, run_id, actor(), ask, feedback), detach, as_json)


@commands.command(epilog=example('oxherd answer last "Keep the old name in the public API"'))
def answer(
    run: RunName,
    text: Annotated[str, typer.Argument(help="Your answer.")],
    ask: AskKey = "",
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Answer an agent's question, or advise a run that has stalled."""
    from supervisor.actions import steer

    _go_on(run, lambda reader, run_id: steer.answer(reader, run_id, actor(), text, ask), detach, as_json)


@commands.command(epilog=example('oxherd tell last "Use pathlib in new code"'))
def tell(run: RunName, text: Annotated[str, typer.Argument(help="Your note.")]) -> None:
    """Add a note to every agent's next model call."""
    from supervisor.actions import steer

    reader, run_id = find_run(run)
    steer.tell(reader, run_id, actor(), text)
    say(f"The next model calls of run {run_id} will have it.")


@commands.command(epilog=example("oxherd cancel last"))
def cancel(run: RunName, as_json: AsJson = False) -> None:
    """Stop a run. What has landed is delivered, and `resume` can still go on with it."""
    from supervisor.actions import steer

    reader, run_id = find_run(run)
    steer.cancel(reader, run_id, actor())
    _show(reader, run_id, as_json)


@commands.command(epilog=example("oxherd apply last"))
def apply(run: RunName) -> None:
    """Put a run's own changes into your working tree, or change nothing if they do not fit."""
    from supervisor.actions import results

    reader, run_id = find_run(run)
    applied = results.apply(reader, run_id)
    say(
        "Applied to your working tree; nothing was staged."
        if applied
        else "Your working tree already has these changes."
    )


def _go_on(run: str, act: Callable[[Reader, str], "Journal | None"], detach: bool, as_json: bool) -> None:
    from supervisor.cli.foreground import carry_on
    from supervisor.config import user_config

    reader, run_id = find_run(run)
    config = user_config(reader.home)
    journal = act(reader, run_id)
    if journal:
        carry_on(journal, config, detached=detach, as_json=as_json)
    _show(reader, run_id, as_json)


def _show(reader: Reader, run_id: str, as_json: bool) -> None:
    state = reader.state(run_id)
    if as_json:
        emit_json(status_json(state))
    else:
        say(f"Run {run_id} is {state.run.status}. See it with: oxherd status {run_id}")
