"""Keeps the head and tail of a stream in a fixed amount of memory."""


class Output:
    def __init__(self, keep_bytes: int) -> None:
        self._head_size = keep_bytes // 2
        self._tail_size = keep_bytes - self._head_size
        self._head = bytearray()
        self._tail = bytearray()
        self._cut = 0

    def add(self, data: bytes) -> None:
        room = self._head_size - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        excess = len(self._tail) - self._tail_size
        if excess > 0:
            del self._tail[:excess]
            self._cut += excess

    def text(self) -> str:
        gap = f"\n[{self._cut} bytes left out]\n".encode() if self._cut else b""
        return (self._head + gap + self._tail).decode(errors="replace")
