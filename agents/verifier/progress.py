"""Tells how far a check has come, while it runs."""

import itertools
import math
import time
from collections.abc import Callable

from agents.verifier.runs import Job
from core.baseline import Suite
from core.results import Progress

_numbers = itertools.count(1)


class Meter:
    """Its clock starts at the first count, so the wait for a free sandbox is left out."""

    def __init__(self, job: Job, command: str, suite: Suite | None, tell: Callable[[Progress], None]) -> None:
        self._number, self._command, self._tell = next(_numbers), command, tell
        self._started: float | None = None
        self._finished = 0
        self._total: int | None = None
        self._expected = suite.run.seconds if suite else None
        if suite and suite.run.results:
            whole, selection = len(suite.run.results), job.selection
            if selection and selection.shards > 1:
                self._total = math.ceil(whole / selection.shards)
            else:
                self._total = len(suite.part(selection))
            self._expected = suite.run.seconds * self._total / whole

    def count(self, finished: int) -> None:
        self._finished = finished
        self._send(ended=False)

    def end(self) -> None:
        if self._started is not None:
            self._send(ended=True)

    def _send(self, ended: bool) -> None:
        now = time.monotonic()
        self._started = self._started or now
        total = max(self._total, self._finished) if self._total else None
        self._tell(
            Progress(
                self._number, self._command, self._finished, total, now - self._started, self._expected, ended
            )
        )
