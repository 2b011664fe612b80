"""Subtasks that the final gate adds, to send what it found straight back to a coder."""

import itertools

from core.examination import Examination
from core.plan import Subtask
from supervisor.journal.state import Mending, Planned, TaskState

_REGRESSIONS = """\
The refactor is complete and its tests pass, but it changed behaviour that it should have kept. Put the old behaviour \
back, and keep the refactor. `finish` runs the probe below, which you cannot change. If the goal asks for these \
differences, give_up and say so, and a person will decide.

{witnesses}"""


def mending_of_regressions(state: TaskState, examination: Examination) -> Planned:
    showing = [part for part in examination.parts if any(kept.regressions for kept in part.probes)]
    files = sorted({covered.path for part in showing for covered in part.covered})
    instruction = _REGRESSIONS.format(witnesses=examination.witnesses())
    return _planned(state, "regressions", "Restore behaviour that the refactor changed", instruction, files)


def _planned(state: TaskState, mends: Mending, title: str, instruction: str, files: list[str]) -> Planned:
    names = (f"mend-{number}" for number in itertools.count(1))
    name = next(name for name in names if name not in state.subtasks)
    spec = Subtask(id=name, instruction=instruction, title=title, files=files)
    return Planned(spec, [state.next_position()], [], rests_on_all_before=True, mends=mends)
