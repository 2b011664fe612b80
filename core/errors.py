"""Errors, sorted by who can fix them."""


class UsageError(Exception):
    """The user's input or configuration is wrong. The message names the place, the cause and the fix."""


class Paused(Exception):
    """The run cannot go on for now, and keeps its work: a spent budget, a bad key, a provider down."""


class ContextOverflow(Exception):
    """The provider refused a conversation as too long."""


class NeedsPerson(Exception):
    """A question has been put to a person. The work goes on from its journal once they answer."""


class RunFailed(Exception):
    """The run has nothing left to try."""
