"""Reading what the journal stores."""

import json
from typing import Any, TypeVar, get_args

from core.codec import decode
from core.errors import UsageError
from core.steps import Step
from supervisor.journal.events import Event

T = TypeVar("T")
_BY_TAG = {kind.tag: kind for kind in (*get_args(Event), *get_args(Step))}


def decoded(tag: str, data: str) -> Any:
    """An event or a step."""
    if tag not in _BY_TAG:
        raise _too_new(f"the event {tag!r}")
    return from_stored(_BY_TAG[tag], data)


def from_stored(kind: type[T], data: str) -> T:
    try:
        return decode(kind, json.loads(data))
    except KeyError as error:
        raise _too_new(f"the field {error}") from None


def _too_new(what: str) -> UsageError:
    return UsageError(f"The journal holds {what}, so it was written by a newer Oxherd. Upgrade to read it.")
