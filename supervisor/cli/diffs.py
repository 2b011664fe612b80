"""A diff in the terminal: as a patch, as a list of files, or in groups."""

import posixpath
import re
import sys
from collections import defaultdict

from core.examination import Difference
from core.listing import counted
from supervisor.cli.output import harmless, say, table
from supervisor.views.review.grouping import Group, Section
from supervisor.views.review.patch import FileDiff
from supervisor.views.review.places import places_of, title_of, title_says_all

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_WIDTH = 120
_MARGIN = " " * 5


def show_patch(patch: bytes) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(patch)
        return
    for line in harmless(patch.decode(errors="replace")).splitlines():
        say(line, colour=_COLOURS.get(line[:1]), bold=line.startswith("diff "))


def show_stat(files: list[FileDiff]) -> None:
    if files:
        rows = [(file.path, file.added, file.removed, ", ".join(file.remarks)) for file in files]
        table(("File", "Added", "Removed", ""), rows, numbers=(1, 2))
    say(_totals(files))


def show_groups(sections: list[Section], differences: list[Difference]) -> None:
    if not sections:
        say("No changes.")
    if differences:
        say("== Differences in behaviour that a probe showed", bold=True)
    for difference in differences:
        say(f"{difference.kind}: {_single_line(difference.as_text())}")
    for section in sections:
        say(f"== {section.rank.value}", bold=True)
        for group in section.groups:
            say(f"@@ {_single_line(title_of(group))}", colour="cyan")
            for line in [] if title_says_all(group) else group.shown_lines:
                say(line.sign + line.exact if line else " ...", colour=line and _COLOURS.get(line.sign))
            if group.shape:
                say(_wrapped(_places_by_folder(group)))


def _totals(files: list[FileDiff]) -> str:
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return f"{counted(len(files), 'file')} changed, {counted(added, 'line')} added, {removed:,} removed"


def _places_by_folder(group: Group) -> list[str]:
    """As words to wrap: `shop/{cart.py:3,9 fees.py:12}`. A folder is named once."""
    folders: dict[str, list[str]] = defaultdict(list)
    for path, lines in places_of(group).items():
        folder, name = posixpath.split(_single_line(path))
        folders[folder].append(f"{name}:{','.join(lines)}" if lines else name)
    words = []
    for folder, names in folders.items():
        if folder and len(names) > 1:
            names[0], names[-1] = f"{folder}/{{{names[0]}", f"{names[-1]}}}"
        elif folder:
            names[0] = f"{folder}/{names[0]}"
        words += names
    return words


def _wrapped(words: list[str]) -> str:
    lines = ["  at"]
    for word in words:
        # A file with more places than a line holds is broken after a comma.
        pieces = re.split(r"(?<=\d,)", word) if len(_MARGIN + word) >= _WIDTH else [word]
        for piece in (f" {pieces[0]}", *pieces[1:]):
            if len(lines[-1] + piece) <= _WIDTH or lines == ["  at"]:
                lines[-1] += piece
            else:
                lines.append(_MARGIN + piece.removeprefix(" "))
    return "\n".join(lines)


def _single_line(text: str) -> str:
    return text.replace("\n", "\\n")
