"""Rust."""

import posixpath
import re
import tomllib
from collections.abc import Iterator, Sequence

from ast_grep_py import SgNode

from agents.languages.files import Files, folders_above, joined
from agents.languages.meaning import Meaning, slots, words
from agents.languages.nodes import children_of_kind, field_text, kinds, parts, preceding
from agents.languages.protocol import Definition, Exports, Import, Language, Target, TestCase, Toolset

_ITEMS = ("struct", "enum", "union", "trait", "impl", "mod", "type", "const", "static")
_TEST_ATTRIBUTE = re.compile(r"#\[\s*(\w+::)*(test|rstest|test_case|quickcheck|\w+_test)\b")
_ONLY_FOR_TESTS = re.compile(r"#\[\s*cfg\(\s*(all\(\s*)?test\b")
_FOLDERS_OF_CRATES = ("tests", "examples", "benches", "bin")


_MEANING = Meaning(
    slots=slots(
        BIND="let_declaration.pattern let_condition.pattern for_expression.pattern match_arm.pattern "
        "function_item.parameters closure_expression.parameters",
        USE="tuple_struct_pattern.type match_pattern.condition",
        NOT_LOCAL="macro_invocation.macro",
        WORD="enum_variant.name",
        MEMBER="field_pattern.name",
        BODY="function_item.body closure_expression.body for_expression.body match_arm.value",
        OUTSIDE="if_expression.alternative",
    ),
    functions=words("function_item closure_expression"),
    blocks=words("block for_expression if_expression while_expression match_arm"),
    walls=words("function_item"),
    chains=words("scoped_identifier scoped_type_identifier field_expression"),
    strings=words("string_literal raw_string_literal"),
    calls=frozenset(),
    patterns=words(
        "parameters parameter closure_parameters match_pattern tuple_pattern tuple_struct_pattern struct_pattern "
        "field_pattern slice_pattern mut_pattern ref_pattern reference_pattern or_pattern captured_pattern"
    ),
    lists=words(
        "arguments parameters array_expression field_initializer_list field_declaration_list enum_variant_list "
        "match_arm type_arguments type_parameters where_clause struct_pattern"
    ),
    names=words("type_identifier crate super self"),
    members=words("field_identifier"),
    shorthands={"shorthand_field_identifier": ""},
    verbatim=words("shorthand_field_initializer"),
    supertypes=r"^(unsafe )?impl\b.*\bfor\b",
    documentation=r"///|/\*\*",
    captured=r"\{(\w+)[:}]|(\w+)\$",
    plain_macro=r"(\w+::)*(e?print(ln)?|format(_args)?|write(ln)?|vec|matches|panic|unreachable|todo|bail|anyhow"
    r"|(debug_)?assert(_eq|_ne)?)$",
    import_kinds=words("use_declaration extern_crate_declaration mod_item"),
    plain_import=r"(?s).*;$",
    path_separator="::",
    member_scopes=words("mod"),
    hoisted=words("fn struct enum union trait impl mod type const static"),
    runs_on_import=False,
    setting=r"^#!\[(?!doc|allow|warn|deny|forbid).*",
    imports_methods=True,
    special_path=r"(^|/)(main|build)\.rs$|(^|/)(bin|examples|benches)/.*",
    visibilities=("", r"pub\(.*\)", "pub"),
    plain_attribute=r"#\[(inline|cold|must_use|allow|expect|warn|deny|doc|test|cfg\(|repr|non_exhaustive|deprecated"
    r"|derive\(((Debug|Clone|Copy|Default|Hash|(Partial)?(Eq|Ord)),?\s*)+\))",
    special_name=r"main$",
    sees_file=r"\b(file|module_path|line|column)!",
    sees_folder=r"\binclude(_str|_bytes)?!",
    sees_own_name=r"\btype_name\b",
)


class Rust(Language):
    name = "Rust"
    grammar = family = "rust"
    extensions = ("rs",)
    meaning = _MEANING
    test_file_names = r".*_(unit)?test\.rs"
    definition_kinds = {
        "function_item": "fn",
        "function_signature_item": "fn",
        "macro_definition": "macro",
        **{f"{word}_item": word for word in _ITEMS},
    }
    import_statements = [
        *kinds("use_declaration", "extern_crate_declaration"),
        {"kind": "mod_item", "not": {"has": {"kind": "declaration_list"}}},
    ]
    keywords = ("fn", "struct", "enum", "trait")
    identifiers = ("identifier", "type_identifier", "crate", "super", "self")
    comments = kinds("line_comment", "block_comment")
    separator = "::"
    paths_need_no_import = True
    unwritten = r"(todo|unimplemented)!.*"
    is_compiled = True
    built_in = frozenset(("Result", "Option", "Box", "Vec", "String", "Iterator", "Default", "From", "drop"))
    syntax_command = """
        rustfmt --version >/dev/null || exit 2
        for edition in 2015 2024; do rustfmt --edition $edition <"$1" &>/dev/null && exit; done
        rustfmt --edition 2021 --color never <"$1" >/dev/null
    """

    def names_of(self, node: SgNode) -> list[SgNode]:
        """An `impl` block goes by the name of its type."""
        name = node.field("name") or node.field("type")
        if name and name.kind() == "generic_type":
            name = name.field("type")
        return [name] if name else []

    def attributes_of(self, node: SgNode, whole: SgNode) -> list[SgNode]:
        return preceding(node, "attribute_item")

    def imports_in(self, statement: SgNode) -> list[Import]:
        """`mod fees;` counts as importing `self::fees`."""
        name = field_text(statement, "name")
        if statement.kind() == "mod_item":
            return [Import(f"self::{name}", "", name, statement)]
        argument = statement.field("argument")
        if argument is None:
            return [Import(name, "", field_text(statement, "alias") or name, statement)]
        is_public = bool(children_of_kind(statement, "visibility_modifier"))
        found = []
        for names, alias in _used(argument, []):
            passed_on = (alias or names[-1]) if is_public else ""
            module, name = ("::".join(names[:-1]), names[-1]) if names[1:] else (names[0], "")
            found.append(Import(module, name, alias, statement, passed_on))
        return found

    def resolve(self, importer: str, imported: Import, files: Files) -> Target | None:
        """The name is whatever is left of the path after the last module that is a file, joined by dots."""
        names = [name for name in [*imported.module.split("::"), *imported.name.split(".")] if name]
        if not names:
            return None
        start = _start(importer, names, _inline_modules(imported.node), files)
        if start is None:
            return None
        path, names = start
        while names:
            child = _child(path, names[0], files)
            if child is None:
                break
            path, names = child, names[1:]
        if names and imported.node.kind() == "mod_item":
            return None
        return Target((path,), ".".join(names))

    def is_local(self, importer: str, imported: Import, files: Files) -> bool:
        if any("path" in attribute.text() for attribute in preceding(imported.node, "attribute_item")):
            return False
        return (
            imported.node.kind() == "mod_item" and _is_root(importer) and not _inline_modules(imported.node)
        )

    def must_be_used(self, imported: Import) -> bool:
        """A capital may be a trait, which is used through its methods alone."""
        is_private_use = imported.node.kind() == "use_declaration" and not imported.exported_as
        return is_private_use and imported.alias[:1].islower()

    def exports_of(
        self, root: SgNode, definitions: Sequence[Definition], imports: Sequence[Import]
    ) -> Exports:
        """Private names too, since the modules below see them. A macro may define anything."""
        at_the_top = [found for found in imports if len(found.node.ancestors()) == 1]
        names = {found.name for found in definitions if found.parent is None and found.kind != "impl"}
        names |= {found.alias for found in at_the_top}
        wildcards = tuple(found for found in at_the_top if found.name == "*")
        is_open = bool(children_of_kind(root, "macro_invocation", "expression_statement"))
        return Exports(frozenset(names), wildcards, is_open)

    def is_public(self, definition: Definition) -> bool:
        """What a trait declares, or an `impl` gives a trait, is as public as the trait."""
        parent = definition.parent
        if parent and (parent.kind == "trait" or parent.node.field("trait")):
            return True
        return bool(children_of_kind(definition.node, "visibility_modifier"))

    def toolset_of(self, files: Files) -> Toolset:
        if "Cargo.toml" not in files:
            return Toolset()
        runner = "cargo nextest" if ".config/nextest.toml" in files else "cargo test"
        return Toolset((runner,), ("cargo check --workspace --all-targets",))

    def tests_in(self, root: SgNode, definitions: Sequence[Definition]) -> list[TestCase]:
        return [TestCase.of(found) for found in definitions if _has(found, _TEST_ATTRIBUTE)]

    def is_test_code(self, definition: Definition) -> bool:
        if _has(definition, _TEST_ATTRIBUTE) or _has(definition, _ONLY_FOR_TESTS):
            return True
        return definition.parent is not None and self.is_test_code(definition.parent)


def _has(definition: Definition, attribute: re.Pattern[str]) -> bool:
    return any(attribute.match(node.text()) for node in definition.attributes)


def _used(tree: SgNode, prefix: list[str]) -> Iterator[tuple[list[str], str]]:
    """Each path of a `use` tree, with the name that it binds."""
    if tree.kind() == "use_list":
        for part in parts(tree):
            yield from _used(part, prefix)
    elif tree.kind() == "scoped_use_list":
        yield from _used(tree.children()[-1], prefix + _split(field_text(tree, "path")))
    else:
        names = prefix + _split(field_text(tree, "path") if tree.kind() == "use_as_clause" else tree.text())
        if names[1:] and names[-1] == "self":
            names.pop()
        if names:
            alias = field_text(tree, "alias") or names[-1]
            yield names, "" if alias in "*_" else alias


def _split(path: str) -> list[str]:
    return [name.strip() for name in path.split("::") if name.strip()]


def _inline_modules(node: SgNode) -> list[str]:
    around = [ancestor for ancestor in node.ancestors() if ancestor.kind() == "mod_item"]
    return [field_text(module, "name") for module in reversed(around)]


def _start(importer: str, names: list[str], inline: list[str], files: Files) -> tuple[str, list[str]] | None:
    """The file at which a path starts, and the rest of the path from there."""
    if names[0] == "crate":
        path = importer
        while _parent(path, files):
            path = _parent(path, files)
        return (path, names[1:]) if _is_root(path) else None
    if names[0] in ("self", "super"):
        path = importer
        names = names[1:] if names[0] == "self" else names
        while path and names[:1] == ["super"]:
            path = path if inline else _parent(path, files)
            inline, names = inline[:-1], names[1:]
        return (path, inline + names) if path else None
    if not inline and _child(importer, names[0], files):
        return importer, names
    library = files.derived(_libraries).get(names[0])
    return (library, names[1:]) if library else None


def _is_root(path: str) -> bool:
    folder, name = posixpath.split(path)
    if name in ("lib.rs", "main.rs", "build.rs"):
        return True
    return posixpath.basename(folder) in _FOLDERS_OF_CRATES and not f"/{folder}".endswith("/src/tests")


def _child(path: str, name: str, files: Files) -> str | None:
    owns_folder = _is_root(path) or posixpath.basename(path) == "mod.rs"
    folder = posixpath.dirname(path) if owns_folder else path.removesuffix(".rs")
    candidates = (joined(folder, f"{name}.rs"), joined(folder, name, "mod.rs"))
    return next((child for child in candidates if child in files and child != path), None)


def _parent(path: str, files: Files) -> str:
    """Empty for the root of a crate."""
    if _is_root(path):
        return ""
    folder = folders_above(path.removesuffix("/mod.rs"))[0]
    candidates = [f"{folder}.rs", *(joined(folder, name) for name in ("mod.rs", "lib.rs", "main.rs"))]
    return next((parent for parent in candidates if parent in files and parent != path), "")


def _libraries(files: Files) -> dict[str, str]:
    """The root file of each library crate, by the name that other crates use."""
    libraries = {}
    for manifest in files.named("Cargo.toml"):
        try:
            settings = tomllib.loads(files.text(manifest))
            library = settings.get("lib", {})
            name = library.get("name") or settings["package"]["name"].replace("-", "_")
            root = joined(posixpath.dirname(manifest), library.get("path", "src/lib.rs"))
        except (ValueError, KeyError, AttributeError, TypeError):
            continue
        if root in files:
            libraries[name] = root
    return libraries
