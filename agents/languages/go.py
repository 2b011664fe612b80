"""Go. A module, in the protocol's sense, is a package: all the files of a folder."""

import posixpath
import re
from collections.abc import Sequence

from ast_grep_py import SgNode

from agents.languages.files import Files, joined
from agents.languages.meaning import Meaning, slots, words
from agents.languages.nodes import field_text, find, kinds, unquoted
from agents.languages.protocol import Definition, Exports, Import, Language, Target, TestCase, Toolset

_AT_THE_TOP = {"any": kinds("const_declaration", "var_declaration"), "inside": {"kind": "source_file"}}
_TEST = re.compile(r"(?!TestMain$)(Test|Example|Fuzz|Benchmark)([^a-z].*)?")


_MEANING = Meaning(
    slots=slots(
        BIND="short_var_declaration.left var_spec.name const_spec.name function_declaration.parameters "
        "function_declaration.result method_declaration.receiver method_declaration.parameters "
        "method_declaration.result func_literal.parameters func_literal.result",
        BIND_IF_DECLARED="range_clause.left receive_statement.left",
        KEY="keyed_element.key",
        BODY="function_declaration.body method_declaration.body func_literal.body",
    ),
    functions=words("function_declaration method_declaration func_literal"),
    blocks=words(
        "block if_statement for_statement expression_switch_statement type_switch_statement expression_case "
        "type_case default_case communication_case"
    ),
    chains=words("selector_expression qualified_type"),
    strings=words("interpreted_string_literal raw_string_literal"),
    calls=words("call_expression"),
    patterns=words("expression_list parameter_list parameter_declaration variadic_parameter_declaration"),
    lists=words("argument_list parameter_list literal_value"),
    names=words("type_identifier package_identifier"),
    members=words("field_identifier"),
    brackets=words("parenthesized_expression literal_element"),
    keeps_semicolons=words("for_clause"),
    directive=r"//(go:(?!generate)|export |line | ?\+build)|(?i:// *(unordered )?output:)",
    import_kinds=words("package_clause import_declaration"),
    package=r"^package (\w+)",
    hoisted=words("func type"),
    quiet_module=r"(?!image/|net/http/pprof|time/tzdata|expvar|crypto/)[^.]*$",
    setting=r"^//go:build .*|^// \+build .*|^package main\b|(?s:\A.*^import \"C\")",
    special_path=r"(^|/)[_.][^/]*\.go$"
    r"|(_(aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris|wasip1|windows"
    r"|386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm|test))+\.go$",
    special_name=r"(init|main|_|(Go)?String|Error|Format|Unwrap|Is|As|(Unm|M)arshal\w+|Gob\w+|Scan|Value|Len|Less"
    r"|Swap|Read\w{0,4}|Write\w{0,6}|Close|Flush|Seek|ServeHTTP|Timeout|Temporary|IsZero|LogValue)$",
    sees_file=r"\bruntime\.Caller",
    sees_folder=r"//go:embed",
    sees_own_name=r"%T|\breflect\.TypeOf\b",
    reflection=r"\b(Method|Field)ByName\(|\"(text|html)/template\"|\"net/rpc\"",
)


class Go(Language):
    name = "Go"
    grammar = family = "go"
    extensions = ("go",)
    meaning = _MEANING
    test_file_names = r".*_(unit)?test\.go"
    definition_kinds = {
        "function_declaration": "func",
        "method_declaration": "func",
        "type_spec": "type",
        "type_alias": "type",
    }
    variables = [
        {"any": kinds("const_spec", "var_spec"), "inside": _AT_THE_TOP},
        {"kind": "var_spec", "inside": {"kind": "var_spec_list", "inside": _AT_THE_TOP}},
    ]
    wrappers = ("type_declaration", "const_declaration", "var_declaration")
    import_statements = kinds("package_clause", "import_declaration")
    keywords = ("func", "type", ")")
    identifiers = ("identifier", "type_identifier", "package_identifier")
    documentation_marks = ("//", "/*")
    unwritten = r"(?i)panic\(.*(todo|(not |un)(yet )?implemented|implement me).*"
    is_compiled = True
    built_in = frozenset(
        ("min", "max", "clear", "any", "copy", "close", "delete", "new", "error", "print", "_")
    )
    syntax_command = 'gofmt -e "$1" >/dev/null; status=$?; exit $((status == 2 ? 1 : status))'

    def names_of(self, node: SgNode) -> list[SgNode]:
        return [name for name in node.field_children("name") if name.is_named()]

    def owner_of(self, node: SgNode) -> str:
        receiver = node.field("receiver")
        owner = receiver.find(kind="type_identifier") if receiver else None
        return owner.text() if owner else ""

    def imports_in(self, statement: SgNode) -> list[Import]:
        found = []
        for spec in find(statement, kinds("import_spec")):
            module = unquoted(spec.children()[-1])
            alias = field_text(spec, "name") or re.sub(r"[/.]v\d+$", "", module).rpartition("/")[2]
            name = "*" if alias == "." else ""
            found.append(Import(module, name, "" if alias in "._" else alias, spec))
        return found

    def resolve(self, importer: str, imported: Import, files: Files) -> Target | None:
        for folder in _folders_of(imported.module, files):
            paths = [path for path in files.inside(folder) if path.endswith(".go")]
            paths = [path for path in paths if not path.endswith("_test.go")]
            if paths:
                return Target(tuple(paths), imported.name, is_guessed=not files.derived(_modules))
        return None

    def is_local(self, importer: str, imported: Import, files: Files) -> bool:
        if not files.derived(_modules) or not _folders_of(imported.module, files):
            return False
        # A module that go.mod requires may have an address under the project's own.
        required = re.findall(r"(\S+) v\d", "".join(map(files.text, files.named("go.mod"))))
        return not any(f"{imported.module}/".startswith(f"{address}/") for address in required)

    def must_be_used(self, imported: Import) -> bool:
        """The compiler refuses an unused one, and a package's name need not be its folder's."""
        return False

    def named_by(self, word: str) -> Import | None:
        """`example.com/app/version.Number`, as the linker's `-X` takes it. It ignores one that is not there."""
        named = re.fullmatch(r"(.+/[\w-]+)\.(\w+)", word)
        return Import(named[1], named[2], "") if named else None

    def exports_of(
        self, root: SgNode, definitions: Sequence[Definition], imports: Sequence[Import]
    ) -> Exports:
        return Exports(frozenset(found.name for found in definitions if found.name == found.qualified))

    def neighbours(self, path: str, files: Files) -> list[str]:
        others = [other for other in files.inside(posixpath.dirname(path)) if other != path]
        return [other for other in others if other.endswith(".go")]

    def is_public(self, definition: Definition) -> bool:
        return definition.name[:1].isupper()

    def toolset_of(self, files: Files) -> Toolset:
        return Toolset(("go test",), ("go vet ./...",)) if "go.mod" in files else Toolset()

    def tests_in(self, root: SgNode, definitions: Sequence[Definition]) -> list[TestCase]:
        functions = [found for found in definitions if found.kind == "func"]
        return [TestCase.of(found) for found in functions if _TEST.fullmatch(found.name)]


def _folders_of(package: str, files: Files) -> list[str]:
    modules = files.derived(_modules)
    if not modules:  # an import starts with the module's address, which is not a folder
        return [package.split("/", skipped)[-1] for skipped in range(1, package.count("/") + 1)]
    around = [(address, folder) for address, folder in modules if f"{package}/".startswith(f"{address}/")]
    return [joined(folder, package[len(address) + 1 :]) for address, folder in around]


def _modules(files: Files) -> list[tuple[str, str]]:
    """Each module's address and folder, the longest address first."""
    modules = []
    for path in files.named("go.mod"):
        declared = re.search(r'^module\s+"?([^\s"]+)', files.text(path), re.MULTILINE)
        if declared:
            modules.append((declared[1], posixpath.dirname(path)))
    return sorted(modules, key=lambda module: -len(module[0]))
