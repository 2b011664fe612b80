"""Writes docs/commands.md from the command line's own help. A test fails when the page is stale."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from supervisor.cli.app import app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
INTRODUCTION = """# Commands

<!-- Written by `make docs`. -->

`RUN` is a run's id, a unique prefix of it, or `last`: the newest run in the repository that you are in, or else the
newest of all. With `--json`, stdout holds one JSON value and progress goes to stderr.
`oxherd --install-completion` sets up your shell.

| Exit code | Meaning |
|---|---|
| 0 | Done and verified |
| 1 | Failed, incomplete or cancelled |
| 2 | Bad usage or configuration |
| 3 | Paused, or waiting for a person; it can go on |
"""


def contexts(command: Any = None, name: str = "oxherd", parent: Any = None) -> Iterator[Any]:
    """One for each command that a person can run."""
    command = command or typer.main.get_command(app)
    context = command.context_class(
        command, info_name=name, parent=parent, terminal_width=100, max_content_width=100
    )
    if not hasattr(command, "commands"):
        yield context
    for inner_name, inner in getattr(command, "commands", {}).items():
        if not inner.hidden:
            yield from contexts(inner, inner_name, context)


def page() -> str:
    sections = (
        f"## {context.command_path}\n\n```text\n{context.get_help()}\n```\n" for context in contexts()
    )
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
