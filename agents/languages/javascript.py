"""JavaScript, with ES modules and CommonJS."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from ast_grep_py import SgNode

from agents.languages.files import Files, folders_above, joined
from agents.languages.nodes import (
    Matcher,
    children_of_kind,
    field_text,
    find,
    kinds,
    parts,
    preceding,
    unquoted,
)
from agents.languages.protocol import Definition, Import, Language, Target, TestCase

_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_FUNCTION_OR_CLASS = {"any": kinds(*_FUNCTIONS, "class")}
_LOADS_A_MODULE: Matcher = {
    "kind": "call_expression",
    "all": [
        {"has": {"field": "function", "regex": "^(require|import)$"}},
        {"has": {"field": "arguments", "has": {"kind": "string", "nthChild": 1}}},
    ],
}
_ENDINGS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".d.ts", ".json", ".vue", ".svelte")
_TEST = re.compile(r"(?:t\.)?([xf]?)(?:test|it|specify)((?:\.\w+)*)")
_GROUP = re.compile(r"(?:test\.)?([xf]?)(?:describe|context|suite)((?:\.\w+)*)")
_NOT_TESTS = re.compile(r"\.(before|after|use|step|extend|set)")
_PREFIXES = {"x": "skip", "f": "only"}


class JavaScript(Language):
    name = "JavaScript"
    grammar = "javascript"
    family = "js"
    extensions: tuple[str, ...] = ("js", "jsx", "mjs", "cjs")
    test_file_names = r"test([_-].*)?\.[cm]?[jt]s|.*[._-](test|spec)\.\w+"
    definition_kinds = {
        "function_declaration": "function",
        "generator_function_declaration": "function",
        "class_declaration": "class",
        "method_definition": "method",
    }
    variables = [
        {"kind": "variable_declarator", "has": {"field": "value", **_FUNCTION_OR_CLASS}},
        {"kind": "assignment_expression", "has": {"field": "right", **_FUNCTION_OR_CLASS}},
        {
            "kind": "variable_declarator",
            "inside": {"inside": {"any": kinds("program", "export_statement")}},
            "not": {"has": {"any": [_LOADS_A_MODULE, {"kind": "member_expression", "has": _LOADS_A_MODULE}]}},
        },
    ]
    wrappers: tuple[str, ...] = (
        "export_statement",
        "lexical_declaration",
        "variable_declaration",
        "expression_statement",
    )
    import_statements = [
        {"kind": "import_statement"},
        {"kind": "export_statement", "has": {"field": "source", "kind": "string"}},
        _LOADS_A_MODULE,
    ]
    keywords: tuple[str, ...] = ("function", "class", "export const")
    endings: tuple[str, ...] = _ENDINGS  # what an import may leave out, the likeliest first

    def names_of(self, node: SgNode) -> list[SgNode]:
        name = node.field("name") or node.field("left")
        return _bound_by(name) if name else []

    def attributes_of(self, node: SgNode, whole: SgNode) -> list[SgNode]:
        outer = children_of_kind(whole, "decorator") if whole.kind() != node.kind() else []
        before = preceding(node, "decorator") if node.kind() == "method_definition" else []
        return [*outer, *before, *children_of_kind(node, "decorator")]

    def imports_in(self, statement: SgNode) -> list[Import]:
        if statement.kind() == "call_expression":
            return _loaded_by(statement)
        source = statement.field("source") or statement.find(kind="string")
        if source is None:
            return []
        module = unquoted(source)
        if statement.kind() == "export_statement":
            return [Import(module, name, "", statement, passed) for name, passed in _passed_on(statement)]
        taken = list(_taken_by(statement)) or [("", "")]
        return [Import(module, name, alias, statement) for name, alias in taken]

    def resolve(self, importer: str, imported: Import, files: Files) -> Target | None:
        module = imported.module.partition("?")[0]
        if module.startswith("."):
            stems = [joined(posixpath.dirname(importer), module)]
        elif module.startswith(("@/", "~/")):
            stems = [
                joined(folder, src, module[2:]) for folder in folders_above(importer) for src in ("src", "")
            ]
        else:
            return None
        for stem in stems:
            for path in self._spellings(stem):
                if path in files:
                    return Target((path,), imported.name)
        return None

    def tests_in(self, root: SgNode, definitions: Sequence[Definition]) -> list[TestCase]:
        tests = []
        around: list[TestCase] = []
        for call in find(root, kinds("call_expression")):
            callee = _callee(call)
            group = _GROUP.fullmatch(callee)
            match = group or _TEST.fullmatch(callee)
            arguments = _arguments(call)
            if not match or not arguments or _NOT_TESTS.match(match[2]) or _is_called(call):
                continue
            while around and around[-1].node.range().end.index <= call.range().start.index:
                around.pop()
            around.append(_test(call, match, arguments, around[-1] if around else None))
            if not group:
                tests.append(around[-1])
        return tests

    def _spellings(self, stem: str) -> Iterator[str]:
        yield stem
        # TypeScript is imported by the name that it will have once compiled.
        compiled = re.fullmatch(r"(.*)\.([cm]?)jsx?", stem)
        if compiled:
            yield from (
                f"{compiled[1]}.{ending}" for ending in (f"{compiled[2]}ts", "tsx", f"d.{compiled[2]}ts")
            )
        yield from (stem + ending for ending in self.endings)
        yield from (joined(stem, f"index{ending}") for ending in self.endings)


def _bound_by(pattern: SgNode) -> list[SgNode]:
    if not pattern.kind().endswith(("_pattern", "_identifier_pattern")) or pattern.is_leaf():
        return [pattern]
    inner = pattern.field("value") or pattern.field("left")
    return [name for part in ([inner] if inner else parts(pattern)) for name in _bound_by(part)]


def _taken_by(statement: SgNode) -> Iterator[tuple[str, str]]:
    """Each name that an import statement takes, with what it calls it."""
    for clause in children_of_kind(statement, "import_clause", "import_require_clause"):
        for part in parts(clause):
            if part.kind() == "identifier":
                yield ("default" if clause.kind() == "import_clause" else ""), part.text()
            elif part.kind() == "namespace_import":
                yield "", parts(part)[0].text()
            elif part.kind() == "named_imports":
                yield from map(_renaming, children_of_kind(part, "import_specifier"))


def _passed_on(statement: SgNode) -> list[tuple[str, str]]:
    for part in parts(statement):
        if part.kind() == "namespace_export":
            return [("", part.children()[-1].text())]
        if part.kind() == "export_clause":
            return [_renaming(specifier) for specifier in children_of_kind(part, "export_specifier")]
    return [("*", "*")]


def _renaming(specifier: SgNode) -> tuple[str, str]:
    name = field_text(specifier, "name")
    return name, field_text(specifier, "alias") or name


def _loaded_by(call: SgNode) -> list[Import]:
    """`require("x")` and `import("x")`, with the names that the code around them takes."""
    module = unquoted(_arguments(call)[0])
    around, member = call.parent(), ""
    if field_text(call, "function") == "import":
        if around is None or around.kind() != "await_expression":
            return [Import(module, "", "", call)]
        around = around.parent()
    if around and around.kind() == "member_expression":
        member = field_text(around, "property")
        around = around.parent()
    bound = around.field("name") if around and around.kind() == "variable_declarator" else None
    if around is None or bound is None:
        return [Import(module, member, "", call)]
    if bound.kind() == "identifier":
        return [Import(module, member, bound.text(), around)]
    if member or bound.kind() != "object_pattern":
        return [Import(module, member, "", around)]
    found = []
    for part in parts(bound):
        if part.kind() == "shorthand_property_identifier_pattern":
            found.append(Import(module, part.text(), part.text(), around))
        elif part.kind() == "pair_pattern":
            found.append(Import(module, field_text(part, "key"), field_text(part, "value"), around))
    return found or [Import(module, "", "", around)]


def _arguments(call: SgNode) -> list[SgNode]:
    arguments = call.field("arguments")
    return parts(arguments) if arguments and arguments.kind() == "arguments" else []


def _callee(call: SgNode) -> str:
    """`it.each` for `it.each(table)(…)`."""
    function = call.field("function")
    if function and function.kind() == "call_expression":
        function = function.field("function")
    return "".join(function.text().split()) if function else ""


def _is_called(call: SgNode) -> bool:
    parent = call.parent()
    return parent is not None and parent.kind() == "call_expression"


def _test(call: SgNode, callee: re.Match[str], arguments: list[SgNode], group: TestCase | None) -> TestCase:
    title = arguments[0].text()
    if arguments[0].kind() in ("string", "template_string"):
        title = re.sub(r"\\(.)", r"\1", title[1:-1])
    elif arguments[0].kind() in _FUNCTIONS:
        title = field_text(arguments[0], "name")
    marks = tuple(filter(None, [_PREFIXES.get(callee[1], ""), *callee[2].split(".")]))
    bodies = [argument.field("body") for argument in arguments if argument.kind() in _FUNCTIONS]
    body = bodies[-1] if bodies else None
    if group is None:
        return TestCase((title,), call, body, marks)
    return TestCase((*group.titles, title), call, body, marks + group.marks)
