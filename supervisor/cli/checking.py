"""The command that judges a change which anyone made."""

from pathlib import Path
from typing import Annotated

import typer

from supervisor.cli.parameters import AsJson, actor, example
from supervisor.cli.running import NoExamine, Verify
from supervisor.home import Home

commands = typer.Typer()


@commands.command(
    epilog=example(
        "oxherd check", 'oxherd check tidy-fees --base main --goal "Simplify the fees" --verify "pytest -q"'
    )
)
def check(
    ref: Annotated[
        str | None,
        typer.Argument(help="A branch, tag or commit. Default: the working tree.", show_default=False),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(
            metavar="REF", help="Compare from the merge base with this. Default: the default branch."
        ),
    ] = None,
    goal: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="What the change is meant to do. Default: keep behaviour."),
    ] = None,
    verify: Verify = None,
    done: Annotated[
        list[str] | None,
        typer.Option(metavar="CMD", help="A command that must pass after the change. Repeatable."),
    ] = None,
    no_examine: NoExamine = False,
    as_json: AsJson = False,
) -> None:
    """Judge a change that anyone made, and say whether it keeps behaviour. It needs no key."""
    from supervisor.actions.check import CheckRequest, start_check
    from supervisor.cli.foreground import carry_on
    from supervisor.config import user_config

    home = Home.find()
    config = user_config(home)
    request = CheckRequest(
        Path.cwd(), actor(), ref, base, goal, verify or (), done or (), examine=not no_examine
    )
    carry_on(start_check(home, config, request), config, as_json=as_json)
