"""An edit as a rewrite rule, such as `assertEqual($1, $2)` → `assert $1 == $2`.

A hole stands for code that is carried over token for token. All else is spelled out, so the rule gives the new
text from the old.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from supervisor.views.review.tokens import (
    CLOSER_OF,
    HOLE,
    OPENER_OF,
    after,
    arguments,
    operand_end,
    shared_ends,
    unmatched,
)

# Whatever stands between one of the first set and one of the second is read as a whole.
_BEFORE_A_WHOLE = frozenset(
    {"", ",", ";", ":", "=", ":=", "=>", "assert", "return", "raise", "if", *CLOSER_OF}
)
_AFTER_A_WHOLE = frozenset({"", ",", ";", ":", *OPENER_OF})
_DEFINING = frozenset({"class", "def", "fn", "func", "function"})


def rule_of(went: list[str], came: list[str]) -> tuple[str, str] | None:
    """Its two sides. None if the edit carries nothing over from one place to another."""
    closers, openers = unmatched(went)
    if (closers, openers) != unmatched(came):
        return None
    front = [OPENER_OF[closer] for closer in reversed(closers)]
    back = [CLOSER_OF[opener] for opener in reversed(openers)]
    old, new = _with_holes([*front, *went, *back], [*front, *came, *back])
    start, end = shared_ends(old, new)
    frames = [_frame(side[start : len(side) - end]) for side in (old, new)]
    # Words that are replaced where they stand need no rule.
    if frames[0] == frames[1] or not any(map(HOLE.fullmatch, frames[0])):
        return None
    old, new = _changed_part(*_with_last_arguments_joined(old, new))
    holes = [token for token in old if HOLE.fullmatch(token)]
    names = {hole: f"${number}{hole.lstrip('$0123456789')}" for number, hole in enumerate(holes, 1)}
    before, behind = ("".join(_spelled(token, names) for token in side) for side in (old, new))
    return before, behind


def _frame(tokens: list[str]) -> list[str]:
    """Only the holes, and the brackets and commas around them."""
    frame: list[str] = []
    for token in tokens:
        if token in OPENER_OF and frame[-1:] == [OPENER_OF[token]]:
            frame.pop()  # brackets around nothing that is carried over
        elif token == "," or token in CLOSER_OF or token in OPENER_OF or HOLE.fullmatch(token):
            frame.append(token)
    return frame


def _spelled(token: str, names: dict[str, str]) -> str:
    return "$$" if token == "$" else names.get(token, token)


def _with_holes(went: list[str], came: list[str]) -> tuple[list[str], list[str]]:
    """The longest pieces are tried first, and one that is not carried over whole is tried in its parts."""
    old, new, numbers = list(went), list(came), count(1)
    starts: dict[str, list[int]] = defaultdict(list)
    for index, token in enumerate(came):
        starts[token].append(index)
    waiting = [(-len(piece), piece.start) for piece in arguments(went, 0)]
    heapq.heapify(waiting)
    while waiting:
        shortness, start = heapq.heappop(waiting)
        piece = range(start, start - shortness)
        text = went[piece.start : piece.stop]
        places = [range(at, at + len(piece)) for at in starts[text[0]] if new[at : at + len(piece)] == text]
        is_operand = bool(places) and operand_end(went, start) >= piece.stop
        # `a or b` is not carried over into `a or b == c`, where it no longer holds together.
        places = [at for at in places if _is_whole(came, at) or (is_operand and _is_value(came, at))]
        if not places or not _is_value(went, piece):
            for part in _parts(went, piece):
                heapq.heappush(waiting, (-len(part), part.start))
            continue
        if len(places) > 1:
            places.sort(key=lambda at: operand_end(came, at.start) > at.stop)
        place = places[0]
        hole = [f"${next(numbers)}", *[""] * (len(piece) - 1)]
        old[piece.start : piece.stop] = new[place.start : place.stop] = hole
    return list(filter(None, old)), list(filter(None, new))


def _parts(tokens: list[str], piece: range) -> Iterator[range]:
    """An expression's operands. Of one operand, its last arguments and what they are applied to."""
    if len(piece) == 1:
        return
    if operand_end(tokens, piece.start) < piece.stop:
        index = piece.start
        while index < piece.stop:
            end = operand_end(tokens, index)
            if end > index:
                yield range(index, end)
            index = max(end, index + 1)
        return
    last = piece.start
    while after(tokens, last) < piece.stop:
        last = after(tokens, last)
    if tokens[last] in CLOSER_OF:
        yield from arguments(tokens, last + 1)
        # The name of what is called says what the rule is about, so it stays.
        is_call = tokens[last] == "(" and last > piece.start and tokens[last - 1].isidentifier()
        last -= is_call and tokens[max(0, last - 3)] not in _DEFINING
    last -= last > piece.start and tokens[last - 1] in (".", "::")
    if last > piece.start:
        yield range(piece.start, last)


def _is_value(tokens: list[str], piece: range) -> bool:
    """Not the name of an attribute or of a keyword argument, and not the brackets of a call."""
    previous = tokens[piece.start - 1] if piece.start else " "
    if previous == "." or tokens[piece.stop : piece.stop + 1] == ["="]:
        return False
    return tokens[piece.start] not in CLOSER_OF or not (previous.isidentifier() or previous in OPENER_OF)


def _is_whole(tokens: list[str], piece: range) -> bool:
    return _starts_whole(tokens, piece.start) and _ends_whole(tokens, piece.stop)


def _starts_whole(tokens: list[str], start: int) -> bool:
    start -= start > 0 and tokens[start - 1] == " "
    return start == 0 or tokens[start - 1].strip() in _BEFORE_A_WHOLE


def _ends_whole(tokens: list[str], stop: int) -> bool:
    stop += stop < len(tokens) and tokens[stop] == " "
    return (
        stop == len(tokens) or tokens[stop].strip() in _AFTER_A_WHOLE or tokens[stop].startswith(("#", "//"))
    )


def _with_last_arguments_joined(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """`$1…` stands for two or more arguments that end a call on both sides."""
    for index in range(len(old) - 5, -1, -1):
        run = old[index : index + 5]
        if run[1:3] == [",", " "] and run[4:] == [")"] and HOLE.fullmatch(run[0]) and HOLE.fullmatch(run[3]):
            at = new.index(run[0])
            if new[at : at + 5] == run and _starts_whole(old, index) and _starts_whole(new, at):
                old[index : index + 4] = new[at : at + 4] = [f"{run[0]}…"]
    return old, new


def _changed_part(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """Without the code around it, but with whole brackets, their function's name, and operators that bear on it."""
    front, back = shared_ends(old, new)
    while True:
        parts = [side[front : len(side) - back] for side in (old, new)]
        closers, openers = (any(each) for each in zip(*map(unmatched, parts), strict=True))
        is_loose = any(not part or operand_end(part, 0) < len(part) for part in parts)
        opener = _open_bracket(old, front)
        if opener is not None and (closers or any(map(_has_comma, parts))):
            front = opener
        elif front and (_is_call(old, new, front) or (is_loose and not _starts_whole(old, front))):
            front -= 1
        elif openers and (inner := _open_bracket(old, len(old) - back)) is not None and back:
            back = min(back - 1, len(old) - after(old, inner))
        elif back and is_loose and not _ends_whole(old, len(old) - back):
            back -= 1
        else:
            return parts[0], parts[1]


def _open_bracket(tokens: list[str], stop: int) -> int | None:
    """The index of the innermost bracket that is open at `stop`."""
    depth = 0
    for index in reversed(range(stop)):
        depth += (tokens[index] in OPENER_OF) - (tokens[index] in CLOSER_OF)
        if depth < 0:
            return index
    return None


def _is_call(old: list[str], new: list[str], index: int) -> bool:
    return ["("] in (old[index : index + 1], new[index : index + 1]) and old[index - 1].isidentifier()


def _has_comma(tokens: list[str]) -> bool:
    index = 0
    while index < len(tokens) and tokens[index] != ",":
        index = after(tokens, index)
    return index < len(tokens)
