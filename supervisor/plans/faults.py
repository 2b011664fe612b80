"""What is wrong with a plan, as far as can be told without running anything."""

import re
from collections import Counter
from collections.abc import Collection

from core.plan import Plan
from supervisor.plans.graph import find_cycle


def structural_faults(plan: Plan, finished: Collection[str] = ()) -> list[str]:
    """`finished` names subtasks of an earlier plan, which this one may wait for."""
    counts = Counter(subtask.id for subtask in plan.subtasks)
    fan_outs = {subtask.id for subtask in plan.subtasks if subtask.each}
    faults = [f"the id {name!r} is used {count} times" for name, count in counts.items() if count > 1]
    for subtask in plan.subtasks:
        place = f"subtask {subtask.id!r}"
        if subtask.id in finished:
            faults.append(f"{place} has already landed; give new work a new id")
        batch = re.fullmatch(r"(.+)-\d+", subtask.id)
        if batch and batch[1] in fan_outs:
            faults.append(f"{place} has the name of a batch of {batch[1]!r}; give it another id")
        faults += [
            f"{place} comes after {first!r}, which is not a subtask"
            for first in subtask.after
            if first not in counts and first not in finished
        ]
        if plan.gate == "end" and not subtask.verify:
            faults.append(f'{place} has no verify of its own, which gate = "end" requires')
        elif not subtask.verify and not plan.verify:
            faults.append(f"{place} has no check: give the plan a verify, such as its test command")
    cycle = find_cycle(plan.subtasks)
    if cycle:
        faults.append(f"`after` forms a cycle: {' -> '.join([*cycle, cycle[0]])}")
    return faults
