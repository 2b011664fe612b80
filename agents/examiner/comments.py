"""A tree that reads differently and does the same, to unmask a probe that reports on the source's text."""

import difflib
import re

from ast_grep_py import SgRoot

from agents.languages.files import extension
from agents.languages.registry import is_outlined, language_of
from core.trees import EXECUTABLE, REGULAR, Entry, Trees

_LARGEST_BYTES = 300_000
_QUOTED_CHARS = 500
_PROSE = ("md", "rst", "adoc")
_LITERAL = re.compile(r"string|comment|jsx|text_block")  # kinds of node in which a comment would be content
_COMMENT = ("#", "//", "/*")


def commented(trees: Trees, tree: str, other: str) -> str:
    """`tree`, with the lines that `other` has in their place quoted in comments, and with `other`'s prose."""
    edits: dict[str, Entry | None] = {}
    for path, own, theirs in trees.changes(tree, other):
        if own is None or own.mode not in (REGULAR, EXECUTABLE):
            continue
        if theirs and theirs.mode not in (REGULAR, EXECUTABLE):
            continue
        if theirs and extension(path) in _PROSE:
            edits[path] = theirs
            continue
        language = language_of(path)
        if language is None or not is_outlined(path):
            continue
        text = source_of(trees, own)
        if text:
            marked = with_comments(text, source_of(trees, theirs), language.grammar)
            edits[path] = Entry(trees.store(marked.encode()), own.mode)
    return trees.edit(tree, edits)


def source_of(trees: Trees, entry: Entry | None) -> str:
    """Empty for a file that cannot be rewritten safely or quickly."""
    content = trees.blob(entry.blob) if entry else b""
    try:
        return content.decode() if len(content) <= _LARGEST_BYTES else ""
    except UnicodeDecodeError:
        return ""


def with_comments(text: str, other: str, grammar: str) -> str:
    mark = "#" if grammar == "python" else "//"
    lines, other_lines = text.split("\n"), other.split("\n")
    quotes: dict[int, str] = {}
    ending = [f"{mark} ~"]
    for tag, start, end, other_start, other_end in difflib.SequenceMatcher(
        None, lines, other_lines
    ).get_opcodes():
        if tag != "equal":
            replacement = [_harmless(line) for line in other_lines[other_start:other_end]]
            quotes |= dict.fromkeys(range(start - 1, end + 1), " ".join(replacement)[:_QUOTED_CHARS])
            ending += [f"{mark} ~ {line}" for line in replacement]
    inside = _rows_that_end_inside_a_literal(text, grammar)
    shift = "\n"  # Once, so that line numbers differ too.
    for row, line in enumerate(lines):
        code = line.removesuffix("\r")
        bare = code.lstrip("\ufeff \t")
        if bare and row not in inside and not bare.startswith(_COMMENT) and not code.endswith("\\"):
            lines[row] = f"{code} {mark} ~ {quotes.get(row, '')}{line[len(code) :]}{shift}"
            shift = ""
    return "\n".join([*lines, *ending, ""])


def _harmless(line: str) -> str:
    """Java reads escapes even in comments, and JavaScript has more line ends than one."""
    return " ".join(line.replace("\\", "/").replace("\ufeff", "").split())


def _rows_that_end_inside_a_literal(text: str, grammar: str) -> set[int]:
    rows: set[int] = set()
    nodes = [SgRoot(text, grammar).root()]
    while nodes:
        node = nodes.pop()
        extent = node.range()
        if extent.start.line == extent.end.line:
            continue
        if _LITERAL.search(node.kind()):
            rows.update(range(extent.start.line, extent.end.line))
        else:
            nodes += node.children()
    return rows
