"""The checks of this folder. Each adds one line here."""

from collections.abc import Callable

from agents.verifier.checks.plan.own_checks import MendKeepsEarlierChecks, SubtasksChecksStillPass
from agents.verifier.checks.plan.scope import EditsStayInScope
from agents.verifier.checks.plan.scripts import ScriptsOfChecksAreKept
from agents.verifier.checks.plan.unproven import PlannedWorkWasDone
from agents.verifier.checks.protocol import Rule

RULES: list[Callable[[], Rule]] = [
    EditsStayInScope,
    ScriptsOfChecksAreKept,
    PlannedWorkWasDone,
    SubtasksChecksStillPass,
    MendKeepsEarlierChecks,
]
