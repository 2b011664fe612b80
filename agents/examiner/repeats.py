"""Which edits only repeat another, so that the examiner need see just one of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

# Where fewer than this share of like edits write the same words, each was a choice and not a rule.
_SHARE_OF_A_RULE = 0.75
_WORD = re.compile(r"\w+")
_LITERAL = re.compile(r"""'[^'\n]*'|"[^"\n]*"|\b\d\w*""")


class ShownEdit(NamedTuple):
    shape: str  # the account's, which sets literals and local names aside
    section: str  # a heading, and then the lines of a diff

    def lines(self, sign: str) -> str:
        return "\n".join(line[1:] for line in self.section.split("\n")[1:] if line.startswith(sign))


def kinds_of(edits: Sequence[ShownEdit]) -> list[Hashable]:
    """Equal for edits that repeat one another.

    A choice, such as of an error's class or of a name in a string, is right or wrong by the code around it.
    So it repeats another only if the same was chosen in code that reads the same.
    """
    families, written = [], []
    choices: dict[Hashable, Counter[frozenset[str]]] = defaultdict(Counter)
    for edit in edits:
        old, new = (frozenset(_WORD.findall(edit.lines(sign))) for sign in "-+")
        families.append(old - new or edit.shape)
        written.append(new - old)
        choices[families[-1]][written[-1]] += 1
    rules = {
        family
        for family, counts in choices.items()
        if max(counts.values()) >= _SHARE_OF_A_RULE * counts.total()
    }
    return [
        edit.shape if family in rules else (edit.shape, words, _LITERAL.sub("_", edit.lines(" ")))
        for edit, family, words in zip(edits, families, written, strict=True)
    ]
