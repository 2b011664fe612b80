import math
import random
from collections import Counter

import pytest

from core.results import TestId
from supervisor.engine.landing.blame import blame, try_guesses


@pytest.mark.parametrize("seed", range(30))
async def test_every_culprit_is_found_and_each_test_runs_a_few_times(seed):
    chance, runs = random.Random(seed), Counter()
    suspects = {f"t{n}": sorted(chance.sample(range(40), chance.choice([1, 1, 3, 40]))) for n in range(15)}
    culprit = {test: chance.choice(positions) for test, positions in suspects.items()}

    async def failing_at(at, tests):
        runs.update(tests)
        return {test for test in tests if culprit[test] <= at}

    found = await blame(suspects, failing_at)
    assert {test: at for at, tests in found.items() for test in tests} == culprit
    assert all(runs[test] <= min(len(suspects[test]) - 1, math.ceil(math.log2(40))) for test in suspects)


async def test_a_guess_counts_only_if_that_change_breaks_the_test_by_itself():
    right, wrong, certain = (TestId(f"test_{name}.py") for name in ("right", "wrong", "certain"))
    runs = []

    async def failing_alone(position, tests):
        runs.append((position, tests))
        return {right} & set(tests)

    suspects = {right: range(8), wrong: range(8), certain: [3]}
    assert await try_guesses(suspects, {right: 5, wrong: 2, certain: 3}, failing_alone) == {right: [5]}
    assert runs == [(5, [right]), (2, [wrong])]
