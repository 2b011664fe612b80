"""Turns a syntax tree into terms. Grammars mostly agree on the names of their nodes."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from ast_grep_py import SgNode, SgRoot

from agents.languages.nodes import field_text, find, parts, preceding
from agents.languages.source import Source
from agents.verifier.expectations.macros import macro_arguments, macro_as_function
from agents.verifier.expectations.switches import unwrapped_by
from agents.verifier.expectations.tables import (
    Declarations,
    counted_loop,
    go_literal,
    template_table,
    type_name,
)
from agents.verifier.expectations.terms import NOTHING, Term, literal, number
from agents.verifier.expectations.type_tests import expected_types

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
_SUBSTITUTIONS = ("interpolation", "template_substitution")
_REST_PARAMETERS = ("spread_parameter", "list_splat_pattern", "variadic_parameter_declaration")
_IGNORED = re.compile(r".*(_type|type_\w+s|type_annotation|import_\w+|use_declaration|attribute_item)")


def terms_of(
    source: Source, nodes: Iterable[SgNode], declaration: Declarations, aliases: Mapping[str, str]
) -> Term:
    """These parts of a file, as one block. Each name among `aliases` is read as the one that it leads to."""
    return Term("block", parts=_Translator(source, declaration, aliases).each(nodes))


def literals_in(source: Source) -> Iterator[tuple[int, int, bool]]:
    """The offsets of each number and of what is inside each plain string, and whether it is a number."""
    for node in find(source.root, [{"regex": r"""^(\d|[A-Za-z]*#*["'`])"""}]):
        start, end = _span(node)
        if node.is_named() and _NUMBER.fullmatch(node.kind()):
            yield start, end, True
        elif _STRING.fullmatch(node.kind()) and node.kind() != "concatenated_string":
            quoted = _QUOTED.fullmatch(node.text())
            if quoted and not any(part.kind() in _SUBSTITUTIONS for part in parts(node)):
                yield start + quoted.start(2), start + quoted.end(2), False


class _Translator:
    def __init__(self, source: Source, declaration: Declarations, aliases: Mapping[str, str]) -> None:
        self._aliases = aliases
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
            name = self._aliases.get(node.text(), node.text())
            return Term("name", name) if name.replace("$", "_").isidentifier() else NOTHING
        terms = tuple(term for term in self.each(inner) if term is not NOTHING)
        return terms[0] if len(terms) == 1 else Term("block", parts=terms)

    def _string(self, node: SgNode) -> Term:
        inner = parts(node)
        if node.kind() == "concatenated_string":
            return Term("operator", "+", self.each(inner))
        if any(part.kind() in _SUBSTITUTIONS for part in inner):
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
        if callee.text == "each" and listed.kind() == "template_string":
            return Term("call", parts=(callee, template_table(listed, self.term)))
        arguments = self.each(parts(listed)) if "argument" in listed.kind() else (self.term(listed),)
        bodies = self.each(part for part in parts(node) if part.kind() in ("class_body", "do_block", "block"))
        return Term("call", parts=(callee, *arguments, *expected_types(callee.text, node), *bodies))

    def _macro(self, node: SgNode) -> Term:
        """Rust leaves the arguments of macros and attributes unparsed. Most of them read like a call's."""
        inner = parts(node)
        name = Term("name", inner[0].text().rpartition("::")[2])
        if inner[-1].kind() != "token_tree":
            return Term("call", parts=(name,))
        listed = macro_arguments(inner[-1])
        call = SgRoot(f"fn f() {{ f({listed}) }}", "rust").root().find(kind="arguments")
        return Term("call", parts=(name, *self.each(parts(call) if call else parts(inner[-1]))))

    def _macro_definition(self, node: SgNode) -> Term:
        written = macro_as_function(node)
        return self.term(written) if written else NOTHING

    def _comprehension(self, node: SgNode) -> Term:
        """What stands in `all(x == 2 for x in f())` is read as its condition, of any one item."""
        body, clause, *others = parts(node)
        around = node.parent()
        if others or around is None or field_text(around, "function") != "all":
            return self._other(node)
        item = Term("index", parts=(self._field(clause, "right"), NOTHING))
        return Term("block", parts=(Term("bind", parts=(self._field(clause, "left"), item)), self.term(body)))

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
        return go_literal(self._field(node, "body"), node.field("type"), self._declaration)

    def _rest(self, node: SgNode) -> Term:
        return Term("rest", parts=(self._first(node),))

    def _update(self, node: SgNode) -> Term:
        """`a += b`, `a++` and their like."""
        target, *values = self.each(parts(node))
        operator = next(child.text() for child in node.children() if not child.is_named())
        operands = (target, *(values or [number("1")]))
        return Term("bind", parts=(target, Term("operator", operator[0], operands)))

    def _bind(self, node: SgNode) -> Term:
        if field_text(node, "operator") not in ("", "="):
            return self._update(node)
        value = _first_field(node, "right", "value")
        if value is None and node.kind() != "var_spec":  # in Go that gives it a zero value
            return NOTHING
        return Term("bind", parts=(self._field(node, "left", "name", "pattern"), self.term(value)))

    def _loop(self, node: SgNode) -> Term:
        head = next((part for part in parts(node) if part.kind() == "range_clause"), node)
        items = _first_field(head, "right", "value")
        counted = counted_loop(node, self.term)
        if counted:
            return counted
        if items is None:  # only its first turn is sure
            start = self._field(parts(node)[0], "initializer") if parts(node) else NOTHING
            steps = (start, self._field(node, "init", "initializer"), self._field(node, "body"))
            return Term("block", parts=steps)
        target = self._field(head, "left", "name", "pattern")
        gives = "keys" if field_text(node, "operator") == "in" else ""
        if head is not node:
            gives = "pairs" if target.kind == "data" else "keys"
        return Term("loop", gives, (target, self.term(items), self._field(node, "body")))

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

    def _switch(self, node: SgNode) -> Term:
        return Term("block", parts=(*unwrapped_by(node, self.term), self._other(node)))

    def _try(self, node: SgNode) -> Term:
        handlers, rest = [], []
        for part in parts(node)[1:]:
            if part.kind() not in ("except_clause", "catch_clause"):
                rest.append(self.term(part))
                continue
            *caught, body = parts(part)
            names = re.findall(r"\b[A-Z]\w+", " ".join(piece.text() for piece in caught))
            variable = re.search(r"\b[a-z_]\w*$", caught[-1].text()) if caught else None
            target = Term("name", variable[0]) if variable else NOTHING
            handlers.append(Term("keyed", " ".join(names), (self.term(body), target)))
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
        owner = "this" if node.kind() == "method_declaration" else ""
        if receiver:
            parameters = [*self._parameters(parts(receiver)[0]), *parameters]
            owner = type_name(parts(receiver)[0].field("type"))
        body = self._field(node, "body")
        return Term(
            "function",
            field_text(node, "name"),
            (Term("data", owner, tuple(parameters)), body, *self.each(marks)),
        )

    def _parameters(self, node: SgNode) -> list[Term]:
        if node.kind() in _REST_PARAMETERS or node.text().startswith("..."):
            names = [name for name in node.find_all(kind="identifier") if name.text()]
            return [Term("rest", parts=(self.term(name),)) for name in names[:1]]
        named = [name for field in ("name", "pattern", "left") for name in node.field_children(field)]
        if not named and node.kind() == "typed_parameter":
            named = [node.find(kind="identifier") or node]
        found = [term for term in self.each(named or [node]) if term.kind in ("name", "data")]
        default = _first_field(node, "value", "right")
        if default and found and found[0].kind == "name":
            return [Term("name", found[0].text, (self.term(default),))]
        return found

    def _decorated(self, node: SgNode) -> Term:
        *decorators, inner = self.each(parts(node))
        if inner.kind != "function":
            return inner
        return Term("function", inner.text, (*inner.parts, *decorators))

    def _class(self, node: SgNode) -> Term:
        return Term("class", field_text(node, "name"), (self._field(node, "body"),))


def _span(node: SgNode) -> tuple[int, int]:
    where = node.range()
    return where.start.index, where.end.index


def _first_field(node: SgNode, *names: str) -> SgNode | None:
    return next((found for found in map(node.field, names) if found is not None), None)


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
    _Translator._macro_definition: "macro_definition",
    _Translator._comprehension: "generator_expression",
    _Translator._operator: "comparison_operator boolean_operator not_operator binary_operator unary_operator "
    "binary_expression unary_expression instanceof_expression",
    _Translator._data: "list tuple set dictionary expression_list pattern_list tuple_pattern list_pattern array object "
    "array_pattern object_pattern literal_value array_initializer element_value_array_initializer array_expression "
    "tuple_expression field_initializer_list",
    _Translator._keyed: "pair pair_pattern keyword_argument keyed_element element_value_pair field_initializer",
    _Translator._composite: "composite_literal",
    _Translator._rest: "list_splat spread_element variadic_argument",
    _Translator._update: "augmented_assignment augmented_assignment_expression compound_assignment_expr "
    "update_expression inc_statement dec_statement",
    _Translator._bind: "assignment assignment_expression variable_declarator short_var_declaration let_declaration "
    "assignment_statement var_spec const_spec const_item static_item named_expression",
    _Translator._loop: "for_statement for_in_statement enhanced_for_statement for_expression",
    _Translator._if: "if_statement if_expression",
    _Translator._switch: "type_switch_statement match_expression",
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
