"""Commands for the pages and the team server."""

import typer

commands = typer.Typer()
