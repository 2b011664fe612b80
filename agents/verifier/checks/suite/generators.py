"""Lets old tests follow a private Python function that gave a list, and now yields its items."""

import re
from collections.abc import Collection

from agents.languages.nodes import field_text
from agents.languages.source import parse
from agents.verifier.change import TreeChange, text_of

_LISTED_CALL = re.compile(r"\blist\(\s*(?:\w+\.)*(\w+)\(")


def new_generators(change: TreeChange) -> frozenset[str]:
    """Only private ones count, since a public function's callers would notice."""
    before, after = set[str](), set[str]()
    for path, old, new in change.sources:
        if path.endswith(".py"):
            before |= _generators(path, text_of(change.trees, old) or "")
            after |= _generators(path, text_of(change.trees, new) or "")
    return frozenset(name for name in after - before if name.startswith("_") and not name.endswith("__"))


def with_results_listed(path: str, text: str, new: str, generators: Collection[str]) -> str:
    """Puts `list(…)` around each call in `text` of those functions that have one in the file's `new` version."""
    listed = set(_LISTED_CALL.findall(new)).intersection(generators)
    source = parse(path, text) if listed else None
    insertions = []
    for call in source.root.find_all(kind="call") if source else ():
        name = field_text(call, "function").rpartition(".")[2]
        start, end = call.range().start.index, call.range().end.index
        if name in listed and not text.endswith("list(", 0, start):
            insertions += [(start, "list("), (end, ")")]
    for offset, piece in sorted(insertions, reverse=True):
        text = text[:offset] + piece + text[offset:]
    return text


def _generators(path: str, text: str) -> set[str]:
    source = parse(path, text) if "yield" in text else None
    found = set()
    for node in source.root.find_all(kind="yield") if source else ():
        function = next((one for one in node.ancestors() if one.kind() == "function_definition"), None)
        if function:
            found.add(field_text(function, "name"))
    return found
