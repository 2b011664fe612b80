"""Names that are changed together, such as a function and its keywords, as one shape.

Each line has only some of them, so without this every combination would be a group.
"""

import re
from collections import Counter
from dataclasses import replace

from supervisor.views.review.edits import Edit
from supervisor.views.review.shapes import renames, words_of
from supervisor.views.review.tokens import syntax_of, tokens_of

_ONLY_WORDS = re.compile(r"(?:`[\w-]+` → `[\w-]+`(?:, |$))+")
_FEWEST_TIMES = 3
_RARE_BESIDE = 5

Rename = tuple[str, str]


def with_renames_joined(edits: list[Edit]) -> list[Edit]:
    """An edit joins only if replacing every one of the names in its old line gives its new line."""
    texts = {edit: _texts(edit) for edit in edits if _may_be_a_rename(edit)}
    found = {edit: pairs for edit, (old, new) in texts.items() if (pairs := renames(old, new))}
    counts = Counter(pair for pairs in found.values() for pair in pairs)
    tables = _tables(list(found.values()), counts)
    shapes = {}
    for edit, pairs in found.items():
        table, (old, new) = tables.get(pairs[0], {}), texts[edit]
        if len(table) > 1 and "".join(table.get(word, word) for word in words_of(old)) == new:
            shapes[edit] = ", ".join(
                f"`{name}` → `{table[name]}`" for name in sorted(table, key=len, reverse=True)
            )
    return [replace(edit, shape=shapes[edit]) if edit in shapes else edit for edit in edits]


def _may_be_a_rename(edit: Edit) -> bool:
    return edit.hunk is not None and _ONLY_WORDS.fullmatch(edit.shape) is not None


def _texts(edit: Edit) -> tuple[str, str]:
    """Before and after, each on one line even if a longer name made the statement wrap."""
    old, new = ("\n".join(line.exact for line in edit.statement if line.sign != other) for other in "+-")
    if "\n" in old + new:
        old, new = ("".join(tokens_of(text, syntax_of(edit.file.path))) for text in (old, new))
    return old, new


def _tables(lines: list[list[Rename]], counts: Counter[Rename]) -> dict[Rename, dict[str, str]]:
    """For each common rename, those that it goes with. One that is rare beside them may be a slip."""
    rank = {pair: index for index, (pair, _) in enumerate(counts.most_common())}
    together = Counter((min(pairs, key=rank.__getitem__), pair) for pairs in lines for pair in pairs)
    tables: dict[Rename, dict[str, str]] = {}
    for leader, pair in sorted(together, key=lambda both: (rank[both[0]], rank[both[1]])):
        table = tables.setdefault(leader, dict([leader]))
        is_common = counts[pair] >= _FEWEST_TIMES and counts[pair] * _RARE_BESIDE >= counts[leader]
        if is_common and together[leader, pair] > 1 and pair not in tables and pair[0] not in table:
            table[pair[0]] = pair[1]
            tables[pair] = table
    return tables
