"""Commands for setting up and tidying."""

from pathlib import Path
from typing import Annotated

import typer

from supervisor.cli.output import emit_json, say, table
from supervisor.cli.parameters import AsJson, example
from supervisor.home import Home
from supervisor.journal.reader import Reader

commands = typer.Typer()


@commands.command(epilog=example("oxherd init"))
def init() -> None:
    """Write an oxherd.toml for this repository, with its test command."""
    from supervisor.actions import housekeeping

    path, command = housekeeping.init(Path.cwd())
    verify = (
        f"It verifies with `{command}`; change that if it is wrong."
        if command
        else "Put your test command in its `verify`."
    )
    say(f"Wrote {path}. {verify}\nNext: oxherd doctor")


@commands.command(epilog=example("oxherd doctor"))
def doctor(
    live: Annotated[
        bool,
        typer.Option(
            "--live",
            help="Also call each model three times, to prove its key, tools, usage and caching. This costs a little.",
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check the configuration, the keys and the sandbox, run the project's tests there, and say what to fix."""
    from supervisor.actions import housekeeping

    found = housekeeping.doctor(Home.find(), Path.cwd(), lambda line: say(line, err=True), live=live)
    if as_json:
        emit_json([vars(diagnosis) for diagnosis in found])
    else:
        rows = [(d.name, "ok" if d.ok else "problem", d.detail.partition("\n")[0]) for d in found]
        table(("Part", "State", "Detail"), rows)
        # Lines that are to be copied must keep their breaks.
        for diagnosis in found:
            if "\n" in diagnosis.detail:
                say(f"\n{diagnosis.name}: {diagnosis.detail}")
    raise typer.Exit(0 if all(diagnosis.ok for diagnosis in found) else 2)


@commands.command(epilog=example("oxherd clean", "oxherd clean --forget 3fa9"))
def clean(
    forget: Annotated[
        list[str] | None, typer.Option(metavar="RUN", help="Also delete this run's record. Repeatable.")
    ] = None,
) -> None:
    """Free disk space: workspaces, caches and leftover containers. Runs and branches are kept."""
    from supervisor.actions import housekeeping

    reader = Reader(Home.find())
    forgotten = list(dict.fromkeys(reader.resolve(name) for name in forget or ()))
    projects, orphans = housekeeping.clean(reader, forgotten)
    say(
        f"Projects cleaned: {projects}. Leftover sandboxes removed: {orphans}. Runs forgotten: {len(forgotten)}."
    )
