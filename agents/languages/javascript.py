"""JavaScript, with ES modules and CommonJS."""

import re
from collections.abc import Iterator, Sequence

from ast_grep_py import SgNode

from agents.languages.files import Files, joined
from agents.languages.js_tests import FUNCTIONS, arguments_of, tests_under
from agents.languages.meaning import Meaning, slots, words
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
from agents.languages.npm import stems_for, toolset_in
from agents.languages.protocol import Definition, Exports, Import, Language, Target, TestCase, Toolset

_FUNCTION_OR_CLASS = {"any": kinds(*FUNCTIONS, "class")}
_LOADS_A_MODULE: Matcher = {
    "kind": "call_expression",
    "all": [
        {"has": {"field": "function", "regex": "^(require|import)$"}},
        {"has": {"field": "arguments", "has": {"kind": "string", "nthChild": 1}}},
    ],
}
_ENDINGS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".d.ts", ".json", ".vue", ".svelte")
_GLOBALS = """Boolean Date Function Intl JSON Math Number Proxy Reflect RegExp String TypeError WeakMap WeakSet
AbortController AbortSignal Array Blob Buffer Error Event EventTarget File FormData Headers JSX Map
MessageChannel Node Object Promise React ReadableStream Record Request Response Set Symbol TextDecoder TextEncoder
TransformStream URL URLSearchParams WebSocket Worker WritableStream __dirname __filename after afterAll afterEach
atob before beforeAll beforeEach btoa clearInterval clearTimeout console crypto describe document expect exports
fetch global globalThis it jest module navigator performance process queueMicrotask require self setImmediate
setInterval setTimeout structuredClone test undefined vi window"""
_COMMON_JS_EXPORT = re.compile(r"(?:module\.)?exports(?:\.(\w+))?")


_FUNCTION_KINDS = (
    "function_declaration generator_function_declaration function_expression generator_function "
    "arrow_function method_definition"
)
_EXPORTS = r"(?:module\.)?exports"


def _exported_by(statement: SgNode) -> dict[str, str] | None:
    """For a statement that only exports what already has a name. The module itself has the empty name."""
    text = statement.text()
    if not text.startswith(("export", "module.exports")):
        return None
    alone = re.fullmatch(
        rf"(?:export (default)|{_EXPORTS}\.(\w+) =|module\.exports =) ([A-Za-z_$][\w$]*);?", text
    )
    if alone and alone[3] not in ("true", "false", "null", "undefined", "this"):
        return {alone[1] or alone[2] or "": alone[3]}
    for clause in children_of_kind(statement, "export_clause"):
        return {
            field_text(one, "alias") or field_text(one, "name"): field_text(one, "name")
            for one in parts(clause)
        }
    listed = parts(statement)[0].field("right") if text.startswith("module.exports = {") else None
    if listed is None or listed.kind() != "object":
        return None
    pairs = [re.fullmatch(r"(?:(\w+): )?([A-Za-z_$][\w$]*)", part.text()) for part in parts(listed)]
    if any(not pair or pair[2] in ("true", "false", "null", "undefined", "this") for pair in pairs):
        return None
    return {pair[1] or pair[2]: pair[2] for pair in pairs if pair}


_MEANING = Meaning(
    slots=slots(
        BIND="variable_declarator.name catch_clause.parameter arrow_function.parameter function_declaration.name "
        + " ".join(f"{kind}.parameters" for kind in _FUNCTION_KINDS.split()),
        BIND_IF_DECLARED="for_in_statement.left",
        BIND_SEEN="class_declaration.name",
        USE="assignment_pattern.right object_assignment_pattern.right required_parameter.value "
        "optional_parameter.value",
        STORE="assignment_expression.left augmented_assignment_expression.left update_expression.argument",
        WORD="pair.key pair_pattern.key function_expression.name class.name",
        TAG="jsx_opening_element.name jsx_closing_element.name jsx_self_closing_element.name",
        ANNOTATION="required_parameter.type optional_parameter.type variable_declarator.type "
        + " ".join(f"{kind}.return_type {kind}.type_parameters" for kind in _FUNCTION_KINDS.split()),
        BODY="catch_clause.body for_in_statement.body "
        + " ".join(f"{kind}.body" for kind in _FUNCTION_KINDS.split()),
    ),
    functions=words(_FUNCTION_KINDS),
    blocks=words("statement_block for_statement for_in_statement catch_clause switch_body"),
    chains=words("member_expression nested_type_identifier nested_identifier"),
    strings=words("string template_string"),
    calls=words("call_expression new_expression await_expression assignment_expression update_expression"),
    patterns=words(
        "formal_parameters required_parameter optional_parameter object_pattern array_pattern pair_pattern "
        "rest_pattern assignment_pattern object_assignment_pattern"
    ),
    lists=words("arguments formal_parameters object object_pattern array array_pattern enum_body"),
    names=words("type_identifier"),
    members=words("property_identifier private_property_identifier"),
    shorthands={
        "shorthand_property_identifier": "pair",
        "shorthand_property_identifier_pattern": "pair_pattern",
    },
    brackets=words("parenthesized_expression required_parameter export_statement"),
    keeps_semicolons=words("for_statement empty_statement"),
    supertypes=r"\b(extends|implements)\b",
    directive=r"/// *<|/[/*][\s*]*(@jsx|@(jest|vitest)-environment|[#@]__PURE__|webpack[A-Z]|@vite-ignore|@ngInject)",
    path_strings=True,
    import_kinds=words(
        "import_statement export_statement lexical_declaration variable_declaration expression_statement"
    ),
    plain_import=r"import(?!\s*[(.])[^;]*?['\"][^'\"]+['\"]\)?;?$|export\s[^;(=]*\bfrom\s*['\"][^'\"]+['\"];?$"
    r"|((const|let|var)\s+([\w$]+|\{[\w$\s,:]+\})\s*=\s*|module\.exports = )?require\(['\"][^'\"]+['\"]\)(\.\w+)?;?$",
    exports_in=_exported_by,
    export_prefix=rf"(?s)(?:@.*?)?export\s+(default\s)?|(?={_EXPORTS}\b)",
    own_module=_EXPORTS,
    hides_names=True,
    member_scopes=words("namespace"),
    hoisted=words("function method interface type"),
    quiet_statement=rf"['\"]use \w+['\"]|export\b|{_EXPORTS}\b|declare\b|;",
    quiet_module=r"node:|(assert|child_process|crypto|events|fs|https?|net|os|path|stream|url|util|zlib)\b",
    setting=r"^['\"]use \w+['\"]|^(?=import\s|export\s)|@jsx\w* \S+",
    special_path=r"\.d\.ts$|(^|/)(pages|routes|app)/.*\.[jt]sx$",
    plain_base=r"\w*Error$|Object$",
    special_name=r"(constructor|toString|toJSON|valueOf|then|next|return|throw|handleEvent)$",
    common_members=words(
        "add apply at bind call catch clear close concat delete emit end entries every filter finally find flat "
        "forEach get has includes indexOf join json keys length map match message name off on once pipe pop push "
        "read reduce replace reverse send set shift size slice some sort splice split test text trim values write"
    ),
    sees_locals=r"(?<![.\w])(eval|with)\(|\b(private|protected|public|readonly) \w+[:,)?=]",
    sees_file=r"\b(__filename|import\.meta|require\.main|module\.(id|filename|parent)|eval)\b",
    sees_folder=r"\b__dirname\b|(?<![.\w])(require|import)(\.resolve)? ?\((?!['\"][^'\"]*['\"]\))",
    sees_receiver=r"\bthis\b",
    sees_own_name=r"\b(constructor|target|this)\.name\b",
    reflection=r"[\w)\]]\[[^\]\n]*[A-Za-z][^\]\n]*\]\s*\(|\w\[['\"`]|\b(spyOn|stub|Reflect\.\w+|eval)\(|['\"] in \w",
    rebinds=r"\.NAME\s*[-+*/|&]?=(?!=)|^(export )?(let|var) NAME\b",
)


class JavaScript(Language):
    name = "JavaScript"
    grammar = "javascript"
    family = "js"
    extensions: tuple[str, ...] = ("js", "jsx", "mjs", "cjs")
    meaning = _MEANING
    test_file_names = r"test([_-].*)?\.[cm]?[jt]s|.*[._-](test|spec)\.\w+|.*\.(test-d|tst)\.[cm]?tsx?"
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
    identifiers: tuple[str, ...] = (
        "identifier",
        "shorthand_property_identifier",
        "shorthand_property_identifier_pattern",
    )
    unwritten = r"(?i)throw .*(todo|(not |un)(yet )?implemented).*"
    built_in = frozenset(_GLOBALS.split())
    # Node reads neither Flow nor JSX, so it cannot convict a file that has them.
    syntax_command = """
        node --version >/dev/null || exit 2
        cp "$1" script.cjs && node --check script.cjs 2>/dev/null && exit
        node --input-type=module --check <"$1" && exit
        if [ -e "$PROJECT/.flowconfig" ] || grep -qE '@flow|</[A-Za-z>]|/>' "$1"; then exit 2; fi
        exit 1
    """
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
        # Only the importer's folder matters, so its neighbours share the answer.
        path = files.derived(self._path_of, importer[: importer.rfind("/") + 1], module)
        return Target((path,), imported.name, is_guessed=not module.startswith(".")) if path else None

    def _path_of(self, files: Files, folder: str, module: str) -> str:
        for stem in stems_for(folder, module, files):
            for path in self._spellings(stem):
                if path in files:
                    return path
        return ""

    def is_local(self, importer: str, imported: Import, files: Files) -> bool:
        return imported.module.startswith(".")

    def is_optional(self, node: SgNode) -> bool:
        """A `require` that may fail stands in a `try` of its own; a long block guards against something else."""
        for around in node.ancestors():
            body = around.field("body") if around.kind() == "try_statement" else None
            if body and len(parts(body)) <= 2:
                return True
        return False

    def must_be_used(self, imported: Import) -> bool:
        """JSX uses these without spelling them."""
        return imported.alias not in ("", "React", "h", "jsx", "Fragment")

    def named_by(self, word: str) -> Import | None:
        """`src/orders.handler`, as hosts of functions take it."""
        named = re.fullmatch(r"(?:\./)?([\w-]+(?:/[\w-]+)*)\.(\w+)", word)
        return Import(f"./{named[1]}", named[2], "") if named and "/" in word else None

    def exports_of(
        self, root: SgNode, definitions: Sequence[Definition], imports: Sequence[Import]
    ) -> Exports:
        statements = children_of_kind(root, "export_statement")
        names = {found.exported_as for found in imports if found.exported_as}
        names |= {found.name for found in definitions if found.parent is None and _is_named_export(found)}
        for statement in statements:
            names |= {alias for _, alias in _passed_on(statement)}
            names |= {token.kind() for token in children_of_kind(statement, "default")}
        wildcards = tuple(found for found in imports if found.exported_as == "*")
        if statements:
            is_open = any(children_of_kind(statement, "=") for statement in statements)
            return Exports(frozenset(names - {"*"}), wildcards, is_open)
        return _common_js_exports(root, imports)

    def is_public(self, definition: Definition) -> bool:
        if definition.parent:
            return not re.match(r"#|private ", definition.node.text())
        return _is_named_export(definition) or definition.whole.kind() in (
            "export_statement",
            "expression_statement",
        )

    def toolset_of(self, files: Files) -> Toolset:
        return toolset_in(files)

    def tests_in(self, root: SgNode, definitions: Sequence[Definition]) -> list[TestCase]:
        return tests_under(root)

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


def _is_named_export(definition: Definition) -> bool:
    around = [node for node in definition.node.ancestors() if node.kind() != "program"]
    return (
        bool(around)
        and around[-1].kind() == "export_statement"
        and not children_of_kind(around[-1], "default")
    )


def _common_js_exports(root: SgNode, imports: Sequence[Import]) -> Exports:
    """It is closed only if `exports` is never touched but to be given a literal object, or a named member."""
    names = {"default"}
    wildcards: list[Import] = []
    understood = 0
    for assignment in find(root, [{"kind": "assignment_expression", "regex": r"^(module\.)?exports\b"}]):
        target = _COMMON_JS_EXPORT.fullmatch(field_text(assignment, "left"))
        value = assignment.children()[-1]
        if target and target[1]:
            names.add(target[1])
            understood += 1
        elif target:
            members = parts(value) if value.kind() == "object" else [value]
            keys = [
                field_text(member, "key") or field_text(member, "name") or member.text() for member in members
            ]
            names |= {key.strip("'\"") for key in keys if value.kind() == "object"}
            understood += value.kind() == "object" and not any(key.startswith(("...", "[")) for key in keys)
            passed = [found for found in imports if not found.alias and found.module in value.text()]
            wildcards += [Import(found.module, "*", "", found.node) for found in passed]
    touched = len(re.findall(r"\bexports\b", root.text()))
    return Exports(frozenset(names), tuple(wildcards), is_open=not touched or touched > understood)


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
    module = unquoted(arguments_of(call)[0])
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
