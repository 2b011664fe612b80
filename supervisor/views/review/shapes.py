"""What an edit does, in words that are the same wherever the same was done.

A shape names every token that went or came. So a slip in one of a thousand like edits has a shape of its own.
"""

import re
import textwrap
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache

_TOKENS = re.compile(r"\w+(?:-[^\W\d]\w*)*|\s+|.")
_ARGUMENT_TOKENS = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\w+|.""", re.DOTALL)
_WORDS_OF_A_NAME = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_KEYWORD = re.compile(r"\w+ ?[=:] ?(?!=)")
_MOST_COMPARED_CHARACTERS = 2_000
_OPENING, _CLOSING = frozenset("([{"), frozenset(")]}")


def shape_of(old: Sequence[str], new: Sequence[str], above: str = "") -> str:
    """Of replacing the lines `old` with the lines `new`. The line `above` them may open the call that they are in."""
    before, after = "\n".join(old), "\n".join(new)
    if not before.strip() and not after.strip():
        return "blank lines"
    if not old:
        return f"add {_quoted(textwrap.dedent(after))}"
    if not new:
        return f"remove {_quoted(textwrap.dedent(before))}"
    if len(before) + len(after) > _MOST_COMPARED_CHARACTERS:
        return f"{_quoted(before)} → {_quoted(after)}"
    before, after = _without_shared_margin(old, new)
    indent = change_of_indent(before, after)
    before, after = before.lstrip(" \t"), after.lstrip(" \t")
    call = ""
    if above.rstrip().endswith("("):
        call = above.rstrip()[-_MOST_COMPARED_CHARACTERS:]
    words = _reordering(call + before, call + after) or _substitutions(before, after)
    return ", ".join(filter(None, [words, indent]))


def _without_shared_margin(old: Sequence[str], new: Sequence[str]) -> tuple[str, str]:
    """So that an edit of several lines has the same shape however deeply it is nested."""
    indents = sorted(line.removesuffix(line.lstrip(" \t")) for line in (*old, *new) if line.strip())
    margin = indents[0][: shared_ends(indents[0], indents[-1])[0]]
    before, after = ("\n".join(line.removeprefix(margin) for line in side) for side in (old, new))
    return before, after


def change_of_indent(old: str, new: str) -> str:
    went, came = (line[: len(line) - len(line.lstrip(" \t"))] for line in (old, new))
    if went == came:
        return ""
    shared = shared_ends(went, came)[0]
    went, came = went[shared:], came[shared:]
    if went and came:
        return "indented with other characters"
    return f"indented {len(came)} more" if came else f"indented {len(went)} less"


def _substitutions(old: str, new: str) -> str:
    went, came = _TOKENS.findall(old), _TOKENS.findall(new)
    front, back = shared_ends(went, came)
    return _replaced(tuple(went[front : len(went) - back]), tuple(came[front : len(came) - back]))


@lru_cache(4096)
def _replaced(went: tuple[str, ...], came: tuple[str, ...]) -> str:
    found = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, went, came, False).get_opcodes():
        old, new = "".join(went[start:end]), "".join(came[new_start:new_end])
        if kind == "insert":
            found.append(f"insert {_quoted(new)}")
        elif kind == "delete":
            found.append(f"drop {_quoted(old)}")
        elif kind == "replace":
            found.append(_respelling(old, new) or f"{_quoted(old)} → {_quoted(new)}")
    return ", ".join(dict.fromkeys(found))


def _respelling(old: str, new: str) -> str:
    """Says so if `new` is the name `old`, word for word, in another convention."""
    words = [word.lower() for word in _WORDS_OF_A_NAME.findall(old)]
    if len(words) < 2 or "".join(words) != re.sub(r"(?<=\w)[-_](?=\w)", "", old).lower():
        return ""
    conventions = {
        "-".join(words): "kebab-case",
        "_".join(words): "snake_case",
        words[0] + "".join(word.capitalize() for word in words[1:]): "camelCase",
    }
    return f"a name is respelled in {conventions[new]}" if new in conventions else ""


def _reordering(old: str, new: str) -> str:
    """As in `f($1, $2)` → `f($2, size=$1)`, if one call's arguments changed places and nothing else changed."""
    if "," not in old or "," not in new:
        return ""
    went, came = _ARGUMENT_TOKENS.findall(old), _ARGUMENT_TOKENS.findall(new)
    front, _ = shared_ends(went, came)
    for start in range(front - 1, 0, -1):
        if went[start] != "(":
            continue
        (before, old_rest), (after, new_rest) = _arguments(went[start + 1 :]), _arguments(came[start + 1 :])
        if before != after and old_rest == new_rest:
            return _call_shape(went[start - 1], before, after)
    return ""


def _call_shape(name: str, before: list[str], after: list[str]) -> str:
    old_values, new_values = ([_split_keyword(each)[1] for each in side] for side in (before, after))
    kept = list(dict.fromkeys(value for value in old_values if value in new_values))
    if kept == list(dict.fromkeys(value for value in new_values if value in old_values)):
        return ""
    holes = {value: f"${number}" for number, value in enumerate(kept, 1)}
    calls = []
    for side in (before, after):
        arguments = [keyword + holes.get(value, value) for keyword, value in map(_split_keyword, side)]
        calls.append(_quoted(f"{name}({', '.join(arguments)})"))
    return " → ".join(calls)


def _split_keyword(argument: str) -> tuple[str, str]:
    keyword = _KEYWORD.match(argument)
    return (keyword[0], argument[keyword.end() :]) if keyword else ("", argument)


def _arguments(tokens: list[str]) -> tuple[list[str], list[str]]:
    """Those of a call whose bracket has just opened, and the tokens from its closing bracket on."""
    arguments, depth, rest = [""], 0, []
    for index, token in enumerate(tokens):
        depth += (token in _OPENING) - (token in _CLOSING)
        if depth < 0:
            rest = tokens[index:]
            break
        if token == "," and depth == 0:
            arguments.append("")
        else:
            arguments[-1] += token
    return [argument.strip() for argument in arguments], rest


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items the two share at the front, and then at the back."""
    shortest = min(len(old), len(new))
    front = back = 0
    while front < shortest and old[front] == new[front]:
        front += 1
    while front + back < shortest and old[-1 - back] == new[-1 - back]:
        back += 1
    return front, back


def _quoted(text: str) -> str:
    return "`" + text.replace("\r", "\\r").replace("\n", "\\n") + "`"
