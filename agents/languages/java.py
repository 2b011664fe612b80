"""Java."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

from ast_grep_py import SgNode

from agents.languages.files import Files, nearest
from agents.languages.meaning import Meaning, slots, words
from agents.languages.nodes import children_of_kind, field_text, kinds
from agents.languages.protocol import Definition, Import, Language, Target, TestCase, Toolset

_TEST_ANNOTATION = re.compile(r"(.*\.)?(\w*Test|TestFactory|TestTemplate|Theory|Property)")


_MEANING = Meaning(
    slots=slots(
        BIND="local_variable_declaration.declarator method_declaration.parameters lambda_expression.parameters "
        "constructor_declaration.parameters enhanced_for_statement.name catch_formal_parameter.name resource.name",
        USE="variable_declarator.value",
        NOT_LOCAL="method_invocation.name",
        WORD="element_value_pair.key labeled_statement. break_statement. continue_statement. enum_constant.name",
        MEMBER="method_declaration.name",
        KEY="switch_label.",
        BODY="method_declaration.body constructor_declaration.body lambda_expression.body "
        "enhanced_for_statement.body try_with_resources_statement.body try_with_resources_statement.resources",
        OUTSIDE="try_with_resources_statement.",
    ),
    functions=words("method_declaration constructor_declaration lambda_expression"),
    blocks=words(
        "block for_statement enhanced_for_statement catch_clause try_with_resources_statement switch_block"
    ),
    walls=words("class_body"),
    chains=words("field_access scoped_identifier scoped_type_identifier"),
    strings=words("string_literal"),
    calls=words("method_invocation object_creation_expression assignment_expression update_expression"),
    patterns=words(
        "variable_declarator formal_parameters formal_parameter spread_parameter inferred_parameters"
    ),
    lists=words("array_initializer enum_body"),
    names=words("type_identifier"),
    brackets=words("parenthesized_expression modifiers"),
    supertypes=r"\b(extends|implements|enum|record)\b",
    import_kinds=words("package_declaration import_declaration"),
    package=r"^package ([\w.]+)",
    path_separator=".",
    member_scopes=words("class interface enum record"),
    hoisted=words("class interface enum record method constructor"),
    runs_on_import=False,
    special_path=r"(^|/)src/test/",
    visibilities=("private", "", "protected", "public"),
    plain_attribute=r"@(\w+\.)*(Override|Deprecated|SuppressWarnings|SafeVarargs|FunctionalInterface|Nullable"
    r"|No[nt][Nn]ull|VisibleForTesting|\w*Test|(Before|After)(Each|All|Class)?)\b",
    plain_base=r"(\w+\.)*\w*(Exception|Error|Object|Cloneable|Iterable|Comparable|Closeable|Runnable)$",
    special_name=r"(main|toString|equals|hashCode|clone|finalize|valueOf|(read|write)(Object|Resolve|Replace)"
    r"|serialVersionUID|get(Localized)?Message|getCause|forEach|spliterator)$",
    sees_locals=r"@(?!Override|Nullable|No[nt][Nn]ull|Suppress|Deprecated|\w*Test)\w+(\([^)]*\))?[\w.<>\[\] ,]+[,)]",
    sees_file=r"\b(MethodHandles\.lookup|getStackTrace)\b",
    sees_folder=r"\b(getResource(AsStream)?|getPackage(Name)?)\b",
    sees_own_name=r"\bget(Simple|Canonical)Name\b|(getClass\(\)|class)\.getName\b|Serializable\b",
    reflection=r"\b(get(Declared)?(Method|Field)s?|forName|MethodSource)\(",
    accessor=r"(get|is|set)[A-Z]",
    serialiser=r"jackson|java\.beans|springframework|(javax|jakarta)\.(persistence|xml\.bind|json|el)",
)


class Java(Language):
    name = "Java"
    grammar = family = "java"
    extensions = ("java",)
    meaning = _MEANING
    test_file_names = r".*[a-z0-9]Tests?\.java"
    definition_kinds = {
        "class_declaration": "class",
        "interface_declaration": "interface",
        "annotation_type_declaration": "interface",
        "enum_declaration": "enum",
        "record_declaration": "record",
        "method_declaration": "method",
        "constructor_declaration": "constructor",
    }
    variables = [
        {"kind": "variable_declarator", "inside": {"any": kinds("field_declaration", "constant_declaration")}}
    ]
    wrappers = ("field_declaration", "constant_declaration")
    import_statements = kinds("package_declaration", "import_declaration")
    keywords = ("class", "interface", "void")
    identifiers = ("identifier", "type_identifier")
    comments = kinds("line_comment", "block_comment")
    paths_need_no_import = True
    unwritten = r"(?i)throw new (UnsupportedOperation|NotImplemented|.*(todo|(not |un)implemented)).*"
    is_compiled = True
    syntax_command = (
        "javac -version >/dev/null || exit 2\n"
        'javac -proc:none -encoding UTF-8 -XDshould-stop.ifError=PARSE -XDshould-stop.ifNoError=PARSE "$1"'
    )

    def attributes_of(self, node: SgNode, whole: SgNode) -> list[SgNode]:
        modifiers = children_of_kind(whole, "modifiers")
        return children_of_kind(modifiers[0], "annotation", "marker_annotation") if modifiers else []

    def imports_in(self, statement: SgNode) -> list[Import]:
        written = children_of_kind(statement, "scoped_identifier", "identifier")
        if statement.kind() == "package_declaration" or not written:
            return []
        if children_of_kind(statement, "asterisk"):
            return [Import(written[0].text(), "*", "", statement)]
        module, _, name = written[0].text().rpartition(".")
        return [Import(module, name, name, statement)]

    def resolve(self, importer: str, imported: Import, files: Files) -> Target | None:
        """The name is qualified, such as `Cart` or `Cart.total`."""
        names = [*imported.module.split("."), *imported.name.split(".")]
        for length in range(len(names), 0, -1):
            ending = "/" + "/".join(names[:length]) + ".java"
            paths = [path for path in files.named(f"{names[length - 1]}.java") if f"/{path}".endswith(ending)]
            if paths:
                path = nearest(paths, importer)
                # With no package before it, a class is the one next door.
                is_guessed = length == 1 and path not in self.neighbours(importer, files)
                return Target((path,), ".".join(names[length - 1 :]), is_guessed)
        package = files.derived(_packages).get("/".join(names[:-1]))
        return Target(tuple(package), "*") if package and imported.name == "*" else None

    def named_by(self, word: str) -> Import | None:
        """`com.shop.Cart`, as manifests, Spring and `Class.forName` take it."""
        named = re.fullmatch(r"((?:[a-z]\w*\.)*[a-z]\w*)\.([A-Z][\w.$]*)", word)
        return Import(named[1], named[2].replace("$", "."), "") if named else None

    def neighbours(self, path: str, files: Files) -> list[str]:
        """A package may have a folder under each root of source, such as src/main/java and src/test/java."""
        package = re.sub(r"^(.*/)?src/(\w+/java/)?", "", posixpath.dirname(path))
        found = files.derived(_packages).get(package, [])
        return [other for other in found if other != path]

    def is_public(self, definition: Definition) -> bool:
        modifiers = children_of_kind(definition.whole, "modifiers")
        return not any(children_of_kind(written, "private") for written in modifiers)

    def toolset_of(self, files: Files) -> Toolset:
        if "pom.xml" in files:
            maven = "./mvnw" if "mvnw" in files else "mvn"
            return Toolset(("Maven",), (f"{maven} -q test-compile",))
        if any(
            f"{name}.gradle{script}" in files for name in ("build", "settings") for script in ("", ".kts")
        ):
            gradle = "./gradlew" if "gradlew" in files else "gradle"
            return Toolset(("Gradle",), (f"{gradle} testClasses",))
        return Toolset()

    def tests_in(self, root: SgNode, definitions: Sequence[Definition]) -> list[TestCase]:
        return [TestCase.of(found) for found in definitions if found.kind == "method" and _is_test(found)]


def _is_test(method: Definition) -> bool:
    if any(_TEST_ANNOTATION.fullmatch(field_text(mark, "name")) for mark in method.attributes):
        return True
    inherits = method.parent is not None and method.parent.node.field("superclass") is not None
    shape = field_text(method.node, "type"), field_text(method.node, "parameters")
    return inherits and method.name.startswith("test") and shape == ("void", "()")


def _packages(files: Files) -> dict[str, list[str]]:
    """The files under each ending of their folder, since a package may start at any depth."""
    packages = defaultdict(list)
    for path in files.paths:
        if path.endswith(".java"):
            names = posixpath.dirname(path).split("/")
            for skipped in range(len(names)):
                packages["/".join(names[skipped:])].append(path)
    return packages
