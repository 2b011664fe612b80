"""Subtasks that the final gate adds, to send what it found straight back to a coder."""

import itertools
from collections.abc import Mapping, Sequence

from agents.languages.registry import is_code
from agents.runtime.tools.clipping import head_and_tail
from core.examination import Examination
from core.listing import in_a_row
from core.plan import Subtask
from core.results import TestId
from supervisor.journal.state import Mending, Planned, SubtaskState, TaskState

_REGRESSIONS = """\
The refactor is complete and its tests pass, but it changed behaviour that it should have kept. Put the old behaviour \
back, or what a line says that it should show, and keep the refactor. `finish` runs the probe below, which you cannot \
change. If the goal asks for these differences, give_up and say so, and a person will decide.

{witnesses}"""

_TESTS = """\
Every subtask of the refactor has landed, and the whole suite shows that some of them broke tests. Mend the code so \
that these pass again, and keep the refactor.

{culprits}

{output}"""


def mending_of_tests(state: TaskState, culprits: Mapping[str, Sequence[TestId]], output: str) -> Planned:
    subtasks = [state.subtasks[name] for name in culprits]
    sections = [
        f"Subtask {s.id} broke {in_a_row([*map(str, culprits[s.id])], 10)}. It was told: {s.spec.instruction}"
        for s in subtasks
    ]
    instruction = _TESTS.format(culprits="\n\n".join(sections), output=head_and_tail(output, 8_000))
    files = sorted({path for subtask in subtasks for path in (*subtask.changed, *subtask.spec.files)})
    return _planned(state, "tests", f"Mend the tests that {in_a_row(culprits, 3)} broke", instruction, files)


def mending_of_regressions(state: TaskState, examination: Examination) -> Planned:
    showing = [part for part in examination.parts if any(kept.regressions for kept in part.probes)]
    probed = sorted({covered.path for part in showing for covered in part.covered})
    # A probe runs code, so a workflow or a Dockerfile is seldom the cause of what it shows.
    files = [path for path in probed if is_code(path)] or probed
    instruction = _REGRESSIONS.format(witnesses=examination.witnesses())
    return _planned(state, "regressions", "Restore behaviour that the refactor changed", instruction, files)


def landed_work(state: TaskState) -> list[SubtaskState]:
    """The plan's subtasks that a mend builds on."""
    return [one for one in state.subtasks.values() if one.commit and not one.mends and not one.undone]


def _planned(state: TaskState, mends: Mending, title: str, instruction: str, files: list[str]) -> Planned:
    names = (f"mend-{number}" for number in itertools.count(1))
    name = next(name for name in names if name not in state.subtasks)
    spec = Subtask(
        id=name, instruction=instruction, title=title, files=files, verify=list(state.run.agreed.done)
    )
    return Planned(spec, [state.next_position()], [], rests_on_all_before=True, mends=mends)
