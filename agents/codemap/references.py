"""Where a name is defined and used, in code first and then in strings, comments, docs and configuration."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from agents.codemap.outline import Outlines, lines_naming
from agents.codemap.sources import clipped, cost, read_source, shown, whole_word, within
from agents.codemap.tally import tally
from agents.languages.registry import is_outlined, language_of
from core.listing import counted
from core.text import as_text
from core.trees import Entry, Trees

_BUDGET, _TALLY_BUDGET = 6_000, 1_500
_FILES_IN_DETAIL, _LINES_IN_DETAIL = 40, 5_000
_DEFINITION, _IMPORT, _CALL, _USE, _TEXT = "definition", "import", "call", "use", "text"


class _Line(NamedTuple):
    number: int
    role: str
    text: str


def references(trees: Trees, outlines: Outlines, files: Mapping[str, Entry], name: str) -> str:
    name = name.strip().removesuffix("()")
    if not name or not name.isprintable():
        return "Give one name, such as get_user or Registry.register."
    # A method is rarely written with its class, so a qualified name is sought by its last part.
    is_file = any(f"/{path}".endswith(f"/{name}") for path in files)
    if not is_file and re.fullmatch(r"\w+(?:(?:\.|::)\w+)+", name):
        name = re.split(r"\.|::", name)[-1]
    pattern = whole_word(name)
    counts, first = {}, {}
    for path, entry in files.items():
        text = as_text(read_source(trees, path, entry))
        count = len(pattern.findall(text)) if name in text else 0
        if count:
            language = language_of(path)
            counts[path] = count
            defines = language and any(f"{word} {name}" in text for word in language.keywords)
            first[path] = (not defines, not is_outlined(path), path)
    if not counts:
        return f"{name} occurs nowhere as a whole word."
    chosen = sorted(counts, key=first.__getitem__)[:_FILES_IN_DETAIL]
    found = {path: _classify(trees, outlines, path, files[path], name, pattern) for path in chosen}
    budget = _BUDGET - _TALLY_BUDGET if len(counts) > 10 else _BUDGET
    lines, listed = _listing(found, budget)
    rest = {path: count for path, count in counts.items() if path not in listed}
    if rest:
        lines += [
            f"Not listed above, with counts ({counted(len(rest), 'file')}):",
            *tally(rest, _TALLY_BUDGET),
        ]
    total = f"{name}: {counted(sum(counts.values()), 'time')} in {counted(len(counts), 'file')}."
    return "\n".join([f"{total} `text` is a string, comment, document or configuration.", *lines])


def _classify(
    trees: Trees, outlines: Outlines, path: str, entry: Entry, name: str, pattern: re.Pattern[str]
) -> list[_Line]:
    text, outline = as_text(trees.blob(entry.blob)), outlines.of(path, entry)
    code: set[int] | None = set()
    if is_outlined(path) and name.replace("$", "_").isidentifier():
        code = lines_naming(path, text, name)
    defined = {found.line for found in outline.definitions if found.name.rpartition(".")[2] == name}
    imported = {number for start, end in outline.imports for number in range(start, end + 1)}
    lines = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        match = pattern.search(line)
        if match:
            if number in defined:
                role = _DEFINITION
            elif number in imported:
                role = _IMPORT
            elif code is None or number in code:
                role = _CALL if line.startswith(("(", "!("), match.end()) else _USE
            else:
                role = _TEXT
            lines.append(_Line(number, role, clipped(line, match.start(), 120)))
            if len(lines) == _LINES_IN_DETAIL:
                break
    order = (_DEFINITION, _IMPORT, _CALL, _USE, _TEXT)
    return sorted(lines, key=lambda line: order.index(line.role))


def _listing(found: Mapping[str, list[_Line]], budget: int) -> tuple[list[str], list[str]]:
    """Fewer lines of each file are quoted until all files fit. Returns the text and the files in it."""
    paths = sorted(found, key=lambda path: (found[path][0].role != _DEFINITION, found[path][0].role == _TEXT))
    for quoted in (50, 12, 6, 3, 2, 1):
        blocks = [_block(path, found[path], quoted) for path in paths]
        if cost(blocks) <= budget:
            break
    blocks = within(blocks, budget)
    return blocks, paths[: len(blocks)]


def _block(path: str, lines: list[_Line], quoted: int) -> str:
    block = [shown(path), *(f" {line.number} {line.role}: {line.text}" for line in lines[:quoted])]
    rest = sorted(line.number for line in lines[quoted:])
    if rest:
        more = " and more" if len(rest) > 12 else ""
        block.append(f" also {', '.join(map(str, rest[:12]))}{more}")
    return "\n".join(block)
