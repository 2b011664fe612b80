"""The checks of this folder. Each adds one line here."""

from collections.abc import Callable

from agents.verifier.checks.environment.builds import FreshBuilds
from agents.verifier.checks.environment.locks import FreshLocks
from agents.verifier.checks.environment.requirements import InstalledRequirements
from agents.verifier.checks.protocol import Rule

RULES: list[Callable[[], Rule]] = [FreshBuilds, FreshLocks, InstalledRequirements]
