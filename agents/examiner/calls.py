"""A copy of the result whose changed functions announce themselves, to see which of them a probe calls."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agents.examiner.comments import source_of
from agents.languages.nodes import parts
from agents.languages.protocol import Definition
from agents.languages.source import parse
from core.account import AccountEntry
from core.trees import Entry, Trees

_MARK = "OXHERD_CALLED_"
_ANNOUNCEMENTS = {
    "python": '__import__("os").write(2, b"{}\\n")',
    "javascript": 'console.error("{}");',
    "typescript": 'console.error("{}");',
    "tsx": 'console.error("{}");',
    "go": 'println("{}");',
    "java": 'System.err.println("{}");',
    "rust": 'eprintln!("{}");',
}


@dataclass(frozen=True)
class Announcing:
    tree: str
    entries: list[AccountEntry]  # each announces its position here; constants, types and the like cannot

    def called(self, output: str) -> list[AccountEntry]:
        numbers = set(re.findall(rf"{_MARK}(\d+)", output))
        return [entry for number, entry in enumerate(self.entries) if str(number) in numbers]


def listening(command: str) -> str:
    """The command with its exit code, and with each announcement once as its only output."""
    return f"({command}\n) 2>&1 | grep -ao '{_MARK}[0-9]*' | sort -u; exit ${{PIPESTATUS[0]}}"


def announcing(trees: Trees, tree: str, entries: Sequence[AccountEntry]) -> Announcing:
    announced: list[AccountEntry] = []
    edits: dict[str, Entry | None] = {}
    for path in dict.fromkeys(entry.path for entry in entries):
        file = trees.entry(tree, path)
        source = parse(path, source_of(trees, file))
        if file is None or source is None or source.language.grammar not in _ANNOUNCEMENTS:
            continue
        insertions: list[tuple[int, str]] = []
        for entry in (entry for entry in entries if entry.path == path):
            statement = _ANNOUNCEMENTS[source.language.grammar].format(f"{_MARK}{len(announced)}")
            places = [_insertion(one, statement) for one in source.definitions if _is_entry(one, entry)]
            if any(places):
                insertions += filter(None, places)
                announced.append(entry)
        text = source.text
        for index, inserted in sorted(insertions, reverse=True):
            text = text[:index] + inserted + text[index:]
        edits[path] = Entry(trees.store(text.encode()), file.mode)
    return Announcing(trees.edit(tree, edits), announced)


def _is_entry(definition: Definition, entry: AccountEntry) -> bool:
    span = entry.new_span
    return (
        span is not None and definition.qualified == entry.name and span.first <= definition.line <= span.last
    )


def _insertion(definition: Definition, statement: str) -> tuple[int, str] | None:
    """Where in the file a function's first statement can go, and the text to put there."""
    body = definition.body
    if (
        body is None
        or body.kind() not in ("block", "statement_block")
        or definition.kind in ("class", "namespace")
    ):
        return None
    if body.text().startswith("{") and definition.kind != "def":
        is_constant = definition.kind == "fn" and re.search(
            r"\bconst\b", definition.node.text().partition("fn ")[0]
        )
        return None if is_constant else (body.range().start.index + 1, statement)
    first = parts(body)[0]
    start = first.range().start
    if first.kind() == "expression_statement" and parts(first)[0].kind() == "string":
        return first.range().end.index, f"; {statement}"
    opening = definition.node.text()[: start.index - definition.node.range().start.index]
    indent = opening.rpartition("\n")[2]
    return start.index, f"{statement}; " if indent.strip() else f"{statement}\n{indent}"
