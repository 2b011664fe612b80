"""Who did what when, on a clock that runs only while the run works."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from supervisor.journal import events as e
from supervisor.journal.reader import Entry, Reader
from supervisor.journal.state import ACTIVE, IN_PROGRESS, TaskState

_KINDS = (
    *(e.StatusChanged, e.Resumed, e.RerunStarted, e.UpdateStarted, e.RevisionUndone),
    *(e.BaselineTaken, e.GateJudged),
    *(e.PlanningStarted, e.PlanningFailed, e.PlanProposed, e.PlanAdopted, e.MendingStarted),
    *(e.AttemptStarted, e.PhaseChanged, e.Finished, e.SubtaskFailed, e.Answered),
)
RUN_LANE = ""


class Span(NamedTuple):
    phase: str
    start: float
    end: float


class Halt(NamedTuple):
    """The run stood still, and so did the clock."""

    at: float
    seconds: float
    status: str


@dataclass
class Timeline:
    seconds: float = 0.0
    lanes: dict[str, list[Span]] = field(default_factory=lambda: defaultdict(list))
    halts: list[Halt] = field(default_factory=list)
    critical: list[str] = field(default_factory=list)  # the chain of subtasks that set the run's length
    parallel: list[tuple[float, int]] = field(default_factory=list)  # from this time on, so many at work


def timeline(reader: Reader, state: TaskState) -> Timeline:
    clock = _Clock(state.run.created)
    for entry in reader.entries_of_kinds(state.run.id, *_KINDS):
        clock.take(entry)
    line = clock.finish(time.time() if state.run.status in ACTIVE else clock.last)
    for batch in state.subtasks.values():
        if batch.parent and batch.id in line.lanes:
            clock.members[batch.parent].append(batch.id)
    _add_waits(line, state, clock)
    changes: Counter[float] = Counter()
    for span in (span for spans in line.lanes.values() for span in spans if span.phase in IN_PROGRESS):
        changes[span.start] += 1
        changes[span.end] -= 1
    times = sorted(changes)
    line.parallel = list(zip(times, accumulate(changes[at] for at in times), strict=True))
    return line


class _Clock:
    def __init__(self, created: float) -> None:
        self.line, self.last = Timeline(), created
        self.adopted: dict[str, float] = {}  # when each subtask entered the plan
        self.members: dict[str, list[str]] = defaultdict(list)
        self._open: dict[str, tuple[str, float]] = {}
        self._halted = ""

    def take(self, entry: Entry) -> None:
        before, event = self.line.seconds, entry.event
        if self._halted:
            self.line.halts.append(Halt(before, entry.ts - self.last, self._halted))
            self._halted = ""
        elif not isinstance(event, e.Resumed | e.RevisionStarted):
            self.line.seconds += max(0.0, entry.ts - self.last)
        self.last = entry.ts
        match event:
            case e.StatusChanged() if event.status not in ACTIVE:
                self._halted = event.status
            case e.RevisionUndone():
                self._halted = event.status
                self._close_all()
            case e.BaselineTaken() | e.GateJudged() if RUN_LANE not in self._open:
                phase = "baseline" if isinstance(event, e.BaselineTaken) else "gate"
                self.line.lanes[RUN_LANE].append(Span(phase, before, self.line.seconds))
            case e.PlanningStarted():
                self._enter(RUN_LANE, "planning")
            case e.PlanProposed() | e.PlanningFailed():
                self._enter(RUN_LANE, "")
            case e.PlanAdopted():
                self.adopted = {added.spec.id: self.line.seconds for added in event.subtasks} | self.adopted
                for name in event.dropped:
                    self._enter(name, "")
            case e.MendingStarted():
                self.adopted |= {added.spec.id: self.line.seconds for added in event.subtasks}
            case e.AttemptStarted():
                self._enter(event.subtask, "coding")
            case e.PhaseChanged():
                self._enter(event.subtask, event.phase)
            case e.Finished() | e.SubtaskFailed():
                self._enter(event.subtask, "")
            case e.Answered():
                # An agent's question is keyed by its subtask, then a dot.
                for name, (phase, _) in list(self._open.items()):
                    if phase == "waiting" and event.key.startswith(f"{name}."):
                        self._enter(name, "coding")

    def finish(self, now: float) -> Timeline:
        self.line.seconds += 0.0 if self._halted else max(0.0, now - self.last)
        self._close_all()
        self.line.lanes = dict(self.line.lanes)
        return self.line

    def _close_all(self) -> None:
        for lane in list(self._open):
            self._enter(lane, "")

    def _enter(self, lane: str, phase: str) -> None:
        earlier = self._open.pop(lane, None)
        if earlier:
            self.line.lanes[lane].append(Span(*earlier, self.line.seconds))
        if phase:
            self._open[lane] = (phase, self.line.seconds)


def _add_waits(line: Timeline, state: TaskState, clock: _Clock) -> None:
    """The time that each subtask stood ready without a slot, and the critical path."""
    lanes = {name: spans for name, spans in line.lanes.items() if name in state.subtasks}
    ends = {name: spans[-1].end for name, spans in lanes.items()}
    # A fan-out ends with its last batch.
    last_of = {name: name for name in lanes}
    last_of |= {parent: max(batches, key=ends.__getitem__) for parent, batches in clock.members.items()}
    blocker: dict[str, str] = {}
    for name, spans in lanes.items():
        subtask = state.subtasks[name]
        firsts = [
            last_of[first] for first in (*subtask.after, *subtask.restart.replay_after) if first in last_of
        ]
        if subtask.mends:
            firsts += [other for other, end in ends.items() if end <= clock.adopted[name] and other != name]
        if firsts:
            blocker[name] = max(firsts, key=ends.__getitem__)
        ready = max(clock.adopted.get(subtask.parent or name, 0.0), ends.get(blocker.get(name, ""), 0.0))
        if ready < spans[0].start:
            spans.insert(0, Span("queued", ready, spans[0].start))
    path: dict[str, None] = {}
    step = max(ends, key=ends.__getitem__, default=None)
    while step and step not in path:
        path[step] = None
        step = blocker.get(step)
    line.critical = list(reversed(path))
