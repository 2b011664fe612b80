"""Finding which change of a series broke each test, by running only the tests that failed."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence

from core.results import TestId
from core.tasks import together

# Which of these tests fail once the changes up to and including this position are made.
FailingAt = Callable[[int, Sequence[TestId]], Awaitable[set[TestId]]]


async def try_guesses(
    suspects: Mapping[TestId, Sequence[int]], guesses: Mapping[TestId, int], failing_alone: FailingAt
) -> dict[TestId, list[int]]:
    """The tests whose guessed change breaks them by itself, each with that one suspect. It takes one round of runs."""
    tests_of: dict[int, list[TestId]] = defaultdict(list)
    for test, position in guesses.items():
        if len(suspects[test]) > 1:
            tests_of[position].append(test)
    shown = await together(failing_alone(position, tests) for position, tests in tests_of.items())
    return {test: [position] for position, tests in zip(tests_of, shown, strict=True) for test in tests}


async def blame(suspects: Mapping[TestId, Sequence[int]], failing_at: FailingAt) -> dict[int, list[TestId]]:
    """`suspects` has, for each test, the positions of the changes that may have broken it, in order.

    All the tests are bisected together, so each is run about log2(its suspects) times, and one with a single
    suspect not at all.
    """
    culprits: dict[int, list[TestId]] = defaultdict(list)

    async def narrow(open_cases: Mapping[TestId, Sequence[int]]) -> None:
        for test, positions in open_cases.items():
            if len(positions) == 1:
                culprits[positions[0]].append(test)
        undecided = {test: positions for test, positions in open_cases.items() if len(positions) > 1}
        if not undecided:
            return
        everyone = sorted({position for positions in undecided.values() for position in positions})
        middle = everyone[(len(everyone) - 1) // 2]
        straddling = [test for test, positions in undecided.items() if positions[0] <= middle < positions[-1]]
        failing = await failing_at(middle, straddling) if straddling else set()
        early, late = {}, {}
        for test, positions in undecided.items():
            if test in failing or positions[-1] <= middle:
                early[test] = [position for position in positions if position <= middle]
            else:
                late[test] = [position for position in positions if position > middle]
        await together([narrow(early), narrow(late)])

    await narrow(suspects)
    return dict(sorted(culprits.items()))
