"""The merge queue, stepped by hand, over a real store. A file that says BROKEN fails the test of its name."""

import random

import pytest

from agents.verifier.brief import CheckBrief
from core import results
from core.trees import REGULAR, Entry
from core.verdict import Finding, Verdict
from core.work import Work
from supervisor.engine.landing import candidates
from supervisor.engine.landing.blame import blame
from supervisor.engine.landing.candidates import Candidate, Conflicted, Held, Landed, Refused
from supervisor.engine.landing.merge_queue import MergeQueue
from supervisor.engine.landing.tip import Tip
from supervisor.journal.events import Finished


class Rig:
    def __init__(self, journal, store, per_test=False):
        self.journal, self.store, self.per_test = journal, store, per_test
        self.queue = MergeQueue(journal, Tip(journal, store), self, lambda: 2)
        self.suite_runs, self.flakes = 0, 0

    def submit(self, name, content, path=None, warned_of=()):
        base = self.journal.run.tip
        tree = self.store.edit(
            self.store.tree_of(base), {path or name: Entry(self.store.store(content), REGULAR)}
        )
        work = Work(base, tree, frozenset(), "model", warned_of=frozenset(warned_of))
        finished = Finished(name, "unchanged", changed=[path or name])
        subtask = self.journal.state.subtasks[name]
        return self.queue.add(Candidate(subtask, work, name, finished, CheckBrief("subtask", tree, tree, [])))

    def saying(self, tree, word):
        return [
            path for path, entry in self.store.entries(tree).items() if word in self.store.blob(entry.blob)
        ]

    def verdict(self, tree):
        broken = [Finding("test", path, "refuse", path) for path in self.saying(tree, b"BROKEN")]
        weak = [Finding("weak", path, "hold", path, paths=(path,)) for path in self.saying(tree, b"WEAK")]
        return Verdict(broken + weak)

    def seconds_of_a_run(self):
        return 0.0

    def can_blame(self):
        return self.per_test

    async def test(self, stack, *, last=False, retry=True, seen=()):
        verdict = self.verdict(stack[-1].tree)
        self.suite_runs += (not seen) + (retry and not verdict.passed)
        if self.flakes and not retry:
            self.flakes -= 1
            verdict = Verdict([Finding("test", "shared.txt", "refuse", "A flake")])
        failed = [results.TestId(finding.place) for finding in verdict.refusals if self.per_test]
        return candidates.Tested(verdict, failed=failed, passing_files=frozenset(["some"]))

    async def culprits(self, stack, failed):
        async def failing_at(at, tests):
            return {test for test in tests if test.file in self.saying(stack[at].tree, b"BROKEN")}

        return await blame(dict.fromkeys(failed, range(len(stack))), failing_at)

    async def confirm(self, layer, tests):
        return self.verdict(layer.tree)

    async def settle(self, outcomes):
        for _ in range(2 * len(outcomes)):
            await self.queue.step()
        return {name: outcome.result() for name, outcome in outcomes.items()}


async def test_ready_changes_land_together_in_the_plans_order_on_one_run(planned_run):
    rig = Rig(*planned_run({name: [] for name in "abc"}))
    outcomes = {name: rig.submit(name, b"fine") for name in "cab"}
    await rig.queue.step()
    assert all(isinstance(outcome.result(), Landed) for outcome in outcomes.values())
    assert ([s.id for s in rig.journal.state.committed()], rig.suite_runs) == (["a", "b", "c"], 1)


async def test_a_clash_waits_for_the_other_change_to_land_and_then_goes_back(planned_run):
    rig = Rig(*planned_run({"a": [], "b": []}))
    first, second = rig.submit("a", b"A\n", "shared.txt"), rig.submit("b", b"B\n", "shared.txt")
    await rig.queue.step()
    assert (first.done(), second.done()) == (True, False)
    await rig.queue.step()
    assert isinstance(second.result(), Conflicted) and second.result().tip == first.result().commit


async def test_a_hold_is_told_once_and_then_lands_held_without_holding_the_next_change(planned_run):
    rig = Rig(*planned_run({"a": [], "b": []}))
    assert isinstance((await rig.settle({"a": rig.submit("a", b"WEAK")}))["a"], Held)
    await rig.settle({"a": rig.submit("a", b"WEAK", warned_of=["weak:a"]), "b": rig.submit("b", b"fine")})
    a, b = rig.journal.state.committed()
    assert (a.status, b.status, list(b.holds.values())) == ("held", "landed", ["a"])


@pytest.mark.parametrize("per_test", [False, True])
async def test_a_flake_of_a_whole_stack_is_blamed_on_nobody(planned_run, per_test):
    rig = Rig(*planned_run({name: [] for name in "abcd"}), per_test)
    rig.flakes = 1
    outcomes = await rig.settle({name: rig.submit(name, b"fine") for name in "abcd"})
    assert all(isinstance(outcome, Landed) for outcome in outcomes.values())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("per_test", "most_runs"), [(True, 2), (False, 60)])
async def test_exactly_the_wrong_changes_go_back_on_fewer_runs_than_one_at_a_time(
    planned_run, seed, per_test, most_runs
):
    names = [f"s{number:02}" for number in range(40)]
    wrong = set(random.Random(seed).sample(names, 12))
    rig = Rig(*planned_run({name: [] for name in names}), per_test)
    outcomes = await rig.settle(
        {name: rig.submit(name, b"BROKEN" if name in wrong else b"fine") for name in names}
    )
    assert {name for name in names if isinstance(outcomes[name], Refused)} == wrong
    assert all(outcomes[name].verdict.failures == [f"test:{name}"] for name in wrong)
    await rig.settle({name: rig.submit(name, b"mended") for name in wrong})
    assert len(rig.journal.state.committed()) == 40
    # One at a time takes 52 runs, and a second try at each of the 12 failures.
    assert rig.suite_runs <= most_runs
