"""The checks of this folder. Each adds one line here."""

from collections.abc import Callable

from agents.verifier.checks.protocol import Rule
from agents.verifier.checks.suite.settings import ChecksPassWithTheirOldSettings
from agents.verifier.checks.suite.tests import TestsAreAsStrong

RULES: list[Callable[[], Rule]] = [
    TestsAreAsStrong,
    ChecksPassWithTheirOldSettings,
]
