"""The checks of this folder. Each adds one line here."""

from collections.abc import Callable

from agents.verifier.checks.protocol import Rule
from agents.verifier.checks.references import NothingRefersToWhatIsGone
from agents.verifier.checks.syntax import ChangedFilesParse

RULES: list[Callable[[], Rule]] = [
    ChangedFilesParse,
    NothingRefersToWhatIsGone,
]
