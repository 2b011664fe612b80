"""A form that is sent twice, as by a double click, is acted on once."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

_REMEMBERED = 1_000


@dataclass
class _Sending:
    lock: threading.Lock = field(default_factory=threading.Lock)
    worked: bool = False


class Repeats:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sendings: dict[bytes, _Sending] = {}

    def once(self, request: object, act: Callable[[], None]) -> None:
        """A repeat waits for the first to end, and tries again only if that one failed."""
        key = hashlib.sha256(ascii(request).encode()).digest()
        with self._lock:
            sending = self._sendings.setdefault(key, _Sending())
            if len(self._sendings) > _REMEMBERED:
                del self._sendings[next(iter(self._sendings))]
        with sending.lock:
            if not sending.worked:
                act()
                sending.worked = True
