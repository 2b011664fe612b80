"""Errors, sorted by who can fix them."""

from typing import Literal

# What a paused run has too little of.
Shortage = Literal["money", "tokens", "time", "prices"]
TERMINAL_ADVICE: dict[Shortage, str] = {
    "money": "Resume with a larger --budget.",
    "tokens": "Raise limits.tokens in config.toml, then resume.",
    "time": "Raise limits.seconds in config.toml, then resume.",
    "prices": "Add `price` to its table in config.toml.",
}


class UsageError(Exception):
    """The user's input or configuration is wrong. The message names the place, the cause and the fix."""

    def __init__(self, cause: str, *, terminal_advice: str = "") -> None:
        """A page leaves out `terminal_advice`."""
        super().__init__(f"{cause} {terminal_advice}" if terminal_advice else cause)
        self.cause = cause


class Paused(Exception):
    """The run cannot go on for now, and keeps its work: a spent budget, a bad key, a provider down."""

    def __init__(self, cause: str, shortage: Shortage | None = None) -> None:
        super().__init__(f"{cause} {TERMINAL_ADVICE[shortage]}" if shortage else cause)
        self.shortage = shortage


class ContextOverflow(Exception):
    """The provider refused a conversation as too long."""


class NeedsPerson(Exception):
    """A question has been put to a person. The work goes on from its journal once they answer."""


class RunFailed(Exception):
    """The run has nothing left to try."""
