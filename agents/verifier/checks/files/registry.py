"""The checks of this folder. Each adds one line here."""

from collections.abc import Callable

from agents.verifier.checks.files.contents import CleanContents
from agents.verifier.checks.files.modes import SameTypes
from agents.verifier.checks.files.names import UsableNames
from agents.verifier.checks.files.stranded import NothingStranded
from agents.verifier.checks.protocol import Rule

RULES: list[Callable[[], Rule]] = [UsableNames, CleanContents, SameTypes, NothingStranded]
