"""What a coder hands in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

# An outsider is the user's own AutoGen agent.
Maker = Literal["model", "codemod", "replay", "outsider"]


@dataclass(frozen=True)
class Work:
    base: str  # the commit that it was made on
    tree: str
    created: frozenset[str]  # the new files that were made on purpose
    made_by: Maker
    summary: str = ""
    facts: Sequence[str] = ()
    warned_of: frozenset[str] = frozenset()  # keys of the holds that its maker knew of, and stands by

    @property
    def can_be_asked(self) -> bool:
        """Whether someone made it who could read a warning and think again."""
        return self.made_by in ("model", "outsider")
