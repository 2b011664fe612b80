"""Carries a change's renames and moves over to the old version of a file, and nothing else.

Without them an import error would hide what the old tests have to say, and an old name inside an expected
string would look like changed behaviour. The new version of the file shows how each name is written now.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher

from agents.languages.protocol import Import
from agents.languages.source import parse
from agents.verifier.checks.suite.names import Names, words_in

_TOKEN = re.compile(r"(?:\.{1,2}/)*\w+(?:(?:\.|/|::)\w+)*|\s+|.", re.DOTALL)  # a dotted path is one token
_MOCK_TARGET = re.compile(
    r"""\b(patch(\.\w+)?|[sd]e[tl]attr|(do|un)?[mM]ock\w*|spyOn|stub|spy|requireActual)\(\s*["'`]?$"""
)
_DEPENDS_ON_ITS_FOLDER = re.compile(r"""^package |^from \.|["']\.""")
_MOST_TOKENS = 4_000  # in one edited passage
_MOST_LINES = 20_000


@dataclass(frozen=True)
class _Piece:
    old: str
    new: str
    context: str | None  # the old text just before it; None where both versions agree


def carried(old: str, new: str, names: Names, renames: Mapping[str, str]) -> str:
    """`new` is empty for a file that is gone."""
    still_there = words_in(new)
    result = []
    for piece in _pieces(old, new):
        if piece.context is None:
            result.append(piece.old)
        elif _follows_the_source(piece, names):
            result.append(piece.new)
        else:
            result.append(_renamed(piece.old, renames, still_there))
    return "".join(result)


def with_new_imports(path: str, old: str, text: str, new: str, names: Names, moved: bool) -> str:
    """`text` is what `carried` made of `old`. Its imports of what was displaced give way to those of `new`."""
    originals, statements, fresh = _imports(path, old), _imports(path, text), _imports(path, new)
    if len(originals) != len(statements):
        return text
    kept = {_bare(statement) for _, statement in originals}
    follows = names.displaced | names.arrived | names.around
    added = [
        statement
        for _, statement in fresh
        if _bare(statement) not in kept and (words_in(statement) & follows or moved)
    ]
    in_new = {_bare(statement) for _, statement in fresh}

    def is_stale(statement: str) -> bool:
        if _bare(statement) in in_new:
            return False
        if words_in(statement) & names.displaced or (moved and _DEPENDS_ON_ITS_FOLDER.search(statement)):
            return True
        imported = _imported(path, statement)
        return bool(imported) and any(imported < _imported(path, other) for other in added)

    stale = [now for now, (_, was) in zip(statements, originals, strict=True) if is_stale(was)]
    orphans = {name for _, statement in stale for name in _bound_by(path, statement)}
    added += [one for _, one in fresh if one not in added and orphans & _bound_by(path, one)]
    bound = {name for one in statements if one not in stale for name in _bound_by(path, one[1])}
    added = [statement for statement in added if bound.isdisjoint(_bound_by(path, statement))]
    if not stale:
        added = [statement for statement in added if words_in(statement) & names.arrived]
        end = statements[-1][0] + len(statements[-1][1]) if statements else 0
        return text[:end] + "".join(f"\n{statement}" for statement in added) + text[end:]
    for start, statement in reversed(stale):
        replacement = "\n".join(added) if start == stale[0][0] else ""
        text = text[:start] + replacement + text[start + len(statement) :]
    return text


def renames_seen(versions: Iterable[tuple[str, str]], names: Names) -> dict[str, str]:
    """The new name that most often stands where a displaced one stood."""
    votes: Counter[tuple[str, str]] = Counter()
    for old, new in versions:
        for piece in _pieces(old, new):
            lost, gained = (
                words_in(piece.old) - words_in(piece.new),
                words_in(piece.new) - words_in(piece.old),
            )
            lost, gained = lost & names.displaced - names.arrived, gained & names.arrived - names.displaced
            if len(lost) == len(gained) == 1:
                votes[lost.pop(), gained.pop()] += 1
    return dict(pair for pair, _ in reversed(votes.most_common()))


def _follows_the_source(piece: _Piece, names: Names) -> bool:
    was, now = re.findall(r"\w+", piece.old), re.findall(r"\w+", piece.new)
    if not was or not now:
        return False
    if _MOCK_TARGET.search(piece.context or "") and len(_TOKEN.findall(piece.old + " " + piece.new)) == 3:
        is_owner = not (piece.context or "").endswith(("'", '"', "`"))
        if is_owner or was[-1] == now[-1] or "/" in piece.old:
            return True
    return (
        not names.displaced.isdisjoint(was)
        and set(was) - set(now) <= names.displaced | names.around
        and set(now) - set(was) <= names.arrived | names.around
    )


def _renamed(text: str, renames: Mapping[str, str], still_there: set[str]) -> str:
    if not renames:
        return text
    return re.sub(
        r"\w+", lambda word: word[0] if word[0] in still_there else renames.get(word[0], word[0]), text
    )


def _pieces(old: str, new: str) -> Iterator[_Piece]:
    """The old text in pieces, each with what stands in its place."""
    old_lines, new_lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
    if len(old_lines) + len(new_lines) > _MOST_LINES:
        yield _Piece(old, new, None)
        return
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        was, now = old_lines[start:end], new_lines[new_start:new_end]
        if tag == "equal":
            yield _Piece("".join(was), "".join(was), None)
        elif len(was) == len(now):
            for index, (one, other) in enumerate(zip(was, now, strict=True), start):
                yield from _token_pieces(one, other, old_lines[index - 1] if index else "")
        else:
            yield from _token_pieces("".join(was), "".join(now), old_lines[start - 1] if start else "")


def _token_pieces(old: str, new: str, line_before: str) -> Iterator[_Piece]:
    was, now = _TOKEN.findall(old), _TOKEN.findall(new)
    if len(was) + len(now) > _MOST_TOKENS:
        now = []
    matcher = SequenceMatcher(None, [_key(token) for token in was], [_key(token) for token in now], False)
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        context = line_before + "".join(was[max(start - 12, 0) : start])
        text = "".join(was[start:end])
        yield _Piece(text, "".join(now[new_start:new_end]), None if tag == "equal" else context)


def _key(token: str) -> str:
    """A formatter may change quotes and spacing around a name."""
    return '"' if token == "'" else token.strip()


def _imports(path: str, text: str) -> list[tuple[int, str]]:
    """The statements at the top level that import something, each with its offset."""
    source = parse(path, text)
    found = {}
    for node in source.import_statements if source else ():
        statement = [node, *node.ancestors()][-2]
        if statement.text().rstrip(";").endswith(node.text().rstrip(";")) and statement.field("body") is None:
            found[statement.range().start.index] = statement.text()
    return list(found.items())


def _imported(path: str, statement: str) -> set[Import]:
    source = parse(path, statement)
    return set(source.imports) if source else set()


def _bound_by(path: str, statement: str) -> set[str]:
    return {one.alias for one in _imported(path, statement)} - {""}


def _bare(statement: str) -> str:
    return re.sub(r"""[\s;'",()]""", "", statement)
