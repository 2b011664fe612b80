"""Commit messages."""

import textwrap

from supervisor.journal.state import SubtaskState
from supervisor.plans.outline import batch_headline, headline

_BODY_CHARS = 4_000


def commit_message(run: str, subtask: SubtaskState, summary: str) -> str:
    spec = subtask.spec
    subject = batch_headline(spec, subtask.position[-1]) if subtask.parent else headline(spec)
    body = summary.strip() or spec.instruction.strip()
    paragraphs = [subject]
    if body.rstrip(".。") != subject:
        lines = body[:_BODY_CHARS].split("\n")
        paragraphs.append(
            "\n".join(
                textwrap.fill(line, 72, break_long_words=False, break_on_hyphens=False) for line in lines
            )
        )
    return "\n\n".join([*paragraphs, f"Oxherd-Run: {run}\nOxherd-Subtask: {subtask.id}\n"])
