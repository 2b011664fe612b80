"""The checks of this folder. Each adds one line here."""

from collections.abc import Callable

from agents.verifier.checks.protocol import Rule

RULES: list[Callable[[], Rule]] = []
