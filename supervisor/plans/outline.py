"""A plan in words, as a tree."""

import posixpath
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from core.plan import Plan, Subtask, Terms, describe

_SHOWN_SUBTASKS = 200
_SHOWN_CODEMOD_LINES = 8
_SUBJECT_CHARS, _PLACE_CHARS = 72, 24


def headline(subtask: Subtask, width: int = _SUBJECT_CHARS) -> str:
    text = (subtask.title or subtask.instruction).strip().partition("\n")[0]
    sentence = " ".join(text.partition(". ")[0].partition("。")[0].split()).rstrip(".:")
    if len(sentence) <= width:
        return sentence
    return textwrap.wrap(sentence, width - 3, break_on_hyphens=False)[0] + "..."


def batch_headline(batch: Subtask, number: int) -> str:
    """Says where the batch's files are, and names them if that fits on a subject line."""
    paths = [PurePosixPath(path) for path in batch.files]
    folder = posixpath.commonpath([path.parent for path in paths]) if paths else ""
    names = ", ".join(path.stem for path in paths)
    named = f"{headline(batch)} ({folder}: {names})" if folder else f"{headline(batch)} ({names})"
    if len(named) <= _SUBJECT_CHARS and named.isprintable():
        return named
    while len(folder) > _PLACE_CHARS:
        folder = folder.partition("/")[2]
    place = f" ({folder}, part {number})" if folder and folder.isprintable() else f" (part {number})"
    return headline(batch, _SUBJECT_CHARS - len(place)) + place


def terms_in_words(terms: Terms) -> list[str]:
    return [
        *(f"verify: {describe(check)}" for check in terms.verify),
        *(f"done: {describe(check)}" for check in terms.done),
        *(f"not checked: {clause}" for clause in terms.unchecked),
        *(f"tests that may go or change: {c.tests} ({c.reason})" for c in terms.test_changes),
        *(f"tests that are red on purpose: {tests}" for tests in terms.known_failures),
        *(["gate: the tests run at the end, and the result is one commit"] if terms.gate == "end" else []),
    ]


def outline(
    plan: Plan, after: Mapping[str, Sequence[str]], owned: Mapping[str, Sequence[str]], run: str
) -> str:
    """What it leaves out, it says how to read: a person who approves a plan approves all of it."""
    in_full = f"Read them in the plan's TOML on the run's page, or with: oxherd status {run} --plan"
    shown = plan.subtasks[:_SHOWN_SUBTASKS]
    lines = []
    for subtask in shown:
        last = subtask is plan.subtasks[-1]
        lines.append(f"{'└─' if last else '├─'} {subtask.id}: {headline(subtask)}")
        details = "\n".join(_details(subtask, after[subtask.id], len(owned[subtask.id]), in_full))
        if details:
            lines.append(textwrap.indent(details, "     " if last else "│    ", lambda _: True))
    if len(plan.subtasks) > len(shown):
        lines.append(f"└─ and {len(plan.subtasks) - len(shown):,} more subtasks. {in_full}")
    return "\n".join([*lines, *terms_in_words(plan)])


def _details(subtask: Subtask, after: Sequence[str], matches: int, in_full: str) -> list[str]:
    each = subtask.each
    containing = f" containing {each.contains}" if each and each.contains else ""
    details = {
        "": subtask.instruction.strip() if subtask.instruction.strip(" .。\n") != headline(subtask) else "",
        "after: ": ", ".join(after),
        "each: ": f"{', '.join(each.glob)}{containing} ({matches:,} files now)" if each else "",
        "files: ": ", ".join(subtask.files),
        "run: ": _first_lines(subtask.run or "", in_full),
        "verify: ": "; ".join(map(describe, subtask.verify)),
        "model: ": subtask.model,
    }
    return [label + text for label, text in details.items() if text]


def _first_lines(codemod: str, in_full: str) -> str:
    lines = codemod.rstrip("\n").split("\n")
    hidden = len(lines) - _SHOWN_CODEMOD_LINES
    if hidden < _SHOWN_CODEMOD_LINES:
        return codemod
    return "\n".join([*lines[:_SHOWN_CODEMOD_LINES], f"[{hidden:,} more lines will also run. {in_full}]"])
