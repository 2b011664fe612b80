"""What an edit does, in words that are the same wherever the same was done.

A shape names every token that went or came. So a slip in one of a thousand like edits has a shape of its own.
"""

import re
import textwrap
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from supervisor.views.review.interpolation import without_refilled
from supervisor.views.review.rules import rule_of
from supervisor.views.review.tokens import PLAIN, Syntax, shared_ends, tokens_of

_TOKENS = re.compile(r"\w+(?:-[^\W\d]\w*)*|\s+|.")
_WORD = re.compile(r"\w+")
_WORDS_OF_A_NAME = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_MOST_READ_CHARACTERS = 8_000
_MOST_COMPARED_TOKENS = 1_000  # comparing takes quadratic time


def shape_of(old: Sequence[str], new: Sequence[str], above: str = "", syntax: Syntax = PLAIN) -> str:
    """Of replacing the lines `old` with the lines `new`. The line `above` them may open the call that they are in."""
    before, after = "\n".join(old), "\n".join(new)
    if not before.strip() and not after.strip():
        return "change blank lines" if old and new else f"{'remove' if old else 'add'} blank lines"
    if not old:
        return f"add {_quoted(textwrap.dedent(after))}"
    if not new:
        return f"remove {_quoted(textwrap.dedent(before))}"
    if len(before) + len(after) > _MOST_READ_CHARACTERS:
        return f"{_quoted(before)} → {_quoted(after)}"
    before, after = _without_shared_margin(old, new)
    indent = change_of_indent(before, after)
    before, after = before.lstrip(" \t"), after.lstrip(" \t")
    call = above.strip()[-_MOST_READ_CHARACTERS:] if above.rstrip().endswith("(") else ""
    return ", ".join(filter(None, [*_steps(before, after, call, syntax), indent]))


def renames(old: str, new: str) -> list[tuple[str, str]]:
    """The words that were replaced, each with its new one. Nothing, if more than words changed."""
    went, came = _TOKENS.findall(old), _TOKENS.findall(new)
    if len(went) != len(came):
        return []
    pairs = [(before, after) for before, after in zip(went, came, strict=True) if before != after]
    # Words that change places are not renamed.
    if not all(word.replace("-", "_").isidentifier() for pair in pairs for word in pair) or any(
        after in dict(pairs) for _, after in pairs
    ):
        return []
    return list(dict.fromkeys(pairs))


def words_of(text: str) -> list[str]:
    return _TOKENS.findall(text)


def _shares_no_word(old: str, new: str) -> bool:
    went, came = set(_WORD.findall(old)), set(_WORD.findall(new))
    return bool(went and came) and went.isdisjoint(came)


@lru_cache(4096)
def _steps(old: str, new: str, call: str, syntax: Syntax) -> list[str]:
    is_one_line, is_all_new = "\n" not in old + new, _shares_no_word(old, new)
    if is_all_new and not is_one_line:
        return [f"{_quoted(old)} → {_quoted(new)}"]
    if is_all_new or old == new or renames(old, new):
        return [_substitutions(old, new)]
    steps, went, came = without_refilled(tokens_of(call + old, syntax), tokens_of(call + new, syntax), syntax)
    if went == came:
        return steps or [_substitutions(old, new) if is_one_line else "the same code, laid out anew"]
    is_renamed = (steps or not is_one_line) and renames("".join(went), "".join(came))
    if not is_renamed and (rule := rule_of(went, came)):
        return [*steps, " → ".join(map(_quoted, rule))]
    if steps or not is_one_line:
        old, new = "".join(went), "".join(came)
    return [*steps, _substitutions(old, new)]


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
    if len(went) + len(came) > _MOST_COMPARED_TOKENS:
        return f"{_quoted(''.join(went))} → {_quoted(''.join(came))}"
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


def _quoted(text: str) -> str:
    return "`" + text.replace("\r", "\\r").replace("\n", "\\n") + "`"
