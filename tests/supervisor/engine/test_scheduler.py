"""The scheduler, with each subtask's work ended by hand."""

import asyncio
import random

import pytest

from core.errors import Paused
from supervisor.engine.work.scheduler import Scheduler
from supervisor.journal.events import AttemptStarted, Finished, PhaseChanged, SubtaskFailed


class Rig:
    def __init__(self, journal, jobs):
        self.journal, self.started, self._ends = journal, [], {}
        self.scheduler = Scheduler(journal, jobs, lambda: 1)
        self.running = asyncio.ensure_future(self.scheduler.run(self._work))

    async def _work(self, subtask):
        self.started.append(subtask.id)
        self.journal.append(AttemptStarted(subtask.id, 1, "base"))
        self._ends[subtask.id] = asyncio.get_running_loop().create_future()
        self.journal.append(await self._ends[subtask.id])

    @property
    def at_work(self):
        return [name for name, end in self._ends.items() if not end.done()]

    async def step(self):
        """Lets every task that can go on do so. No time passes."""
        for _ in range(10):
            await asyncio.sleep(0)
        return self.at_work

    async def end(self, name, event=None):
        if isinstance(event, Exception):
            self._ends[name].set_exception(event)
        else:
            self._ends[name].set_result(event or Finished(name, "unchanged"))
        return await self.step()


async def test_the_longest_path_goes_first_and_a_change_in_the_queue_frees_its_job(planned_run):
    rig = Rig(planned_run({"alone": [], "head": [], "tail": ["head"]})[0], jobs=1)
    assert await rig.step() == ["head"]
    rig.journal.append(PhaseChanged("head", "merging"))
    assert await rig.step() == ["head", "alone"]
    assert await rig.end("head") == ["alone"]
    assert await rig.end("alone") == ["tail"]
    await rig.end("tail")
    assert rig.running.done()


async def test_nothing_starts_while_too_many_changes_wait_to_land(planned_run, monkeypatch):
    monkeypatch.setattr("supervisor.engine.work.scheduler._MOST_HANDED_IN", 1)
    rig = Rig(planned_run({"a": [], "b": []})[0], jobs=1)
    await rig.step()
    rig.journal.append(PhaseChanged("a", "merging"))
    assert await rig.step() == ["a"]
    assert await rig.end("a") == ["b"]
    rig.running.cancel()


async def test_a_coder_that_waits_for_a_command_frees_its_job(planned_run):
    rig = Rig(planned_run({"a": [], "b": []})[0], jobs=1)
    await rig.step()
    with rig.scheduler.in_command("a"):
        assert await rig.step() == ["a", "b"]
    rig.running.cancel()


async def test_a_pause_starts_nothing_more_and_lets_the_rest_finish(planned_run):
    rig = Rig(planned_run({"a": [], "b": [], "c": []})[0], jobs=2)
    await rig.step()
    assert await rig.end("a", Paused("No money")) == ["b"]
    await rig.end("b")
    with pytest.raises(Paused):
        rig.running.result()
    assert (rig.started, rig.journal.state.subtasks["b"].status) == (["a", "b"], "unchanged")


@pytest.mark.parametrize("seed", range(20))
async def test_no_job_is_idle_while_a_subtask_is_ready_and_none_starts_too_soon(planned_run, seed):
    chance = random.Random(seed)
    names = [f"s{number}" for number in range(12)]
    after = {name: chance.sample(names[:at], min(at, chance.randint(0, 2))) for at, name in enumerate(names)}
    jobs, landed, failed = chance.randint(1, 4), set(), set()
    rig = Rig(planned_run(after)[0], jobs)
    at_work = await rig.step()
    while True:
        ready = {name for name in names if name not in landed | failed and landed.issuperset(after[name])}
        assert ready.issuperset(at_work) and len(at_work) == min(jobs, len(ready))
        if not at_work:
            break
        name, fails = chance.choice(at_work), chance.random() < 0.15
        (failed if fails else landed).add(name)
        at_work = await rig.end(name, SubtaskFailed(name, "No") if fails else None)
    assert rig.running.done() and len(rig.started) == len(set(rig.started))
