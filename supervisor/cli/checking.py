"""The command that judges a change which anyone made."""

from pathlib import Path
from typing import Annotated

import typer

from core.errors import UsageError
from supervisor.cli.parameters import AsJson, actor, example
from supervisor.cli.reading import report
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
    sarif: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the findings here, as SARIF.")
    ] = None,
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
    if sarif and (sarif.is_dir() or not sarif.parent.is_dir()):
        raise UsageError(f"Cannot write {sarif}: --sarif takes a file in a folder that exists.")
    journal = start_check(home, config, request)
    try:
        carry_on(journal, config, as_json=as_json)
    except typer.Exit:
        if sarif:
            report(journal.run.id, sarif=True, output=sarif)
        raise
