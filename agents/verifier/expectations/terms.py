"""Test code as a few kinds of term that all languages share. Grammars mostly agree on the names of their nodes."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from ast_grep_py import SgNode, SgRoot

from agents.languages.nodes import field_text, parts, preceding
from agents.languages.source import Source

Kind = Literal[
    "literal",  # text: its value
    "name",
    "member",  # text: the name; parts: the object
    "index",  # parts: the object and the index
    "call",  # parts: what is called, and then the arguments
    "operator",  # text: the operator; parts: the operands
    "data",  # parts: the items of a list, record or template
    "keyed",  # text: the key; parts: the value
    "bind",  # parts: the target and the value
    "loop",  # text: "pairs" if each turn gives a key too; parts: the target, the items and the body
    "if",  # parts: the condition and both branches
    "try",  # parts: the body, and a "keyed" for each handler with the names that it catches
    "with",  # parts: what is entered, its target and the body
    "leave",  # `return`, `break` or `continue`; parts: the value
    "throw",
    "function",  # text: its name; parts: the parameters, the body and then the decorators
    "class",
    "test",  # text: its position among the file's tests; parts: its function or call
    "block",
]


@dataclass(frozen=True, eq=False, slots=True)
class Term:
    kind: Kind
    text: str = ""
    parts: tuple["Term", ...] = ()

    def names(self) -> set[str]:
        """The variables that it mentions."""
        if self.kind == "name":
            return {self.text}
        return {name for part in self.parts for name in part.names()}


NOTHING = Term("block")
_CONSTANTS = {
    "true": "true",
    "false": "false",
    "none": "null",
    "nil": "null",
    "null": "null",
    "undefined": "null",
}
_OPERATORS = {"===": "==", "is": "==", "!==": "!=", "is not": "!=", "&&": "and", "||": "or", "!": "not"}
_NUMBER = re.compile(r"integer|float|number|\w*(int|integer|float|point|real)_literal")
_STRING = re.compile(r"\w*string(_literal)?|(char|character|rune)_literal|regex")
_QUOTED = re.compile(r"""[A-Za-z]*#*("{3}|'{3}|["'`/])(.*)\1#*[a-z]*""", re.DOTALL)
_IGNORED = re.compile(r".*(_type|type_\w+s|type_annotation|import_\w+|use_declaration|attribute_item)")


def literal(text: str) -> Term:
    """Quotes, escapes, anchors and spacing differ from style to style, so they are left out."""
    text = re.sub(r"\\+[nrt]", " ", text).replace("\\", "")
    return Term("literal", " ".join(text.split()).removeprefix("^").removesuffix("$"))


def number(text: str) -> Term:
    digits = re.sub(r"(?<=[\d.])([iuf](8|16|32|64|128|size)|[lLn])$", "", text.replace("_", ""))
    try:
        value = (
            int(digits, 0) if re.fullmatch(r"0[xob]\w+|[1-9]\d*", digits) else float(digits.rstrip("fFdD"))
        )
        return Term("literal", str(value).removesuffix(".0"))
    except ValueError:
        return Term("literal", text)


def terms_of(source: Source, nodes: Iterable[SgNode], declaration: Callable[[str], SgNode | None]) -> Term:
    """These parts of a file, as one block. `declaration` finds a type of the tests by its name."""
    return Term("block", parts=_Translator(source, declaration).each(nodes))


class _Translator:
    def __init__(self, source: Source, declaration: Callable[[str], SgNode | None]) -> None:
        self._source = source
        self._declaration = declaration
        self._tests = {_span(test.node): position for position, test in enumerate(source.tests)}
        self._test_kinds = {test.node.kind() for test in source.tests}

    def each(self, nodes: Iterable[SgNode]) -> tuple[Term, ...]:
        return tuple(self.term(node) for node in nodes)

    def term(self, node: SgNode | None) -> Term:
        if node is None:
            return NOTHING
        kind = node.kind()
        term = _TRANSLATIONS.get(kind, _Translator._other)(self, node)
        if kind in self._test_kinds and _span(node) in self._tests:
            return Term("test", str(self._tests[_span(node)]), (term,))
        return term

    def _field(self, node: SgNode, *names: str) -> Term:
        return self.term(_first_field(node, *names))

    def _other(self, node: SgNode) -> Term:
        kind = node.kind()
        if kind.removesuffix("_literal") in (*_CONSTANTS, "boolean") or node.text() == "None":
            return Term("literal", _CONSTANTS.get(node.text().lower(), "null"))
        if _NUMBER.fullmatch(kind):
            return number(node.text())
        if _STRING.fullmatch(kind):
            return self._string(node)
        if _IGNORED.fullmatch(kind):
            return NOTHING
        inner = parts(node)
        if not inner:
            return Term("name", node.text()) if node.text().replace("$", "_").isidentifier() else NOTHING
        terms = tuple(term for term in self.each(inner) if term is not NOTHING)
        return terms[0] if len(terms) == 1 else Term("block", parts=terms)

    def _string(self, node: SgNode) -> Term:
        inner = parts(node)
        if node.kind() == "concatenated_string":
            return Term("operator", "+", self.each(inner))
        if any(part.kind() in ("interpolation", "template_substitution") for part in inner):
            pieces = [part for part in inner if not part.kind().endswith(("_start", "_end"))]
            terms = [
                self.term(parts(p)[0]) if "{" in p.text() and parts(p) else literal(p.text()) for p in pieces
            ]
            return Term("operator", "+", tuple(terms))
        quoted = _QUOTED.fullmatch(node.text())
        return literal(quoted[2] if quoted else node.text())

    def _first(self, node: SgNode) -> Term:
        return self.term(parts(node)[0]) if parts(node) else NOTHING

    def _member(self, node: SgNode) -> Term:
        inner = parts(node)
        return Term("member", inner[-1].text(), (self.term(inner[0]),))

    def _attribute(self, node: SgNode) -> Term:
        """One name for Python's `a.b` and for what stands in Rust's `#[…]`."""
        return self._member(node) if node.field("object") else self._macro(node)

    def _method_reference(self, node: SgNode) -> Term:
        return Term("function", parts=(NOTHING, Term("call", parts=(self._member(node),))))

    def _index(self, node: SgNode) -> Term:
        first, *rest = self.each(parts(node))
        return Term("index", parts=(first, rest[0] if len(rest) == 1 else Term("data", parts=tuple(rest))))

    def _call(self, node: SgNode) -> Term:
        callee = self._field(node, "function", "constructor", "name", "method")
        created = node.field("type")
        if created:
            callee = Term("name", re.sub(r"<.*", "", created.text(), flags=re.DOTALL).rpartition(".")[2])
        owner = _first_field(node, "object", "receiver")
        if owner:
            callee = Term("member", callee.text, (self.term(owner),))
        listed = node.field("arguments")
        if listed is None:
            return Term("call", parts=(callee, *self.each(parts(node)[1:])))
        if callee.text == "expect" and self._source.language.grammar == "rust":
            return Term("call", parts=(Term("member", "unwrap", callee.parts),))  # its text is only a message
        arguments = self.each(parts(listed)) if "argument" in listed.kind() else (self.term(listed),)
        bodies = self.each(part for part in parts(node) if part.kind() in ("class_body", "do_block", "block"))
        return Term("call", parts=(callee, *arguments, *bodies))

    def _macro(self, node: SgNode) -> Term:
        """Rust leaves the arguments of macros and attributes unparsed. Most of them read like a call's."""
        inner = parts(node)
        name = Term("name", inner[0].text().rpartition("::")[2])
        if inner[-1].kind() != "token_tree":
            return Term("call", parts=(name,))
        listed = inner[-1].text()[1:-1]
        call = SgRoot(f"fn f() {{ f({listed}) }}", "rust").root().find(kind="arguments")
        return Term("call", parts=(name, *self.each(parts(call) if call else parts(inner[-1]))))

    def _operator(self, node: SgNode) -> Term:
        operator = " ".join(child.text() for child in node.children() if not child.is_named())
        operands = self.each(parts(node))
        if operator == "-" and len(operands) == 1 and operands[0].kind == "literal":
            return Term("literal", f"-{operands[0].text}")
        if operator in ("&", "*") and len(operands) == 1:
            return operands[0]
        return Term("operator", _OPERATORS.get(operator, operator), operands)

    def _data(self, node: SgNode) -> Term:
        items = self.each(parts(node))
        if node.kind() == "expression_list" and len(items) == 1:
            return items[0]
        if node.kind() in ("object", "object_pattern", "field_initializer_list"):
            items = tuple(Term("keyed", i.text, (i,)) if i.kind == "name" else i for i in items)
        return Term("data", parts=items)

    def _keyed(self, node: SgNode) -> Term:
        inner = parts(node)
        return Term("keyed", self.term(inner[0]).text, (self.term(inner[-1]),))

    def _composite(self, node: SgNode) -> Term:
        """The rows of a Go table may give their fields by position alone."""
        rows = self._field(node, "body")
        shape = node.field("type")
        row_type = _first_field(shape, "element", "value") if shape else None
        fields = self._fields_of(row_type) if row_type else []
        if not fields:
            return rows
        return Term("data", parts=tuple(_with_keys(row, fields) for row in rows.parts))

    def _fields_of(self, row_type: SgNode) -> list[str]:
        declared = self._declaration(row_type.text().lstrip("*").partition("[")[0]) or row_type
        listed = declared.find(kind="field_declaration_list")
        if listed is None:
            return []
        names = [name for field in parts(listed) for name in field.field_children("name")]
        return [name.text() for name in names if name.is_named()]

    def _bind(self, node: SgNode) -> Term:
        value = _first_field(node, "right", "value")
        if value is None and node.kind() != "var_spec":  # in Go that gives it a zero value
            return NOTHING
        return Term("bind", parts=(self._field(node, "left", "name", "pattern"), self.term(value)))

    def _loop(self, node: SgNode) -> Term:
        head = next((part for part in parts(node) if part.kind() == "range_clause"), node)
        items = _first_field(head, "right", "value")
        if items is None:
            return self._other(node)
        target = self._field(head, "left", "name", "pattern")
        return Term(
            "loop", "" if head is node else "pairs", (target, self.term(items), self._field(node, "body"))
        )

    def _if(self, node: SgNode) -> Term:
        otherwise = NOTHING
        for branch in reversed([part for part in node.field_children("alternative") if part.is_named()]):
            if branch.kind() == "elif_clause":
                tested = self._field(branch, "condition"), self._field(branch, "consequence")
                otherwise = Term("if", parts=(*tested, otherwise))
            else:
                otherwise = self.term(branch)
        choice = Term(
            "if", parts=(self._field(node, "condition"), self._field(node, "consequence", "body"), otherwise)
        )
        return (
            Term("block", parts=(self._field(node, "initializer"), choice))
            if node.field("initializer")
            else choice
        )

    def _try(self, node: SgNode) -> Term:
        handlers, rest = [], []
        for part in parts(node)[1:]:
            if part.kind() not in ("except_clause", "catch_clause"):
                rest.append(self.term(part))
                continue
            *caught, body = parts(part)
            names = re.findall(r"\b[A-Z]\w+", " ".join(piece.text() for piece in caught))
            handlers.append(Term("keyed", " ".join(names), (self.term(body),)))
        attempt = Term("try", parts=(self._first(node), *handlers))
        return Term("block", parts=(attempt, *rest)) if rest else attempt

    def _with(self, node: SgNode) -> Term:
        body = self._field(node, "body")
        for item in reversed(parts(parts(node)[0])):
            entered = item.field("value") or item
            target = NOTHING
            if entered.kind() == "as_pattern":
                entered, target = parts(entered)[0], self.term(parts(entered)[-1])
            body = Term("with", parts=(self.term(entered), target, body))
        return body

    def _assert(self, node: SgNode) -> Term:
        return Term("call", parts=(Term("name", "assert"), self._first(node)))

    def _leave(self, node: SgNode) -> Term:
        return Term("leave", parts=self.each(parts(node)))

    def _throw(self, node: SgNode) -> Term:
        return Term("throw", parts=self.each(parts(node)))

    def _function(self, node: SgNode) -> Term:
        listed = _first_field(node, "parameters", "parameter")
        declared = (parts(listed) or [listed]) if listed else []
        parameters = [
            term for one in declared for term in self._parameters(one) if term.text not in ("self", "cls")
        ]
        marks = [parts(item)[0] for item in preceding(node, "attribute_item")]
        marks += [mark for part in parts(node) if part.kind() == "modifiers" for mark in parts(part)]
        receiver = node.field("receiver")
        if receiver:
            parameters = [*self._parameters(parts(receiver)[0]), *parameters]
        body = self._field(node, "body")
        return Term(
            "function",
            field_text(node, "name"),
            (Term("data", parts=tuple(parameters)), body, *self.each(marks)),
        )

    def _parameters(self, node: SgNode) -> list[Term]:
        named = [name for field in ("name", "pattern", "left") for name in node.field_children(field)]
        if not named and node.kind() in ("typed_parameter", "spread_parameter"):
            named = [node.find(kind="identifier") or node]
        return [term for term in self.each(named or [node]) if term.kind in ("name", "data")]

    def _decorated(self, node: SgNode) -> Term:
        *decorators, inner = self.each(parts(node))
        if inner.kind != "function":
            return inner
        return Term("function", inner.text, (*inner.parts, *decorators))

    def _class(self, node: SgNode) -> Term:
        return Term("class", parts=(self._field(node, "body"),))


def _span(node: SgNode) -> tuple[int, int]:
    where = node.range()
    return where.start.index, where.end.index


def _first_field(node: SgNode, *names: str) -> SgNode | None:
    return next((found for found in map(node.field, names) if found is not None), None)


def _with_keys(row: Term, fields: Sequence[str]) -> Term:
    if row.kind == "keyed":
        return Term("keyed", row.text, (_with_keys(row.parts[0], fields),))
    if row.kind != "data" or len(row.parts) != len(fields) or row.parts[0].kind == "keyed":
        return row
    return Term(
        "data", parts=tuple(Term("keyed", key, (item,)) for key, item in zip(fields, row.parts, strict=True))
    )


_KINDS: dict[Callable[[_Translator, SgNode], Term], str] = {
    _Translator._first: "as_expression satisfies_expression type_cast_expression class_literal generic_function "
    "type_assertion_expression",
    _Translator._member: "member_expression selector_expression field_access field_expression scoped_identifier "
    "member_access_expression",
    _Translator._method_reference: "method_reference",
    _Translator._attribute: "attribute",
    _Translator._index: "subscript subscript_expression index_expression array_access",
    _Translator._call: "call call_expression method_invocation new_expression object_creation_expression annotation "
    "marker_annotation invocation_expression member_call_expression function_call_expression",
    _Translator._macro: "macro_invocation",
    _Translator._operator: "comparison_operator boolean_operator not_operator binary_operator unary_operator "
    "binary_expression unary_expression instanceof_expression",
    _Translator._data: "list tuple set dictionary expression_list pattern_list tuple_pattern list_pattern array object "
    "array_pattern object_pattern literal_value array_initializer element_value_array_initializer array_expression "
    "tuple_expression field_initializer_list",
    _Translator._keyed: "pair pair_pattern keyword_argument keyed_element element_value_pair field_initializer",
    _Translator._composite: "composite_literal",
    _Translator._bind: "assignment assignment_expression variable_declarator short_var_declaration let_declaration "
    "assignment_statement var_spec const_spec const_item static_item named_expression",
    _Translator._loop: "for_statement for_in_statement enhanced_for_statement for_expression",
    _Translator._if: "if_statement if_expression",
    _Translator._try: "try_statement",
    _Translator._with: "with_statement",
    _Translator._assert: "assert_statement",
    _Translator._leave: "return_statement return_expression break_statement continue_statement break_expression "
    "continue_expression",
    _Translator._throw: "raise_statement throw_statement",
    _Translator._function: "function_definition function_declaration function_expression arrow_function lambda "
    "func_literal method_declaration method_definition lambda_expression function_item closure_expression",
    _Translator._decorated: "decorated_definition",
    _Translator._class: "class_definition class_declaration mod_item",
}
_TRANSLATIONS = {kind: translate for translate, listed in _KINDS.items() for kind in listed.split()}
