"""The verifier's transcript."""

from collections.abc import Sequence
from dataclasses import replace

from core.steps import Checked, Record, Step
from supervisor.journal.state import SubtaskState
from supervisor.journal.writer import Journal


def verifier_log(journal: Journal, purpose: str, subtasks: Sequence[SubtaskState] = ()) -> Record:
    """Its steps show in the transcripts of `subtasks` too."""

    def record(step: Step) -> None:
        if isinstance(step, Checked):
            step = replace(step, purpose=purpose)
        if len(subtasks) == 1:
            journal.record(step, "verifier", subtasks[0].id, subtasks[0].attempts)
        else:
            journal.record(step, "verifier", also=subtasks)

    return record
