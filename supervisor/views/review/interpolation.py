"""Strings that are filled in another way than before, with the same text, values, order and formats."""

import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from supervisor.views.review.tokens import STRING, Syntax, after, arguments, operand_end, tokens_of

_FIELD = re.compile(r"\{\{|\}\}|\{(?P<name>\w*)(?P<path>[.\[][^{}!:]*)?(?P<format>[!:][^{}]*)?\}|[{}]")
_PERCENT_FIELD = re.compile(r"%%|%(?P<format>[sra]|0?\d*(?:\.\d+)?[dxXofeg])|%|[{}]")
_PERCENT_FORMATS = {"s": "", "r": "!r", "a": "!a"}
_MOST_NESTED = 3


class _Filled(NamedTuple):
    tokens: range
    way: str
    meaning: str  # the same for all ways of writing one string with the same values


class _Mismatch(Exception):
    """The fields and the values do not match one for one, or are of a kind that is not understood."""


def without_refilled(
    went: list[str], came: list[str], syntax: Syntax
) -> tuple[list[str], list[str], list[str]]:
    """What was done to such strings, in words, and both sides with an empty string in the place of each."""
    reader = _Reader(syntax)
    candidates, steps = list(reader.strings(came)), []
    old, new = list(went), list(came)
    for before in reader.strings(went) if candidates else ():
        behind = next((each for each in candidates if each.meaning == before.meaning), None)
        if behind is None:
            continue
        candidates.remove(behind)
        if [went[index] for index in before.tokens] == [came[index] for index in behind.tokens]:
            continue
        way = "fields in the string" if behind.way == before.way else behind.way
        steps.append(f"{before.way} → {way} with the same text and values")
        for side, filled in ((old, before), (new, behind)):
            # Numbered, so that two strings that changed places are not the same.
            blank = [f'"…{len(steps)}"', *[""] * (len(filled.tokens) - 1)]
            side[filled.tokens.start : filled.tokens.stop] = blank
    return list(dict.fromkeys(steps)), list(filter(None, old)), list(filter(None, new))


class _Reader:
    def __init__(self, syntax: Syntax, depth: int = 0) -> None:
        self._syntax, self._depth = syntax, depth

    def strings(self, tokens: list[str]) -> Iterator[_Filled]:
        end = 0
        for index, token in enumerate(tokens):
            string = STRING.fullmatch(token) if index >= end and token[-1] in "'\"" else None
            if not string:
                continue
            try:
                filled = self._filled(tokens, index, string["prefix"].lower(), string["body"])
            except _Mismatch:
                continue
            end = filled.tokens.stop
            yield filled

    def _filled(self, tokens: list[str], start: int, prefix: str, body: str) -> _Filled:
        following, kind = tokens[start + 1 : start + 5], re.sub("[fu]", "", prefix)
        if "f" in prefix:
            way, end, text = "an f-string", start + 1, self._f_string(body)
        elif following[:3] == [".", "format", "("]:
            way, end = "`.format()`", _closed(tokens, start + 3)
            text = self._braces(body, _values(tokens, start + 4), captures=False)
        elif following[:3] == [" ", "%", " "] and len(following) == 4:
            way, end = "`%`", operand_end(tokens, start + 4)
            is_tuple = following[3] == "(" and end == _closed(tokens, start + 4)
            text = self._percent(body, _values(tokens, start + 5) if is_tuple else [tokens[start + 4 : end]])
        elif "{" in body and not self._syntax.quotes_are_alike:  # as in Rust's macros
            first, *rest = arguments(tokens, start)
            if len(first) > 1:
                raise _Mismatch
            way, end = "format arguments", (rest or [first])[-1].stop
            text = self._braces(body, [tokens[each.start : each.stop] for each in rest], captures=True)
        else:
            raise _Mismatch
        return _Filled(range(start, end), way, f"{kind}:{text}")

    def _braces(self, body: str, values: list[list[str]], *, captures: bool) -> str:
        """`captures` lets a field name a variable that is not among the values."""
        takes_locals = ["*", "*", "locals", "(", ")"] in values
        named = {}
        for position, value in enumerate(values):
            if value[0] == "*" and value[1:3] != ["*", "locals"]:
                raise _Mismatch
            if keyword := next((at for at in (1, 2) if value[at : at + 1] == ["="]), 0):
                named[value[0]] = value[keyword + 1 :]
            elif value[0] != "*":
                named[str(position)] = value
        positions, unused = count(), set(named)

        def field(match: re.Match[str]) -> str:
            if match[0] in ("{{", "}}"):
                return match[0]
            name, path = match["name"] or str(next(positions)), match["path"] or ""
            is_known = name in named or ((captures or takes_locals) and name.isidentifier())
            # In a field, `[a]` is the key "a". In an f-string it is the variable.
            if len(match[0]) == 1 or not is_known or re.search(r"\[\D", path):
                raise _Mismatch
            value = named.get(name, [name])
            # An f-string would call it again, and a path would apply to its last operand alone.
            if (name not in unused and "(" in value) or (path and operand_end(value, 0) < len(value)):
                raise _Mismatch
            unused.discard(name)
            return self._field("".join(value) + path, match["format"] or "")

        text = _FIELD.sub(field, body)
        if unused:
            raise _Mismatch
        return text

    def _percent(self, body: str, values: list[list[str]]) -> str:
        def field(match: re.Match[str]) -> str:
            if match[0] in ("%%", "{", "}"):
                return "%" if match[0] == "%%" else match[0] * 2
            if not match["format"] or not values:
                raise _Mismatch
            return self._field(
                "".join(values.pop(0)), _PERCENT_FORMATS.get(match["format"], f":{match['format']}")
            )

        text = _PERCENT_FIELD.sub(field, body)
        if values:
            raise _Mismatch
        return text

    def _f_string(self, body: str) -> str:
        text, index = "", 0
        while found := re.compile(r"\{\{|\{").search(body, index):
            text, index = text + body[index : found.start()], found.end()
            if found[0] == "{{":
                text += "{{"
                continue
            value = self._syntax.pattern.findall(body, index)
            end = 0
            while end < len(value) and value[end] not in ("!", ":", "}"):
                end = after(value, end)
            written = "".join(value[:end])
            format_ = re.compile(r"([^{}]*)\}").match(body, index + len(written))
            if not format_:
                raise _Mismatch
            text, index = text + self._field(written, format_[1]), format_.end()
        return text + body[index:]

    def _field(self, value: str, format_: str) -> str:
        """Marked with a character that no line holds, so that text cannot pass for a field."""
        if self._depth == _MOST_NESTED:
            raise _Mismatch
        tokens = tokens_of(value.strip(), self._syntax)
        for inner in reversed(list(_Reader(self._syntax, self._depth + 1).strings(tokens))):
            tokens[inner.tokens.start : inner.tokens.stop] = [f"\0({inner.meaning})\0"]
        return f"\0{{{''.join(tokens)}\0{format_}}}"


def _values(tokens: list[str], start: int) -> list[list[str]]:
    return [tokens[each.start : each.stop] for each in arguments(tokens, start)]


def _closed(tokens: list[str], opener: int) -> int:
    end = after(tokens, opener)
    if tokens[opener:end].count("(") != tokens[opener:end].count(")"):
        raise _Mismatch
    return end
