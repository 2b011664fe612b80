"""The checks that read the changed source."""

from collections.abc import Callable

from agents.verifier.checks.protocol import Rule
from agents.verifier.checks.source.formats import ChangedDataParses
from agents.verifier.checks.source.headers import MovesKeepTheirHeaders
from agents.verifier.checks.source.leftovers import NothingIsLeftBehind
from agents.verifier.checks.source.placeholders import NoCodeIsLeftOut
from agents.verifier.checks.source.python import ChangedPythonIsSound
from agents.verifier.checks.source.references import NothingRefersToWhatIsGone
from agents.verifier.checks.source.sizes import ChangedFilesCanBeRead
from agents.verifier.checks.source.syntax import ChangedCodeParses
from agents.verifier.checks.source.types import NoNewTypeErrors

RULES: list[Callable[[], Rule]] = [
    ChangedFilesCanBeRead,
    ChangedPythonIsSound,
    ChangedCodeParses,
    ChangedDataParses,
    NoCodeIsLeftOut,
    MovesKeepTheirHeaders,
    NothingRefersToWhatIsGone,
    NothingIsLeftBehind,
    NoNewTypeErrors,
]
