"""Cutting changed lines into statements, each with the statement that took its place."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby

from supervisor.views.review.alignment import aligned
from supervisor.views.review.patch import Line
from supervisor.views.review.shapes import renames
from supervisor.views.review.tokens import Syntax, unmatched

_MOST_LINES = 60
_MOST_CHARACTERS = 4_000
# A brace after one of these opens data. After anything else it opens statements, which are cut one by one.
_OPENS_STATEMENTS = re.compile(r"(?<![(\[,=:])(?<!return) \{$|\)\{$")


@dataclass(frozen=True)
class Passage:
    """Lines before and after a change. An unchanged line within a changed statement is on both sides."""

    old: list[Line]
    new: list[Line]
    above: str = ""  # the text of the line before

    @cached_property
    def changed(self) -> tuple[Line, ...]:
        lines = (line for line in (*self.old, *self.new) if line.sign != " ")
        return tuple(sorted(lines, key=lambda line: line.position))

    @property
    def unchanged(self) -> tuple[Line, ...]:
        return tuple(line for line in dict.fromkeys((*self.old, *self.new)) if line.sign == " ")

    @cached_property
    def text(self) -> str:
        return "\n".join(line.sign + line.exact.lstrip() for line in self.changed)

    def parts(self, syntax: Syntax) -> list["Passage"]:
        """The smallest that can be understood alone. Each changed line is in exactly one."""
        if len(self.old) == len(self.new) == 1:
            return [self]
        if renamed := self._renamed_lines():
            return renamed
        old, new = (list(_statements(side, syntax)) for side in (self.old, self.new))
        parts, above = [], self.above
        for went, came in aligned(old, new):
            if went != came:
                parts.append(Passage(went, came, above)._narrowed())
            above = came[-1].exact if came else above
        # Git may have matched an unchanged line with its like in another statement.
        return parts if all(part.changed for part in parts) else [self]

    def _narrowed(self) -> "Passage":
        """Lines that only came or only went are the same edit whatever statement they are in."""
        removed, added = ([line for line in self.changed if line.sign == sign] for sign in "-+")
        return self if removed and added else Passage(removed, added)

    def _renamed_lines(self) -> list["Passage"]:
        """Each line with its new one, if nothing but words changed."""
        if len(self.old) != len(self.new):
            return []
        pairs = [(old, new) for old, new in zip(self.old, self.new, strict=True) if old != new]
        if all(old.sign + new.sign == "-+" and renames(old.exact, new.exact) for old, new in pairs):
            return [Passage([old], [new]) for old, new in pairs]
        return []


def passages_of(lines: Sequence[Line], syntax: Syntax) -> Iterator[Passage]:
    """Each run of changed lines, widened to whole statements as far as `lines` hold them."""
    inside = {line for line in lines if line.sign != " "}
    for other in "+-":
        for statement in _statements([line for line in lines if line.sign != other], syntax):
            if len(statement) > 1 and any(line.sign != " " for line in statement):
                inside.update(statement)
    above = ""
    for is_inside, group in groupby(lines, inside.__contains__):
        run = list(group)
        if is_inside:
            old, new = ([line for line in run if line.sign != other] for other in "+-")
            yield Passage(old, new, above)
        above = run[-1].exact


def _statements(lines: list[Line], syntax: Syntax) -> Iterator[list[Line]]:
    start = 0
    while start < len(lines):
        end = _last_line(lines, start, syntax)
        yield lines[start : end + 1]
        start = end + 1


def _last_line(lines: list[Line], start: int, syntax: Syntax) -> int:
    """A line that opens brackets goes with those up to their end. If that is not in sight, it stands alone."""
    openers = _brackets(lines[start].text, syntax)[1]
    if not openers and not _goes_on(lines, start, syntax):
        return start
    # An unchanged line that opens a table is no part of the edits in the table's rows.
    if lines[start].sign == " " and openers[-1:] != ["("]:
        return start
    depth = size = 0
    for index in range(start, min(start + _MOST_LINES, len(lines))):
        text = lines[index].text
        size += len(text)
        if size > _MOST_CHARACTERS or _OPENS_STATEMENTS.search(text.rstrip()):
            break
        closers, openers = _brackets(text, syntax)
        depth = max(0, depth - len(closers)) + len(openers)
        if not depth and not _goes_on(lines, index, syntax):
            return index
    return start


def _goes_on(lines: list[Line], index: int, syntax: Syntax) -> bool:
    """Whether the next line continues this one, outside any bracket that is in sight."""
    if not syntax.comment or index + 1 == len(lines):
        return False
    text, following = lines[index].text.strip(), lines[index + 1].text.lstrip()
    is_at_dot = following.startswith(".") or text.endswith(('".', "'.", ")."))
    return (is_at_dot or text.endswith("\\")) and not syntax.is_comment(text)


@lru_cache(4096)
def _brackets(text: str, syntax: Syntax) -> tuple[list[str], list[str]]:
    return unmatched(syntax.brackets.findall(text[:_MOST_CHARACTERS]))
