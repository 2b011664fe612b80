"""Shortening output without summarising it."""


def head_and_tail(text: str, limit: int, kept_as: str = "") -> str:
    """`kept_as` is the name under which read_file finds the whole text."""
    # A small cut saves little, and may cost a call to undo.
    if len(text) <= limit * (1.25 if kept_as else 1):
        return text
    # The end of a command's output is where its verdict is.
    head, tail = text[: limit // 3], text[-(limit - limit // 3) :]
    omitted = len(text[len(head) : -len(tail)].encode(errors="replace"))
    first, last = head.count("\n") + 1, text.count("\n", 0, -len(tail)) + 1
    how_to_read = f'; to see them: read_file("{kept_as}", start={first}, end={last})' if kept_as else ""
    return f"{head}\n[{omitted:,} bytes left out{how_to_read}]\n{tail}"
