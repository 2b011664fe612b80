"""Shortening output without summarising it."""


def head_and_tail(text: str, limit: int, how_to_read: str = "") -> str:
    if len(text) <= limit:
        return text
    # The end of a command's output is where its verdict is.
    head, tail = text[: limit // 3], text[-(limit - limit // 3) :]
    omitted = len(text[len(head) : -len(tail)].encode(errors="replace"))
    return f"{head}\n[{omitted:,} bytes left out{how_to_read}]\n{tail}"
