"""A plan's checks: what the person asked for is added, and what was approved stays."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from core.plan import Check, Plan, Terms, describe
from core.plan_format import checks_of
from supervisor.config import RepositorySettings
from supervisor.journal.state import Options

T = TypeVar("T")


def given_verify(options: Options, settings: RepositorySettings) -> list[Check]:
    return list(options.verify) or checks_of(settings.verify)


def completed(plan: Plan, options: Options, settings: RepositorySettings, *, by_person: bool) -> Plan:
    given = given_verify(options, settings)
    preferred = _union(plan.verify, options.verify) if by_person else given
    verify = preferred or given or plan.verify
    # Only a person can say that a test is red on purpose.
    known_failures = _union(settings.known_failures, plan.known_failures if by_person else [])
    return replace(plan, known_failures=known_failures, verify=verify, done=_union(options.done, plan.done))


def inheriting(plan: Plan, frozen: Terms) -> Plan:
    """A later plan keeps whatever it leaves empty."""
    return Plan(
        goal=frozen.goal,
        verify=plan.verify or frozen.verify,
        done=plan.done or frozen.done,
        unchecked=_union(frozen.unchecked, plan.unchecked),
        test_changes=_union(frozen.test_changes, plan.test_changes),
        known_failures=frozen.known_failures,
        gate=frozen.gate,
        subtasks=plan.subtasks,
    )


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
