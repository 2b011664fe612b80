import math
import random
from collections import Counter

import pytest

from supervisor.engine.landing.blame import blame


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
