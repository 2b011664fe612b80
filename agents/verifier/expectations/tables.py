"""Ways of writing a table of cases, or a loop over one, that take more than one node's translation."""

import re
from collections.abc import Callable
from dataclasses import replace

from ast_grep_py import SgNode

from agents.languages.nodes import field_text, parts
from agents.verifier.expectations.terms import Term

Translate = Callable[[SgNode | None], Term]
Declarations = Callable[[str], SgNode | None]  # finds a type of the tests by its name

_COUNTS_UP = re.compile(
    r"for\s*\(?\s*(?:\w+ )?(?P<index>\w+)\s*:?=\s*0;\s*(?P=index)\s*<\s*"
    r"(?:len\((?P<argument>\w+)\)|(?P<owner>\w+)\.(?:length|size\(\)));\s*(?:(?P=index)\+\+|\+\+(?P=index))"
)
_OVER_A_RANGE = re.compile(
    r"for (?P<index>\w+) in (?:range\(len\((?P<argument>\w+)\)\):|0\.\.(?P<owner>\w+)\.len\(\) \{)"
)
_DECLARES = ("variable_declarator", "function_declaration", "class_declaration")
_ASSIGNS = ("assignment_expression", "augmented_assignment_expression")
_NAMES = ("identifier", "shorthand_property_identifier")


def counted_loop(loop: SgNode, translate: Translate) -> Term | None:
    """One that visits every index of a list, as `for (i = 0; i < rows.length; i++)` does."""
    head = _COUNTS_UP.match(loop.text()) or _OVER_A_RANGE.match(loop.text())
    if head is None:
        return None
    index, rows = Term("name", head["index"]), Term("name", head["argument"] or head["owner"])
    return Term("loop", "keys", (index, rows, translate(loop.field("body"))))


def ignores_its_loop(test: SgNode) -> bool:
    """Whether a JavaScript test is declared right inside a loop, and uses nothing that differs between turns."""
    around = test.ancestors()[:5]
    if [node.kind() for node in around[:2]] != ["expression_statement", "statement_block"]:
        return False
    is_a_callback = len(around) == 5 and field_text(around[4], "function").endswith(".forEach")
    if not is_a_callback and around[2].kind() not in ("for_statement", "for_in_statement"):
        return False
    loop = around[2]
    bound = [loop.text().partition(around[1].text())[0]]
    bound += [field_text(node, "name") for kind in _DECLARES for node in loop.find_all(kind=kind)]
    bound += [field_text(node, "left") for kind in _ASSIGNS for node in loop.find_all(kind=kind)]
    used = {node.text() for kind in _NAMES for node in test.find_all(kind=kind)}
    return used.isdisjoint(re.findall(r"[\w$]+", " ".join(bound)))


def template_table(template: SgNode, translate: Translate) -> Term:
    """The rows of jest's and vitest's ``each`a | b` ``."""
    headings = re.findall(r"\w+", template.text().partition("${")[0]) or [""]
    cells = [translate(parts(part)[0]) for part in parts(template) if part.kind() == "template_substitution"]
    rows = []
    for start in range(0, len(cells), len(headings)):
        row = zip(headings, cells[start:], strict=False)
        rows.append(Term("data", parts=tuple(Term("keyed", heading, (cell,)) for heading, cell in row)))
    return Term("data", parts=tuple(rows))


def type_name(shape: SgNode | None) -> str:
    """Of a Go type, without its pointer and type arguments. Empty for one that has no name."""
    name = shape.text().lstrip("*").partition("[")[0] if shape else ""
    return name if name.isidentifier() else ""


def go_literal(written: Term, shape: SgNode | None, declarations: Declarations) -> Term:
    """Go lets a record give its fields by position or leave them out, and a row leave out its type."""
    if written.kind == "keyed":
        return replace(written, parts=(go_literal(written.parts[0], shape, declarations),))
    if shape is None or written.kind != "data":
        return written
    name = type_name(shape)
    declared = declarations(name) if name else None
    shape = (declared.field("type") if declared else None) or shape
    row_type = shape.field("element") or shape.field("value")
    if row_type:
        return Term("data", name, tuple(go_literal(row, row_type, declarations) for row in written.parts))
    return Term("data", name, _with_every_field(written.parts, _fields_of(shape)))


def _fields_of(shape: SgNode) -> list[str]:
    listed = shape.find(kind="field_declaration_list")
    names = [name for field in parts(listed) for name in field.field_children("name")] if listed else []
    return [name.text() for name in names if name.is_named()]


def _with_every_field(given: tuple[Term, ...], fields: list[str]) -> tuple[Term, ...]:
    if all(item.kind == "keyed" for item in given):
        named = {item.text for item in given}
        left_out = [field for field in fields if field not in named]
        return (*given, *(Term("keyed", field, (Term("literal"),)) for field in left_out if given))
    if len(given) != len(fields):
        return given
    return tuple(Term("keyed", field, (item,)) for field, item in zip(fields, given, strict=True))
