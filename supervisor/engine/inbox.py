"""Taking in what people say to a run, and ending waits that have lasted too long."""

import time

from supervisor.config import Limits
from supervisor.store.events import Answered, CancelRequested, PlanProposed
from supervisor.store.journal import Journal

POLL_SECONDS = 0.1


def take_messages(journal: Journal, limits: Limits) -> None:
    for number, sent, actor, message in journal.messages():
        _expire(journal, limits, sent)
        awaited = isinstance(message, Answered) and any(ask["key"] == message.key for ask in journal.run.asks)
        edit = (
            [PlanProposed(message.plan, "person")]
            if isinstance(message, Answered) and awaited and message.plan
            else []
        )
        journal.append(message, *edit, actor=actor, taken=number)
    _expire(journal, limits, time.time())


def _expire(journal: Journal, limits: Limits, now: float) -> None:
    for ask in list(journal.run.asks):
        if limits.wait_seconds and now > ask["asked"] + limits.wait_seconds:
            cancel = [CancelRequested()] if limits.on_timeout == "cancel" else []
            journal.append(Answered(ask["key"], approved=False), *cancel, actor="timeout")
