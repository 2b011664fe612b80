"""Arguments and options that several commands share."""

import getpass
import os
from typing import Annotated

import typer

from core.errors import UsageError
from supervisor.home import Home
from supervisor.journal.reader import Reader


def _complete_run(incomplete: str) -> list[str]:
    return [
        name
        for name in ("last", *(run.id for run in Reader(Home.find()).runs(30)))
        if name.startswith(incomplete)
    ]


def _complete_subtask(ctx: typer.Context, incomplete: str) -> list[str]:
    try:
        reader, run = find_run(ctx.params.get("run") or "last")
    except UsageError:
        return []
    return [name for name in reader.stored_state(run).subtasks if name.startswith(incomplete)]


_RUN = typer.Argument(
    metavar="RUN", help="A run's id, a unique prefix of it, or `last`.", autocompletion=_complete_run
)
_SUBTASK = typer.Argument(metavar="SUBTASK", help="A subtask's id.", autocompletion=_complete_subtask)
RunName = Annotated[str, _RUN]
RunNames = Annotated[list[str] | None, _RUN]
SubtaskName = Annotated[str, _SUBTASK]
AnySubtask = Annotated[str | None, _SUBTASK]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value; progress goes to stderr.")]
Detach = Annotated[bool, typer.Option("--detach", help="Go on in the background, and return at once.")]
Budget = Annotated[
    str | None, typer.Option(metavar="MONEY", help="The most that the run may cost: 5, 2USD or 20CNY+3USD.")
]
ModelName = Annotated[
    str | None, typer.Option("--model", metavar="MODEL", help="A table of config.toml, or a model's id.")
]


def find_run(name: str) -> tuple[Reader, str]:
    reader = Reader(Home.find())
    return reader, reader.resolve(name.encode(errors="replace").decode())


def actor() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"


def example(*commands: str) -> str:
    """For a command's epilog. \\b keeps the lines as they are."""
    return "\b\nExample:\n" + "\n".join(f"  {command}" for command in commands)
