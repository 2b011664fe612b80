"""Refusals, and the HTTP status of each."""

from core.errors import UsageError
from supervisor.journal.reader import NoSuchRun
from supervisor.journal.writer import RunIsBusy


class Refusal(UsageError):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers or {}


class NeedsConfirmation(Refusal):
    """A form would end a run or drop typed text. It comes back with a button that goes ahead."""

    def __init__(self, message: str, button: str) -> None:
        super().__init__(409, message)
        self.button = button


def status_of(error: UsageError) -> int:
    if isinstance(error, Refusal):
        return error.status
    if isinstance(error, NoSuchRun):
        return 404
    return 409 if isinstance(error, RunIsBusy) else 400
