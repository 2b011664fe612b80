"""What a change does to the names in the source, as far as tests have to follow."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from ast_grep_py import SgNode

from agents.languages.nodes import field_text, find
from agents.languages.registry import is_outlined
from agents.languages.source import parse
from agents.verifier.change import TreeChange, text_of
from core.trees import Entry, Trees

_DECLARES_A_MEMBER = re.compile(
    r"\w*parameters?|(public_)?field_(declaration|definition)|enum_\w+|property_signature|method_(elem|spec|signature)"
)


@dataclass(frozen=True)
class Names:
    displaced: frozenset[
        str
    ]  # no longer defined in the file that defined them, and words of paths that are gone
    arrived: frozenset[str]  # newly defined in some file, and words of new paths
    around: frozenset[str]  # whatever the changed files define now, and the words of their paths
    reshaped: frozenset[str]  # functions whose parameters or result changed

    @classmethod
    def of(cls, change: TreeChange) -> "Names":
        displaced, arrived, around = set[str](), set[str](), set[str]()
        old_shapes: dict[str, set[str]] = defaultdict(set)
        new_shapes: dict[str, set[str]] = defaultdict(set)
        for path, old, new in change.sources:
            was, now = _defined(change.trees, path, old), _defined(change.trees, path, new)
            words = _path_words(path)
            displaced |= was.keys() - now.keys()
            arrived |= now.keys() - was.keys()
            around |= now.keys() | words
            for shapes, defined in ((old_shapes, was), (new_shapes, now)):
                for name, signatures in defined.items():
                    shapes[name] |= signatures
        for path, old, new in change.files:
            if not new:
                displaced |= _words_of_what_is_missing(change.trees, change.new, path)
            if not old and (path in change.origins or not change.is_test(path)):
                arrived |= _words_of_what_is_missing(change.trees, change.old, path)
                around |= _path_words(path)
        reshaped = {name for name, shapes in new_shapes.items() if not old_shapes[name] <= shapes}
        return cls(frozenset(displaced), frozenset(arrived), frozenset(around), frozenset(reshaped))


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _path_words(path: str) -> set[str]:
    return words_in(posixpath.splitext(path)[0]) - {"__init__"}


def _words_of_what_is_missing(trees: Trees, tree: str, path: str) -> set[str]:
    """The name of a file that this tree lacks, and those of its folders that it lacks too."""
    words = _path_words(posixpath.basename(path))
    folder = posixpath.dirname(path)
    while folder and not trees.is_folder(tree, folder):
        folder, name = posixpath.split(folder)
        words |= words_in(name)
    return words


@lru_cache(maxsize=4096)
def _defined(trees: Trees, path: str, entry: Entry | None) -> dict[str, set[str]]:
    """Each name of a function, type, variable, field or parameter, with the signatures that go by it."""
    text = text_of(trees, entry) if is_outlined(path) else None
    source = parse(path, text) if text else None
    if source is None:
        return {}
    defined: dict[str, set[str]] = {name: set() for name in _members(source.root)}
    for definition in source.definitions:
        if source.language.is_test_code(definition):
            continue
        signatures = defined.setdefault(definition.name.rpartition(".")[2], set())
        signature = _signature(definition.node)
        if signature:
            signatures.add(signature)
        if signature and definition.parent and definition.name in ("__init__", "constructor"):
            defined.setdefault(definition.parent.name, set()).add(signature)
    return defined


def _signature(node: SgNode) -> str:
    function = node.field("value") or node.field("right") or node
    if function.field("parameters") is None:
        return ""
    pieces = [field_text(function, field) for field in ("parameters", "result", "return_type", "type")]
    return "".join("".join(pieces).split()) + ("async" if function.text().startswith("async") else "")


def _members(root: SgNode) -> Iterable[str]:
    for node in find(root, [{"regex": r"^[\w$]+$"}]):
        parent = node.parent()
        if parent is None or not node.kind().endswith("identifier") or node.kind() == "type_identifier":
            continue
        if _DECLARES_A_MEMBER.fullmatch(parent.kind()):
            if node.text() != field_text(parent, "value"):
                yield node.text()
        elif _is_assigned_member(node, parent):
            yield node.text()


def _is_assigned_member(node: SgNode, parent: SgNode) -> bool:
    """`self.total = …`, or `RED = 1` in the body of a class."""
    above = parent.parent()
    if above is None:
        return False
    if field_text(above, "left") == parent.text() and parent.text().endswith(f".{node.text()}"):
        return True
    holder = above.parent()
    owner = holder.parent() if holder else None
    return (
        field_text(parent, "left") == node.text() and owner is not None and owner.kind() == "class_definition"
    )
