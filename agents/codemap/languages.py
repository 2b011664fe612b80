"""What each language's grammar calls a definition or an import."""

from collections.abc import Mapping
from typing import Any, NamedTuple

Rule = dict[str, Any]


class Language(NamedTuple):
    grammar: str
    family: str
    definitions: Mapping[str, str]  # node kind to the word that an outline shows
    variables: list[Rule]
    imports: list[Rule]
    keywords: tuple[bytes, ...]  # what stands before a defined name, for files too many to parse


def kinds(*names: str) -> list[Rule]:
    return [{"kind": name} for name in names]


def _top_level(kind: str, *parents: str, **more: Rule) -> Rule:
    return {"kind": kind, "inside": {"inside": {"any": kinds(*parents)}}, **more}


_JS_FUNCTION = {"any": kinds("arrow_function", "function_expression", "class")}
_JS_REQUIRE = {"regex": r"^require\s*\("}
_JS = Language(
    "javascript",
    "js",
    {
        "function_declaration": "function",
        "generator_function_declaration": "function",
        "class_declaration": "class",
        "method_definition": "method",
    },
    [
        {"kind": "variable_declarator", "has": {"field": "value", **_JS_FUNCTION}},
        {"kind": "assignment_expression", "has": {"field": "right", **_JS_FUNCTION}},
        _top_level("variable_declarator", "program", "export_statement", **{"not": {"has": _JS_REQUIRE}}),
    ],
    [
        {"kind": "import_statement"},
        {"kind": "export_statement", "has": {"field": "source", "kind": "string"}},
        {"kind": "variable_declarator", "has": _JS_REQUIRE},
    ],
    (b"function", b"class", b"export const"),
)
_TS = _JS._replace(
    grammar="typescript",
    definitions={
        **_JS.definitions,
        "abstract_class_declaration": "class",
        "interface_declaration": "interface",
        "type_alias_declaration": "type",
        "enum_declaration": "enum",
        "internal_module": "namespace",
        "function_signature": "function",
    },
    keywords=(*_JS.keywords, b"interface", b"type"),
)
_PYTHON = Language(
    "python",
    "python",
    {"function_definition": "def", "class_definition": "class", "decorated_definition": ""},
    [_top_level("assignment", "module")],
    kinds("import_statement", "import_from_statement", "future_import_statement"),
    (b"def", b"class"),
)
_GO = Language(
    "go",
    "go",
    {"function_declaration": "func", "method_declaration": "func", "type_spec": "type", "type_alias": "type"},
    [_top_level("const_spec", "source_file"), _top_level("var_spec", "source_file")],
    kinds("package_clause", "import_declaration"),
    (b"func", b"type", b")"),
)
_JAVA = Language(
    "java",
    "java",
    {
        f"{word}_declaration": word
        for word in ("class", "interface", "enum", "record", "method", "constructor")
    },
    [{"kind": "variable_declarator", "inside": {"kind": "field_declaration"}}],
    kinds("package_declaration", "import_declaration"),
    (b"class", b"interface", b"void"),
)
_RUST = Language(
    "rust",
    "rust",
    {
        "function_item": "fn",
        "function_signature_item": "fn",
        "macro_definition": "macro",
        **{f"{w}_item": w for w in ("struct", "enum", "trait", "impl", "mod", "type", "const", "static")},
    },
    [],
    kinds("use_declaration", "extern_crate_declaration"),
    (b"fn", b"struct", b"enum", b"trait"),
)
_BY_EXTENSION = {
    **dict.fromkeys(("py", "pyi"), _PYTHON),
    **dict.fromkeys(("js", "jsx", "mjs", "cjs"), _JS),
    **dict.fromkeys(("ts", "mts", "cts"), _TS),
    "tsx": _TS._replace(grammar="tsx"),
    "go": _GO,
    "java": _JAVA,
    "rs": _RUST,
}


def extension(path: str) -> str:
    stem, _, last = path.rpartition("/")[2].rpartition(".")
    return last.lower() if stem else ""


def language_of(path: str) -> Language | None:
    return _BY_EXTENSION.get(extension(path))
