"""What a plan is likely to cost, from its sites and the size of its files."""

import math
from collections import defaultdict
from collections.abc import Callable

from agents.codemap.batches import DEFAULT_FILES
from agents.codemap.sites import CHARS_PER_SITE, count_sites, site_patterns
from agents.coder.preload import FILE_CHARS, TOTAL_CHARS
from agents.gateway.spec import Price
from core.plan import Plan, Subtask
from core.trees import read
from supervisor.money import show_amounts
from supervisor.plans.scope import Scope

_PROMPT_TOKENS = 1_200
_FINISH_TOKENS = 300
_CHARS_TO_EDIT_A_SITE = 200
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
        coders = max(1, math.ceil(len(paths) / (subtask.each.batch or DEFAULT_FILES))) if subtask.each else 1
        shown, written = _chars_for_each_file(subtask, paths, scope)
        files = len(paths) / coders
        sent_tokens = _PROMPT_TOKENS + int(min(TOTAL_CHARS, shown * files) / 4)
        written_tokens = _FINISH_TOKENS + int(min(TOTAL_CHARS, written * files) / 4)
        calls += coders
        price = price_of(subtask)
        if price:
            amounts[price.currency] += coders * price.cost(sent_tokens, 0, 0, written_tokens)
        else:
            unknown = True
    if not calls:
        return "no model call, if the codemods pass their checks"
    cost = f"about {show_amounts(amounts, unknown)}" if amounts else "an unknown price"
    noun = "model call" if calls == 1 else "model calls"
    return (
        f"{calls:,} {noun} and {cost} if each coder is right first time; "
        f"allow {_CALLS_WHEN_HARD} times that for hard work"
    )


def _chars_for_each_file(subtask: Subtask, paths: list[str], scope: Scope) -> tuple[float, float]:
    """What a coder is shown of one and what it writes for one, on average over a sample."""
    sample = paths[:_SAMPLED_FILES]
    found = {path: scope.trees.entry(scope.tree, path) for path in sample}
    existing = {path: entry for path, entry in found.items() if entry}
    sites = count_sites(scope.trees, existing, site_patterns(subtask, subtask.each))
    shown = written = 0
    for path in sample:
        size = min(FILE_CHARS, len(read(scope.trees, scope.tree, path) or b""))
        shown += min(size, sites[path] * CHARS_PER_SITE or size)
        written += sites[path] * _CHARS_TO_EDIT_A_SITE or size // 8
    return shown / max(1, len(sample)), written / max(1, len(sample))
