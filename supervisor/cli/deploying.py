"""Commands that put a result live."""

import typer

commands = typer.Typer()
