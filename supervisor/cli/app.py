"""The `oxherd` command."""

import gc
import os
import signal
import sys

import typer

from core.errors import UsageError
from supervisor.cli import checking, delivering, deploying, reading, running, serving, setup, steering
from supervisor.cli.output import emit_json, warn

app = typer.Typer(
    name="oxherd",
    help="Turns a refactor in words into a verified branch.",
    epilog='Start with: oxherd demo, oxherd check, or oxherd run "Rename get_user to fetch_user"',
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (checking, running, reading, steering, delivering, deploying, serving, setup):
    app.add_typer(group.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"oxherd {version('oxherd')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    pass


def collect_seldom() -> None:
    """Start-up makes many objects and frees few, so collecting them often only costs time."""
    gc.set_threshold(50_000, 20, 20)


def main() -> None:
    collect_seldom()
    try:
        app(prog_name="oxherd")
    except UsageError as error:
        warn(f"oxherd: {error}")
        if "--json" in sys.argv:
            emit_json({"error": str(error)})
        sys.exit(2)
    except SystemExit as end:
        # This is how typer ends on Ctrl-C.
        if end.code == 128 + signal.SIGINT:
            warn("oxherd: interrupted.")
        raise
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    finally:
        gc.freeze()
