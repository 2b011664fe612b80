"""What a plan is likely to cost, from the size of its files."""

import math
from collections import defaultdict
from collections.abc import Callable

from agents.coder.preload import FILE_CHARS, TOTAL_CHARS
from agents.gateway.spec import Price
from core.plan import Plan, Subtask
from core.trees import read
from supervisor.money import show_amounts
from supervisor.plans.scope import Scope

_PROMPT_TOKENS = 1_200
_USUAL_BATCH = 5
_SAMPLED_FILES = 20
_CALLS_WHEN_HARD = 4


def estimate(
    plan: Plan, scope: Scope, owned: dict[str, list[str]], price_of: Callable[[Subtask], Price | None]
) -> str:
    calls, unknown = 0, False
    amounts: dict[str, float] = defaultdict(float)
    for subtask in plan.subtasks:
        if subtask.run:
            continue
        paths = owned[subtask.id]
        coders = max(1, math.ceil(len(paths) / (subtask.each.batch or _USUAL_BATCH))) if subtask.each else 1
        sizes = [
            min(FILE_CHARS, len(read(scope.trees, scope.tree, path) or b""))
            for path in paths[:_SAMPLED_FILES]
        ]
        tokens = int(min(TOTAL_CHARS, sum(sizes) / max(1, len(sizes)) * len(paths) / coders) / 4)
        calls += coders
        if price := price_of(subtask):
            amounts[price.currency] += coders * price.cost(_PROMPT_TOKENS + tokens, 0, 0, 300 + tokens // 8)
        else:
            unknown = True
    if not calls:
        return "no model call, if the codemods pass their checks"
    cost = f"about {show_amounts(amounts, unknown)}" if amounts else "an unknown price"
    return (
        f"{calls:,} model call{'s' * (calls > 1)} and {cost} if each coder is right first time; "
        f"allow {_CALLS_WHEN_HARD} times that for hard work"
    )
