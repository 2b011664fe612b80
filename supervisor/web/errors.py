"""Refusals, and the HTTP status of each."""

from core.errors import UsageError
from supervisor.journal.reader import NoSuchRun
from supervisor.journal.writer import RunIsBusy


class Refusal(UsageError):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers or {}


def status_of(error: UsageError) -> int:
    if isinstance(error, Refusal):
        return error.status
    return 404 if isinstance(error, NoSuchRun) else 409 if isinstance(error, RunIsBusy) else 400
