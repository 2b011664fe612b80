"""A plan's checks: what the person asked for is added, and what was approved stays."""

from collections.abc import Iterable
from typing import TypeVar

from core.plan import Check, Plan, Terms, describe
from supervisor.config import RepositorySettings
from supervisor.journal.state import Options

T = TypeVar("T")


def given_verify(options: Options, settings: RepositorySettings) -> list[Check]:
    return list(options.get("verify", [])) or settings.verify


def completed(plan: Plan, options: Options, settings: RepositorySettings, *, by_person: bool) -> Plan:
    given = given_verify(options, settings)
    preferred = _union(plan.verify, options.get("verify", [])) if by_person else given
    verify = preferred or given or plan.verify
    return plan.model_copy(update={"verify": verify, "done": _union(options.get("done", []), plan.done)})


def inheriting(plan: Plan, frozen: Terms) -> Plan:
    """A later plan keeps whatever it leaves empty."""
    kept = {name: getattr(plan, name) or getattr(frozen, name) for name in ("verify", "done")}
    grown = {
        name: _union(getattr(frozen, name), getattr(plan, name)) for name in ("unchecked", "test_changes")
    }
    return plan.model_copy(update=kept | grown | {"goal": frozen.goal, "gate": frozen.gate})


def loosenings(plan: Terms, frozen: Terms) -> list[str]:
    declared = {change.tests for change in frozen.test_changes}
    return [
        *(f"drop from verify: {describe(check)}" for check in frozen.verify if check not in plan.verify),
        *(f"drop from done: {describe(check)}" for check in frozen.done if check not in plan.done),
        *(f"let {c.tests} go or change: {c.reason}" for c in plan.test_changes if c.tests not in declared),
    ]


def _union(first: Iterable[T], second: Iterable[T]) -> list[T]:
    kept = list(first)
    return kept + [item for item in second if item not in kept]
