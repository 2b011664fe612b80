"""Small questions about ast-grep's syntax nodes. A node's offsets count characters, and its lines start at 0."""

from collections.abc import Iterable
from typing import Any

from ast_grep_py import SgNode

Matcher = dict[str, Any]  # an ast-grep rule


def kinds(*names: str) -> list[Matcher]:
    return [{"kind": name} for name in names]


def find(root: SgNode, matchers: Iterable[Matcher]) -> list[SgNode]:
    """The nodes that any of the rules matches, outer ones first and in the order of the text."""
    alternatives = list(matchers)
    if not alternatives:
        return []
    config: Any = {"rule": {"any": alternatives}}
    return root.find_all(config)


def first_line(node: SgNode) -> int:
    return node.range().start.line + 1


def last_line(node: SgNode) -> int:
    end = node.range().end
    return max(end.line + (end.column > 0), first_line(node))


def field_text(node: SgNode, name: str) -> str:
    field = node.field(name)
    return field.text() if field else ""


def children_of_kind(node: SgNode, *names: str) -> list[SgNode]:
    return [child for child in node.children() if child.kind() in names]


def is_comment(node: SgNode) -> bool:
    return node.kind().endswith("comment")


def parts(node: SgNode) -> list[SgNode]:
    """The named children, less comments."""
    return [child for child in node.named_children() if not is_comment(child)]


def preceding(node: SgNode, kind: str) -> list[SgNode]:
    """The unbroken run of siblings of one kind before a node. Comments do not break it."""
    found = []
    sibling = node.prev()
    while sibling and (sibling.kind() == kind or is_comment(sibling)):
        if sibling.kind() == kind:
            found.append(sibling)
        sibling = sibling.prev()
    return found[::-1]


def unquoted(node: SgNode) -> str:
    """What stands between the one-character quotes of a string."""
    return node.text()[1:-1]
