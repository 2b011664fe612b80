"""Turns syntax into a flat list of tokens, without layout and comments, in which each name says how it is bound."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ast_grep_py import SgNode

from agents.languages.meaning import Meaning, Slot
from agents.languages.nodes import children_of_kind, field_text, parts
from agents.languages.protocol import Import

Kind = Literal["open", "close", "word", "string", "name", "member", "defined"]
Aside = Literal["", "annotation", "documentation", "import"]  # what may be set aside, where nothing reads it

_BINDING = (Slot.BIND, Slot.BIND_SEEN, Slot.KEYWORDS)
_BODIES = (Slot.BODY, Slot.LAST)
# Never layout, and most of all nodes.
_SIGNS = frozenset(
    ["{", "}", "[", "]", ".", ":", "=", "==", "+", "-", "*", "/", "<", ">", "=>", "->", "&&", "||", "!", "::"]
)
_NAME_KINDS = ("identifier", "type_identifier", "field_identifier", "property_identifier", "super", "self")
_INTERPOLATIONS = ("interpolation", "template_substitution")
_QUOTED = re.compile(r"""(?s)([A-Za-z]*)("{3}|'{3}|"|')(.*)\2""")


@dataclass(slots=True)
class Token:
    kind: Kind
    text: str
    node: SgNode
    aside: Aside = ""
    # The rest describes a name.
    chain: tuple[str, ...] = ()  # `a.b.c`
    local: bool = False  # certainly declared inside this definition; in doubt it is False
    imported: Import | None = None  # an import inside this definition binds it
    slot: Slot | None = None
    eager: bool = False  # evaluated when the definition is, and not only when it is called
    annotates: bool = False


@dataclass
class Walked:
    tokens: list[Token] = field(default_factory=list)
    bound: set[str] = field(default_factory=set)  # declared outside every function
    acts: bool = False  # evaluating it calls or assigns something


@dataclass
class _Scope:
    kind: str
    names: dict[str, Import | Literal["local", "global"]] = field(default_factory=dict)


class Walker:
    def __init__(
        self,
        meaning: Meaning,
        imports_of: Callable[[SgNode], Sequence[Import] | None],
        holes: Collection[SgNode],
        defined: Collection[SgNode],
        enters_functions: bool = True,
    ) -> None:
        """`holes` are left out, and `defined` are the names that the code defines."""
        self._meaning, self._imports_of = meaning, imports_of
        self._holes, self._defined = holes, defined
        self._enters_functions = enters_functions
        self._walked = Walked()
        self._tokens = self._walked.tokens
        self._scopes: list[_Scope] = []
        self._pending: list[str] = []  # declared, and not yet visible
        self._seen: list[str] = []
        self._bodies = 0
        self._aside: Aside = ""
        self._annotating = self._quoting = False

    def walk(self, nodes: Sequence[SgNode]) -> Walked:
        text = "".join(node.text() for node in nodes)
        try:
            for node in nodes:
                self._visit(node, None)
        except RecursionError:
            self._seen.clear()
        # A grammar may keep text out of its tree. Then only the very same text will do.
        if len("".join("".join(self._seen).split())) != len("".join(text.split())):
            self._emit("word", text, nodes[0])
        return self._walked

    def _emit(self, kind: Kind, text: str, node: SgNode) -> Token:
        token = Token(kind, text, node, self._aside)
        self._tokens.append(token)
        return token

    def _visit(self, node: SgNode, slot: Slot | None) -> None:
        kind, meaning = node.kind(), self._meaning
        if node in self._holes:
            self._seen.append(node.text())
        elif node in self._defined:
            self._seen.append(node.text())
            self._emit("defined", node.text(), node)
        elif kind.endswith("comment") or kind == "line_continuation":
            self._comment(node)
        elif kind in meaning.strings:
            self._string(node)
        elif node.is_leaf():
            self._leaf(node, kind, slot)
        elif kind not in meaning.import_kinds or not self._import(node):
            self._branch(node, kind, slot)

    def _comment(self, node: SgNode) -> None:
        text = node.text()
        self._seen.append(text)
        if re.match(self._meaning.directive, text):
            self._emit("word", text.strip(), node)
        elif re.match(self._meaning.documentation, text):
            self._emit("string", text.strip(), node).aside = "documentation"

    def _string(self, node: SgNode) -> None:
        text = node.text()
        if children_of_kind(node, *_INTERPOLATIONS):
            self._interpolated(node)
            return
        self._seen.append(text)
        quoted = _QUOTED.fullmatch(text)
        if quoted and self._annotating and not quoted[1]:
            self._quoted_annotation(quoted[3], node)
            return
        self._emit("string", f'{quoted[1].lower()}"{quoted[3]}"' if quoted else text, node)
        for found in re.finditer(self._meaning.captured, text):
            self._name(node, found[1] or found[2], None)

    def _interpolated(self, node: SgNode) -> None:
        self._emit("open", "interpolated", node)
        for child in node.children():
            if child.kind() not in _INTERPOLATIONS:
                self._seen.append(child.text())
                is_quote = child.kind() in ("string_start", "string_end")
                self._emit("word", child.text().replace("'", '"') if is_quote else child.text(), child)
                continue
            if children_of_kind(child, "="):  # it prints its own text
                self._emit("word", child.text(), child)
            self._visit(child, None)
        self._emit("close", "", node)

    def _quoted_annotation(self, text: str, node: SgNode) -> None:
        self._emit("word", '"', node)
        for name, other in re.findall(r"([A-Za-z_][\w.]*)|([^A-Za-z_]+)", text):
            if name:
                head, *rest = name.split(".")
                self._name(node, head, Slot.NOT_LOCAL).chain += tuple(rest)
            else:
                self._emit("word", other, node)

    def _leaf(self, node: SgNode, kind: str, slot: Slot | None) -> None:
        text, meaning = node.text(), self._meaning
        self._seen.append(text)
        if kind in meaning.shorthands:
            self._shorthand(node, meaning.shorthands[kind], slot)
        elif slot is Slot.WORD or (slot is Slot.TAG and text.islower()):
            self._emit("word", text, node)
        elif kind in meaning.members or slot is Slot.MEMBER:
            self._emit("member", text, node)
        elif kind in meaning.names:
            self._name(node, text, Slot.NOT_LOCAL)
        elif kind != "identifier":
            self._emit("word", text, node)
        elif slot in _BINDING:
            self._declare(node, text, slot)
        else:
            if slot is Slot.GLOBAL and self._scopes:
                self._scopes[-1].names[text] = "global"
            self._name(node, text, slot)

    def _shorthand(self, node: SgNode, long_kind: str, slot: Slot | None) -> None:
        self._emit("open", long_kind, node)
        self._emit("word", node.text(), node)
        self._emit("word", ":", node)
        if slot in _BINDING:
            self._declare(node, node.text(), slot)
        else:
            self._name(node, node.text(), None)
        self._emit("close", f"/{long_kind}", node)

    def _name(self, node: SgNode, text: str, slot: Slot | None) -> Token:
        if self._quoting:
            self._emit("word", text, node)
        token = self._emit("name", text, node)
        token.chain, token.slot = (text,), slot
        token.eager, token.annotates = not self._bodies, self._annotating
        for scope in reversed(self._scopes):
            binding = scope.names.get(text)
            if isinstance(binding, Import):
                token.imported = binding
            elif binding == "global":
                token.slot = Slot.STORE
            elif binding and slot is not Slot.NOT_LOCAL:
                token.local = True
            if binding or scope.kind in self._meaning.walls:
                break
        return token

    def _declare(self, node: SgNode, text: str, slot: Slot | None) -> None:
        scope = self._scopes[-1] if self._scopes else None
        is_member = scope is not None and scope.kind in self._meaning.classes
        # In a pattern, a capitalised name may be a constant that is matched.
        may_be_constant = text == "_" or (text[0].isupper() and "match_pattern" in self._meaning.patterns)
        if slot is Slot.BIND_SEEN or is_member:
            self._emit("word", text, node)
        if scope is None:
            self._walked.bound.add(text)
        if scope is None or is_member or may_be_constant or scope.names.get(text) == "global":
            self._name(node, text, Slot.STORE)
            return
        token = self._emit("name", text, node)
        token.chain, token.local, token.slot = (text,), True, slot
        self._pending.append(text)

    def _import(self, node: SgNode) -> bool:
        imports = self._imports_of(node)
        if imports is None:
            return False
        self._seen.append(node.text())
        around = node.ancestors()[1:2]
        # An import at the head of a function may as well stand at the head of the file.
        is_certain = bool(around) and around[0].kind() in self._meaning.functions
        for imported in imports:
            used_before = any(
                token.chain[:1] == (imported.alias,) for token in self._tokens if not token.annotates
            )
            token = self._emit("name", imported.name or imported.module, node)
            token.imported, token.eager = imported, not self._bodies
            if is_certain and imported.alias.isidentifier() and not used_before:
                token.aside = "import"
                self._scopes[-1].names[imported.alias] = imported
            elif imported.alias:
                self._declare(node, imported.alias.partition(".")[0], Slot.BIND)
                self._show_pending(len(self._pending) - bool(self._scopes))
        return True

    def _show_pending(self, start: int) -> None:
        while len(self._pending) > max(start, 0):
            self._scopes[-1].names[self._pending.pop()] = "local"

    def _branch(self, node: SgNode, kind: str, slot: Slot | None) -> None:
        meaning, start = self._meaning, len(self._tokens)
        if kind in meaning.verbatim or kind == "ERROR":
            self._emit("word", node.text(), node)
        if kind in meaning.calls and not self._bodies:
            self._walked.acts = True
        is_marked = kind not in meaning.brackets or _needs_brackets(node, kind)
        if is_marked:
            self._emit("open", kind, node)
        seen = len(self._seen)
        self._children(node, kind, slot, is_marked)
        if kind in meaning.verbatim:
            self._seen[seen:] = [node.text()]
        if kind in meaning.chains and len(self._tokens) == start + 2 and self._tokens[-1].kind == "name":
            del self._tokens[start]
            if slot in _BINDING or slot is Slot.STORE:
                self._tokens[-1].slot = Slot.STORE
        elif is_marked:
            self._emit("close", f"/{kind}", node)

    def _children(self, node: SgNode, kind: str, slot: Slot | None, is_marked: bool) -> None:
        meaning = self._meaning
        placed = self._placed(node, kind, slot)
        opens_scope = kind in meaning.functions or kind in meaning.classes or kind in meaning.walls
        # Outside a function, a block's variables may belong to the module.
        opens_scope |= kind in meaning.blocks and (bool(self._scopes) or meaning.last_binding_wins)
        outer, pending = self._scopes, len(self._pending)
        inner = [*outer, _Scope(kind)] if opens_scope else outer
        quoting = self._quoting
        if kind == "macro_invocation" and not re.match(meaning.plain_macro, field_text(node, "macro")):
            self._quoting = True
        previous = ""
        for index, (child, place) in enumerate(placed):
            child_kind = child.kind()
            if child_kind in _SIGNS or (is_marked and child_kind in "()"):
                self._seen.append(child_kind)
                self._tokens.append(Token("word", child_kind, child, self._aside))
                previous = child_kind
                continue
            names_it = (
                opens_scope and child_kind == "identifier" and place in _BINDING and _names(node, child)
            )
            self._scopes = outer if names_it or place is Slot.OUTSIDE else inner
            if self._is_layout(child_kind, kind, placed, index, is_marked):
                self._seen.append(child_kind)
            elif previous in (".", "::") and child_kind in _NAME_KINDS and child not in self._defined:
                self._member(child, placed[index - 2][0] if index > 1 else None)
            else:
                self._child(child, place, kind, pending)
            if names_it:
                self._show_pending(pending)
            previous = child_kind
        self._scopes = inner
        if kind not in meaning.patterns or slot not in _BINDING:
            self._show_pending(pending)
        self._scopes, self._quoting = outer, quoting

    def _child(self, child: SgNode, place: Slot | None, parent_kind: str, pending: int) -> None:
        if place in _BODIES:
            self._show_pending(pending)
            is_deferred = parent_kind in self._meaning.functions
            self._bodies += is_deferred
            if self._enters_functions or not is_deferred:
                self._visit(child, None)
            self._bodies -= is_deferred
        elif place is Slot.ANNOTATION:
            self._annotation(child, parent_kind)
        elif self._meaning.docstrings and is_docstring(child):
            self._seen.append(child.text())
            self._emit("string", " ".join(child.text().strip("\"'").split()), child).aside = "documentation"
        else:
            self._visit(child, place)

    def _annotation(self, node: SgNode, parent_kind: str) -> None:
        in_class = bool(self._scopes) and self._scopes[-1].kind in self._meaning.classes
        is_field = in_class and parent_kind == "assignment"
        is_nested_and_decorated = self._bodies and any(
            above.kind() == "decorated_definition" for above in node.ancestors()[:4]
        )
        aside, annotating = self._aside, self._annotating
        does_something = "call" in self._meaning.calls and node.find(kind="call") is not None
        if not (is_field or is_nested_and_decorated or does_something):
            self._aside = "annotation"
            if self._tokens[-1].kind == "word" and self._tokens[-1].text in (":", "->"):
                self._tokens[-1].aside = "annotation"
        self._annotating = not does_something
        self._visit(node, None)
        self._aside, self._annotating = aside, annotating

    def _member(self, node: SgNode, owner: SgNode | None) -> None:
        """The name after a dot joins the chain before the dot, if there is one."""
        self._seen.append(node.text())
        before = self._tokens[-2] if owner is not None else None
        if before is None or before.kind != "name" or self._quoting:
            self._emit("word" if self._quoting else "member", node.text(), node)
            return
        separator = self._tokens.pop()
        if separator.text == "::" and len(before.chain) == 1 and self._meaning.path_separator == "::":
            before.local, before.slot = False, Slot.NOT_LOCAL
        before.chain += (node.text(),)

    def _placed(self, node: SgNode, kind: str, slot: Slot | None) -> list[tuple[SgNode, Slot | None]]:
        """The children, each with what it is to this node."""
        table = self._meaning.slots.get(kind)
        inherits = kind in self._meaning.patterns and slot in _BINDING
        inherits |= kind in self._meaning.brackets and slot in (Slot.KEY, Slot.STORE)
        default = slot if inherits else None
        if slot is Slot.KEYWORDS and kind.endswith("splat_pattern"):
            default = Slot.BIND
        if table is None:
            return [(child, default) for child in node.children()]
        places = {
            child: place for name, place in table.items() if name for child in node.field_children(name)
        }
        if Slot.BIND_IF_DECLARED in table.values():
            declared = Slot.BIND if children_of_kind(node, ":=", "const", "let", "var") else Slot.STORE
            places = {
                one: declared if place is Slot.BIND_IF_DECLARED else place for one, place in places.items()
            }
        default = table.get("", default)
        placed = [(child, places.get(child, default)) for child in node.children()]
        if Slot.LAST in table.values():
            placed.sort(key=lambda pair: pair[1] is Slot.LAST)
        return placed

    def _is_layout(
        self, kind: str, parent: str, siblings: list[tuple[SgNode, Slot | None]], index: int, is_marked: bool
    ) -> bool:
        meaning = self._meaning
        if kind == ",":
            if parent not in meaning.lists or siblings[index - 1][0].kind() in (",", "["):
                return False
            later = (node.kind() for node, _ in siblings[index + 1 :])
            return next((kind for kind in later if not kind.endswith("comment")), ")") in (")", "]", "}", ">")
        if kind == ";":
            return meaning.keeps_semicolons is not None and parent not in meaning.keeps_semicolons
        return not is_marked and kind in ("(", ")", "export")


def is_docstring(node: SgNode) -> bool:
    """A string that stands alone does nothing, wherever it is."""
    if node.kind() != "expression_statement":
        return False
    inside = parts(node)
    return (
        len(inside) == 1 and inside[0].kind() == "string" and not children_of_kind(inside[0], "interpolation")
    )


def _names(node: SgNode, child: SgNode) -> bool:
    return node.field("name") == child


def _needs_brackets(node: SgNode, kind: str) -> bool:
    """`(a?.b).c` throws where `a?.b.c` does not, and `("use strict")` is no directive."""
    return kind == "parenthesized_expression" and bool(re.search(r"\?\.|^\(['\"]use ", node.text()))
