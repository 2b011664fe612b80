"""Where a file uses names. It knows nothing of scopes: a name bound anywhere in the file counts as bound."""

import re
from collections import defaultdict
from collections.abc import Collection, Set
from dataclasses import dataclass, field

from ast_grep_py import SgNode

from agents.languages.nodes import find, first_line, kinds
from agents.languages.source import Source

# Tree-sitter's grammars share these words, so they hold for every language.
_BEFORE_A_MEMBER = (".", "::", "?.")
_BINDING_FIELDS = ("name", "pattern", "parameter", "alias", "label")
_BINDS_ITS_CHILDREN = re.compile(
    r"parameters$|pattern$|pattern_list$|_target$|^(typed|type)_parameter$|^infer_type$"
)
_BINDS_ITS_LEFT = re.compile(r"assignment$|^for_|^short_var|^range_clause$|^receive_statement$")
_USES_ITS_NAME = re.compile(
    r"^(method_invocation|generic_type|jsx_\w+|struct_expression|export_specifier|\w*annotation)$"
)
_LABEL = re.compile(r"\??:(?!:)")
_WORD = re.compile(r"[\w$]+")
_FEW_WORDS = 30  # for so many, looking for each is quicker than cutting a text into words


@dataclass
class Name:
    uses: list[SgNode] = field(default_factory=list)  # outside import statements
    is_bound: bool = False  # by something other than an import


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text))


def words_among(text: str, words: Set[str]) -> set[str]:
    """Those that stand in the text as whole words."""
    if len(words) > _FEW_WORDS:
        return {word for word in words_in(text) if word in words}
    return {word for word in words if word in text and _holds(text, word)}


def _holds(text: str, word: str) -> bool:
    escaped = re.escape(word)
    # The word comes first in the pattern, since that lets the search skip ahead to it.
    return bool(_WORD.fullmatch(word) and re.search(rf"{escaped}(?![\w$])(?<![\w$]{escaped})", text))


def names_in(source: Source, wanted: Collection[str]) -> dict[str, Name]:
    """The wanted names that stand in the code by themselves, and not as a member of something else."""
    present = words_in(source.text).intersection(wanted)
    if not present:
        return {}
    pattern = "^(" + "|".join(name.replace("$", r"\$") for name in present) + ")$"
    imported = {_span(found.node) for found in source.imports} | set(map(_span, source.import_statements))
    names: dict[str, Name] = defaultdict(Name)
    for node in find(source.root, [{"any": kinds(*source.language.identifiers), "regex": pattern}]):
        start, end = _span(node)
        if is_member(node) or any(first <= start < last for first, last in imported):
            continue
        if _binds(node):
            names[node.text()].is_bound = True
        elif not _is_label(node, source.text, end):
            names[node.text()].uses.append(node)
    return dict(names)


def members_after(source: Source, node: SgNode) -> list[str]:
    """`["cli", "main"]` for the `shop` of `shop.cli.main()`. It reads the text, to see into macros too."""
    separator = re.escape(source.language.separator)
    chain = re.compile(rf"(?:\s*{separator}\s*[^\W\d][\w$]*)*").match(source.text, _span(node)[1])
    return _WORD.findall(chain[0]) if chain else []


def text_after(source: Source, node: SgNode) -> str:
    end = _span(node)[1]
    return source.text[end : end + 200]


def is_member(node: SgNode) -> bool:
    before = node.prev()
    return before is not None and before.kind() in (*_BEFORE_A_MEMBER, "optional_chain")


def line_of(source: Source, node: SgNode) -> str:
    return source.text.split("\n")[first_line(node) - 1].strip()


def _span(node: SgNode) -> tuple[int, int]:
    span = node.range()
    return span.start.index, span.end.index


def _is_label(node: SgNode, text: str, end: int) -> bool:
    """The key of `Cart{Total: 1}`, which the grammar cannot tell from a variable."""
    around = [ancestor.kind() for ancestor in node.ancestors()[:2]]
    return bool(_LABEL.match(text, end)) and ("keyed_element" in around or "token_tree" in around)


def _binds(node: SgNode) -> bool:
    parent = node.parent()
    if parent and parent.kind() == "expression_list":
        node, parent = parent, parent.parent()
    if parent is None:
        return False
    if node.kind().endswith("_pattern") or _BINDS_ITS_CHILDREN.search(parent.kind()):
        return True
    fields = [name for name in _BINDING_FIELDS if name != "name" or not _USES_ITS_NAME.match(parent.kind())]
    if _BINDS_ITS_LEFT.search(parent.kind()):
        fields.append("left")
    return any(_span(child) == _span(node) for name in fields for child in parent.field_children(name))
