"""Writing to a terminal. Text from users, repositories and models cannot steer it."""

import json
import os
import re
import sys
import unicodedata
from collections.abc import Sequence

import typer

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
COLOURS = {
    **dict.fromkeys(["done", "landed", "unchanged", "ok"], "green"),
    **dict.fromkeys(["failed", "problem"], "red"),
    **dict.fromkeys(["waiting", "waiting_human", "held", "paused"], "yellow"),
    **dict.fromkeys(["planning", "running", "coding", "verifying", "merging"], "cyan"),
}


def harmless(text: str) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int) -> str:
    line = " ".join(harmless(text[: 4 * width]).split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def say(text: str = "", *, colour: str | None = None, bold: bool = False, err: bool = False) -> None:
    text = _writable(harmless(text), err)
    if _in_colour(err) and (colour or bold):
        text = typer.style(text, fg=colour, bold=bold)
    typer.echo(text, err=err)


def warn(text: str) -> None:
    say(text, err=True)


def emit_json(value: object) -> None:
    print(_escaped(json.dumps(value, ensure_ascii=sys.stdout.encoding.lower() != "utf-8")))


def table(
    head: Sequence[str], rows: Sequence[Sequence[object]], *, numbers: Sequence[int] = (), err: bool = False
) -> None:
    """`numbers` are the columns that are set to the right."""
    cells = [
        [harmless(f"{cell:,}" if isinstance(cell, int) else str(cell)).replace("\n", " ") for cell in row]
        for row in (head, *rows)
    ]
    widths = [max(_width(row[column]) for row in cells) for column in range(len(head))]
    coloured, lines = _in_colour(err), []
    for index, row in enumerate(cells):
        parts = []
        for column, cell in enumerate(row):
            padding = " " * (widths[column] - _width(cell))
            if coloured and (not index or cell in COLOURS):
                cell = typer.style(cell, fg=COLOURS.get(cell) if index else None, bold=not index)
            parts.append(padding + cell if column in numbers else cell + padding)
        lines.append("  ".join(parts).rstrip())
    typer.echo(_writable("\n".join(lines), err), err=err)


def _writable(text: str, err: bool) -> str:
    encoding = (sys.stderr if err else sys.stdout).encoding
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _escaped(json_text: str) -> str:
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", json_text)


def _in_colour(err: bool) -> bool:
    return (sys.stderr if err else sys.stdout).isatty() and not os.environ.get("NO_COLOR")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)
