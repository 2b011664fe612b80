"""Taking in what people say to a run, and ending waits that have lasted too long."""

import time

from supervisor.config import Limits
from supervisor.journal.events import Answered, CancelRequested, Noted, PlanProposed
from supervisor.journal.writer import Journal

POLL_SECONDS = 0.1


def take_messages(journal: Journal, limits: Limits) -> None:
    for number, sent, actor, message in journal.messages():
        _expire(journal, limits, sent)
        awaited = {ask.key for ask in journal.run.asks}
        edit = []
        if isinstance(message, Answered) and message.plan and message.key in awaited:
            edit.append(PlanProposed(message.plan, "person"))
        journal.append(message, *edit, actor=actor, taken=number)
    _expire(journal, limits, time.time())


def _expire(journal: Journal, limits: Limits, now: float) -> None:
    for ask in list(journal.run.asks):
        if limits.wait_seconds and now > ask.asked + limits.wait_seconds and not journal.run.cancelling:
            # Cancelling leaves the question unanswered, so that it is put again on a resume.
            default = CancelRequested() if limits.on_timeout == "cancel" else Answered(ask.key, False)
            noted = Noted("timeout", f"nobody answered {ask.key} in {limits.wait_seconds:g} s")
            journal.append(noted, default, actor="timeout")
