"""Which of a block's old statements became which of its new ones, judged by the words that they share."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby

from supervisor.views.review.patch import Line

Statement = list[Line]
Pair = tuple[list[Line], list[Line]]

# How many old and new statements may go together. Of equally good choices, the first is taken.
_STEPS = ((1, 0), (0, 1), (1, 1), (1, 2), (2, 1), (1, 3), (3, 1))
_BAND = 6  # how far from the diagonal to look, which keeps the time linear
_LONGEST_LIST = 10
_WORD = re.compile(r"\w+")


def aligned(old: list[Statement], new: list[Statement]) -> list[Pair]:
    """In order. A side is empty where statements only went or only came."""
    if len(old) == len(new) and (len(old) == 1 or all(map(_is_much_alike, old, new))):
        return list(zip(old, new, strict=True))
    if not old or not new or _words(chain(*old)).isdisjoint(_words(chain(*new))):
        return list(_unmatched(old, new))
    pairs: list[Pair] = []
    for is_matched, run in groupby(_best_path(old, new), all):
        found = list(run)
        went, came = ([pair[side] for pair in found if pair[side]] for side in (0, 1))
        pairs += found if is_matched else _unmatched(went, came)
    return _with_bodies(pairs)


def _best_path(old: list[Statement], new: list[Statement]) -> list[Pair]:
    went, came = _words_up_to(old), _words_up_to(new)
    best = {(0, 0): (0.0, 0, 0)}  # the score up to there, and the last step
    for row in range(len(old) + 1):
        first, last = ((row + side) * len(new) // len(old) + side * _BAND for side in (-1, 1))
        for column in range(max(0, first), min(len(new), last) + 1):
            for down, across in _STEPS:
                earlier = best.get((row - down, column - across))
                if earlier is None:
                    continue
                score = earlier[0]
                if down and across:
                    score += _likeness(went[row, down], came[column, across]) - (down + across - 2) / 2
                if (row, column) not in best or score > best[row, column][0]:
                    best[row, column] = (score, down, across)
    pairs, row, column = [], len(old), len(new)
    while row or column:
        _, down, across = best[row, column]
        pairs.append((list(chain(*old[row - down : row])), list(chain(*new[column - across : column]))))
        row, column = row - down, column - across
    return pairs[::-1]


def _words_up_to(statements: list[Statement]) -> dict[tuple[int, int], set[str]]:
    """For each end and each count, the words of so many statements before that end."""
    words = [_words(each) for each in statements]
    return {
        (end, count): set().union(*words[end - count : end])
        for count in (1, 2, 3)
        for end in range(count, len(words) + 1)
    }


def _words(lines: Iterable[Line]) -> set[str]:
    return set(_WORD.findall(" ".join([line.text for line in lines])))


def _is_much_alike(old: Statement, new: Statement) -> bool:
    went, came = _words(old), _words(new)
    return _indent(old[0]) == _indent(new[0]) and len(went & came) * 2 > min(len(went), len(came))


def _likeness(old: set[str], new: set[str]) -> float:
    shared = len(old & new)
    if not shared or shared * 3 < min(len(old), len(new)):
        return -1
    return shared + shared / (len(old) + len(new)) / 2


def _unmatched(old: list[Statement], new: list[Statement]) -> Iterator[Pair]:
    if len(old) == len(new):
        yield from zip(old, new, strict=True)
    elif not new and _is_a_list(old):
        yield from ((each, []) for each in old)
    else:
        yield list(chain(*old)), list(chain(*new))


def _is_a_list(statements: list[Statement]) -> bool:
    """As of imports: a few statements, none within another. Anything else reads better in one piece."""
    indents = {_indent(each[0]) for each in statements if each[0].text.strip()}
    return len(statements) <= _LONGEST_LIST and len(indents) == 1


def _with_bodies(pairs: list[Pair]) -> list[Pair]:
    """Keeps an `if` or the like that went or came with the lines under it, which mean little without it."""
    joined: list[Pair] = []
    margins: list[int | None] = [None, None]
    for pair in pairs:
        indents = [min((_indent(line) for line in side if line.text.strip()), default=None) for side in pair]
        sides = zip(margins, indents, strict=True)
        if any(margin is not None and indent is not None and indent > margin for margin, indent in sides):
            for side, lines in zip(joined[-1], pair, strict=True):
                side.extend(lines)
            continue
        joined.append((list(pair[0]), list(pair[1])))
        margins = indents if not all(pair) or indents[0] != indents[1] else [None, None]
    return joined


def _indent(line: Line) -> int:
    return len(line.text) - len(line.text.lstrip())
