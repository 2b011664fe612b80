"""The baseline: taken beside planning and coding, kept in the journal, and used again by later runs."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from agents.deployer.ledger import write_whole
from agents.verifier.baseline import BadBaseline
from agents.verifier.before import BeforeTheChange, Expectations
from core.baseline import Baseline
from core.codec import decode, to_json
from core.plan import Terms, describe
from core.steps import Checked, Record
from core.tasks import cancel_all, in_background
from sandbox.advice import advice_for
from sandbox.api import Project
from supervisor.engine.disk import require_room
from supervisor.engine.verifier_log import verifier_log
from supervisor.git.filters import filter_notes
from supervisor.git.store import Store
from supervisor.journal.events import BaselineTaken
from supervisor.journal.writer import Journal

# A suite that takes this long is worth short cuts. A quicker one simply runs whole, each time.
SLOW_SECONDS = 2.0
# Most commands that cannot guard a change say so at once, and then no model should have been paid.
_HEAD_START_SECONDS = 3.0
T = TypeVar("T")


def is_slow(baseline: Baseline) -> bool:
    return baseline.seconds >= SLOW_SECONDS


@dataclass(frozen=True)
class KeptBaselines:
    """Those of earlier runs, by tree, commands and environment. Only one with no red test is kept."""

    folder: Path
    environment: Callable[[], str | None]  # None where it cannot be known

    def find(self, tree: str, commands: list[str]) -> Baseline | None:
        if not any(self.folder.glob(f"{tree}-*")):
            return None
        path = self._path(tree, commands)
        return decode(Baseline, json.loads(path.read_bytes())) if path and path.exists() else None

    def keep(self, commands: list[str], baseline: Baseline) -> None:
        if any(suite.run.failed for suite in baseline.suites):
            return
        path = self._path(baseline.tree, commands)
        if path:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_whole(path, to_json(baseline).encode())

    def _path(self, tree: str, commands: list[str]) -> Path | None:
        environment = self.environment()
        if environment is None:
            return None
        setting = ascii([commands, environment, version("oxherd")])
        return self.folder / f"{tree}-{hashlib.sha256(setting.encode()).hexdigest()[:20]}.json"


class Baselines:
    def __init__(
        self,
        journal: Journal,
        store: Store,
        before: BeforeTheChange,
        project: Project,
        kept: KeptBaselines,
        seconds: float,
    ) -> None:
        self._journal, self._store, self._before, self._project = journal, store, before, project
        self._kept, self.most_seconds = kept, seconds
        self._taking: dict[tuple[str, ...], asyncio.Task[Baseline]] = {}
        self._head_start_given = False

    async def of(self, terms: Terms) -> Baseline:
        """Raises UsageError when the commands of `verify` could not guard a change."""
        task = self._task(terms)
        try:
            return await asyncio.shield(task)
        except BadBaseline:
            # Other `known_failures` may make the same commands do.
            self._taking = {key: other for key, other in self._taking.items() if other is not task}
            raise

    def if_taken(self, terms: Terms) -> Baseline | None:
        task = self._task(terms)
        return task.result() if task.done() else None

    async def if_quick(self, terms: Terms) -> Baseline | None:
        """None when it is slow, and goes on being taken."""
        task = self._task(terms)
        await asyncio.wait([task], timeout=0.01 if self._head_start_given else _HEAD_START_SECONDS)
        self._head_start_given |= not task.done()
        return await self.of(terms) if task.done() else None

    def is_started(self, terms: Terms) -> bool:
        return _commands(terms) in self._taking

    async def beside(self, terms: Terms, work: Awaitable[T]) -> T:
        """The work is given up as soon as the baseline is found unfit."""
        async with in_background(work) as working:
            task = asyncio.ensure_future(working)
            await asyncio.wait([task, self._task(terms)], return_when=asyncio.FIRST_COMPLETED)
            self.if_taken(terms)
            return await task

    async def close(self) -> None:
        await cancel_all(*self._taking.values())

    def _task(self, terms: Terms) -> asyncio.Task[Baseline]:
        commands = _commands(terms)
        if commands not in self._taking:
            self._taking[commands] = asyncio.create_task(self._find_or_take(terms, list(commands)))
        return self._taking[commands]

    async def _find_or_take(self, terms: Terms, commands: list[str]) -> Baseline:
        journal, run = self._journal, self._journal.run
        for taken in journal.reader.every(run.id, BaselineTaken):
            if (taken.base, taken.verify) == (run.base, commands) and not taken.baseline.outdated:
                return taken.baseline
        tree, record = self._store.tree_of(run.base), verifier_log(journal, "baseline")
        baseline = await asyncio.to_thread(self._kept.find, tree, commands)
        if baseline:
            _record_reuse(baseline, record)
        else:
            baseline = await self._take(tree, terms, record)
            # A quick one hides behind the planner and the coders, but `check` has to wait for it.
            if is_slow(baseline) or run.options.check_only:
                await asyncio.to_thread(self._kept.keep, commands, baseline)
        journal.append(BaselineTaken(run.base, commands, baseline))
        return baseline

    async def _take(self, tree: str, terms: Terms, record: Record) -> Baseline:
        def advise(output: str) -> list[str]:
            return advice_for(self._project, output) + filter_notes(self._project.checkout, self._store, tree)

        expected = Expectations(self.most_seconds, terms.known_failures, advise)
        try:
            baseline = await self._before.take_baseline(tree, terms.verify, record, expected)
        except BadBaseline:
            require_room(self._journal.home)
            raise
        # A test that failed for want of space would be forgiven for the rest of the run.
        require_room(self._journal.home)
        return baseline


def _commands(terms: Terms) -> tuple[str, ...]:
    return tuple(describe(check) for check in terms.verify)


def _record_reuse(baseline: Baseline, record: Record) -> None:
    output = "As in an earlier run, on the same files and in the same environment."
    for suite in baseline.suites:
        run = suite.run
        record(Checked(suite.command, baseline.tree, True, output, run.exit_code, run.seconds, cached=True))
