"""Python."""

import builtins
import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ast_grep_py import SgNode

from agents.languages.files import Files, folders_above, joined, nearest
from agents.languages.meaning import Meaning, slots, words
from agents.languages.nodes import children_of_kind, field_text, kinds, parts, unquoted
from agents.languages.protocol import Definition, Exports, Import, Language, Target, TestCase, Toolset

_ENDINGS = ("/__init__.py", ".py", "/__init__.pyi", ".pyi", ".pyx")
_DOTTED_NAME = re.compile(r"([^\W\d]\w*(?:\.\w+)*)[.:](\w+(?:\.\w+)*)")
_EXPECTS_FAILURE = re.compile(r"(Import|ModuleNotFound|Attribute|Name)Error|\b(Base)?Exception\b|^except\s*:")
_MAKES_NAMES = re.compile(r"\b(globals|vars|locals)\(\)|sys\.modules\[|^\s*global |\bexec\(", re.MULTILINE)
_SETTINGS = "pyproject.toml setup.cfg tox.ini mypy.ini .mypy.ini requirements-dev.txt requirements.txt"
_TY = "ty check --output-format concise"
_SCOPES = ("function_definition", "class_definition")


_COMPREHENSIONS = "list_comprehension set_comprehension dictionary_comprehension generator_expression"
_BUILT_IN_TYPES = (str, bytes, int, float, list, dict, set, BaseException)


def _listed_in_all(statement: SgNode) -> dict[str, str] | None:
    if not statement.text().startswith("__all__"):
        return None
    assignment = parts(statement)[0]
    listed = assignment.field("right")
    if assignment.kind() != "assignment" or listed is None or listed.kind() not in ("list", "tuple"):
        return None
    if not all(re.fullmatch(r"""['"]\w+['"]""", item.text()) for item in parts(listed)):
        return None
    return {unquoted(item): unquoted(item) for item in parts(listed)}


_MEANING = Meaning(
    slots=slots(
        BIND="assignment.left augmented_assignment.left for_statement.left for_in_clause.left "
        "named_expression.name as_pattern.alias",
        BIND_SEEN="function_definition.name class_definition.name",
        KEYWORDS="function_definition.parameters lambda.parameters",
        USE="default_parameter.value typed_default_parameter.value",
        GLOBAL="global_statement.",
        WORD="keyword_argument.name",
        KEY="keyword_pattern.",
        ANNOTATION="typed_parameter.type typed_default_parameter.type function_definition.return_type "
        "assignment.type",
        BODY="function_definition.body lambda.body for_statement.body",
        LAST=" ".join(f"{kind}.body" for kind in _COMPREHENSIONS.split()),
    ),
    functions=words("function_definition lambda"),
    blocks=words(_COMPREHENSIONS),
    classes=words("class_definition"),
    chains=words("attribute dotted_name"),
    strings=words("string"),
    calls=words("call await"),
    patterns=words(
        "parameters lambda_parameters default_parameter typed_parameter typed_default_parameter pattern_list "
        "tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern as_pattern_target tuple"
    ),
    lists=words("argument_list parameters list set dictionary tuple"),
    brackets=words("parenthesized_expression typed_parameter typed_default_parameter default_parameter"),
    keeps_semicolons=frozenset(),
    verbatim=words("format_specifier"),
    supertypes=r"^class \w+\s*(\[.*\])?\((?!(object)?\))",
    directive=r"#!|#.*coding[:=](?!\s*utf-?8)",
    docstrings=True,
    import_kinds=words("import_statement import_from_statement future_import_statement"),
    only_for_types=r"if (\w+\.)?TYPE_CHECKING:",
    exports_in=_listed_in_all,
    facade=r"(^|/)__init__\.py$",
    last_binding_wins=True,
    quiet_statement=r"if __name__ ==|pass$|try:\s+(import|from) ",
    quiet_module=rf"(?!readline|this|antigravity|site)({'|'.join(sys.stdlib_module_names)})\b",
    lazy_annotations=r"from __future__ import .*annotations",
    sees_order=r"__init_subclass__|__subclasses__|metaclass=(?!(abc\.)?ABCMeta)|\b(models|db)\.Model\b",
    special_path=r"(^|/)(conftest|__main__|setup|sitecustomize)\.py$|\.pyi$|/migrations/.*|/management/commands/.*",
    plain_attribute=r"@(\w+\.)*(staticmethod|classmethod|property|setter|getter|deleter|cached_property|cache"
    r"|lru_cache|wraps|(async)?contextmanager|abstractmethod|overload|override|final|total_ordering|dataclass"
    r"|runtime_checkable|mark\.\w+)\b",
    plain_base=rf"(\w+\.)?({'|'.join(dir(builtins))}|ABC|ABCMeta|Generic|Protocol|\w*Enum|NamedTuple|TypedDict"
    r"|TestCase)$",
    special_name=r"__\w+__$|_\w+_$|pytest_|(set_?up|tear_?down|setUp|tearDown)|load_tests$",
    common_members=frozenset(name for kind in _BUILT_IN_TYPES for name in dir(kind))
    | words("read readline write close flush seek open name match search group put send result exists"),
    private_name=r"_",
    sees_locals=r"(?<![.\w])(locals|vars|dir)\(\)|(?<![.\w])(eval|exec)\(|f_locals",
    sees_file=r"(?<![.\w])(__file__|__spec__|__loader__|__name__(?! ?==)|globals|eval|exec)\b"
    r"|\b(__module__|_getframe|currentframe)\b",
    sees_folder=r"\b(__package__|__path__)\b",
    sees_own_name=r"(cls|__class__)\.__(qual)?name__\b|type\(\w+\)\.__(qual)?name__",
    reflection=r"\b(getattr|hasattr|setattr|globals|vars|attrgetter|methodcaller|import_module|__import__|eval"
    r"|getmembers|patch\.object)\(|__dict__",
    reads_annotations=r"__annotations__|get_type_hints|get_annotations|\.(return_)?annotation\b|\.register\("
    r"|(import|from) (typer|fastapi|fire|injector|typeguard|beartype|tyro|defopt)\b|validate_call",
    rebinds=r"\bglobal [\w, ]*\bNAME\b|\.NAME\s*[-+*/|&]?=(?!=)",
)


class Python(Language):
    name = "Python"
    grammar = family = "python"
    extensions = ("py", "pyi")
    meaning = _MEANING
    test_file_names = r"(tests?|test_.*|.*_tests?|conftest)\.py"
    definition_kinds = {"function_definition": "def", "class_definition": "class"}
    variables = [{"kind": "assignment", "inside": {"inside": {"kind": "module"}}}]
    wrappers = ("decorated_definition", "expression_statement")
    import_statements = kinds("import_statement", "import_from_statement", "future_import_statement")
    keywords = ("def", "class")
    comments = [
        {"kind": "comment"},
        {"kind": "string", "nthChild": 1, "inside": {"kind": "expression_statement"}},
    ]
    unwritten = r"\.\.\.|pass|raise NotImplementedError\b.*"
    spare_type_check = _TY
    built_in = frozenset(dir(builtins))

    def names_of(self, node: SgNode) -> list[SgNode]:
        name = node.field("name") or node.field("left")
        if name is None:
            return []
        if name.kind() in ("pattern_list", "tuple_pattern"):
            return children_of_kind(name, "identifier")
        return [name]

    def attributes_of(self, node: SgNode, whole: SgNode) -> list[SgNode]:
        return children_of_kind(whole, "decorator")

    def imports_in(self, statement: SgNode) -> list[Import]:
        module = "".join(field_text(statement, "module_name").split()) or "__future__"
        if children_of_kind(statement, "wildcard_import"):
            return [Import(module, "*", "", statement)]
        found = []
        for item in statement.field_children("name"):
            name = field_text(item, "name") or item.text()
            alias = field_text(item, "alias")
            if statement.kind() == "import_statement":
                found.append(Import(name, "", alias or name, statement))  # `import a.b` is used as `a.b`
            else:
                found.append(Import(module, name, alias or name, statement))
        return found

    def resolve(self, importer: str, imported: Import, files: Files) -> Target | None:
        names = imported.name.split(".") if imported.name else []
        stem = imported.module if imported.module.endswith(".") else f"{imported.module}."
        for length in range(len(names), -1, -1):
            module = stem + ".".join(names[:length]) if length else imported.module
            found = _module(importer, module, files)
            if found and (found.paths or not names[length:]):
                return Target(found.paths, ".".join(names[length:]), found.is_guessed)
        return None

    def is_local(self, importer: str, imported: Import, files: Files) -> bool:
        package = _module(importer, imported.module.partition(".")[0] or ".", files)
        return imported.module.startswith(".") or bool(package and package.paths and not package.is_guessed)

    def is_optional(self, node: SgNode) -> bool:
        for around in node.ancestors():
            if around.kind() == "except_clause":
                return True
            guards = children_of_kind(around, "except_clause", "with_clause")
            if any(_EXPECTS_FAILURE.search(guard.text().partition("\n")[0]) for guard in guards):
                return True
        return False

    def must_be_used(self, imported: Import) -> bool:
        is_passed_on = f"{imported.name} as {imported.name}" in imported.node.text()
        return bool(imported.alias) and imported.module != "__future__" and not is_passed_on

    def named_by(self, word: str) -> Import | None:
        """`shop.cli.main`, or `shop.cli:main`."""
        dotted = _DOTTED_NAME.fullmatch(word)
        if dotted is None:
            return None
        module, _, name = word.replace(":", ".").partition(".")
        return Import(module, name, "")

    def exports_of(
        self, root: SgNode, definitions: Sequence[Definition], imports: Sequence[Import]
    ) -> Exports:
        at_the_top = [
            found for found in imports if not any(a.kind() in _SCOPES for a in found.node.ancestors())
        ]
        names = {*_module_names(root), *(found.alias.partition(".")[0] for found in at_the_top)}
        wildcards = tuple(found for found in at_the_top if found.name == "*")
        is_open = "__getattr__" in names or bool(_MAKES_NAMES.search(root.text()))
        return Exports(frozenset(names), wildcards, is_open)

    def is_public(self, definition: Definition) -> bool:
        return not definition.name.startswith("_") or definition.name.endswith("__")

    def documentation_of(self, definition: Definition) -> str:
        statements = parts(definition.body) if definition.body else []
        if not statements or statements[0].kind() != "expression_statement":
            return ""
        return statements[0].text() if children_of_kind(statements[0], "string") else ""

    def toolset_of(self, files: Files) -> Toolset:
        settings = "\n".join(files.text(name) for name in _SETTINGS.split())

        def has(tool: str, *own_files: str) -> bool:
            is_configured = re.search(rf"^\[(tool[.:])?{tool}[].]", settings, re.MULTILINE)
            return bool(is_configured) or any(name in files for name in own_files)

        test_tools = {
            "pytest": "pytest" in settings or has("pytest", "pytest.ini") or bool(files.named("conftest.py")),
            "tox": has("tox"),
            "nox": "noxfile.py" in files,
        }
        names_its_files = re.search(
            r"^\[(tool\.)?mypy\](\n[^[\n].*|\n)*\n(files|packages|modules) *=", settings, re.M
        )
        type_checks = {
            "mypy" if names_its_files else "mypy .": has("mypy"),
            "pyright": has("pyright", "pyrightconfig.json"),
            _TY: has("ty", "ty.toml"),
        }
        return Toolset(
            tuple(tool for tool, is_there in test_tools.items() if is_there),
            tuple(command for command, is_there in type_checks.items() if is_there),
        )

    def tests_in(self, root: SgNode, definitions: Sequence[Definition]) -> list[TestCase]:
        return [TestCase.of(found) for found in definitions if _is_test(found)]


def _is_test(definition: Definition) -> bool:
    around = definition.parent
    while around and around.kind == "class":
        around = around.parent
    if around or definition.kind != "def" or not definition.name.startswith("test"):
        return False
    return not any("fixture" in parts(mark)[0].text().partition("(")[0] for mark in definition.attributes)


def _module_names(root: SgNode) -> Iterator[str]:
    """Every name at the module's own level that could be bound there. Imports are left out."""
    pending = [root]
    while pending:
        node = pending.pop()
        kind = node.kind()
        if kind == "identifier":
            yield node.text()
        elif kind in _SCOPES:
            yield field_text(node, "name")
        elif kind == "assignment":
            chained = children_of_kind(node, "assignment")
            pending += [node.children()[0], *chained]
        elif kind not in ("call", "attribute", "subscript", "decorator") and "import" not in kind:
            pending += node.named_children()


def _module(importer: str, module: str, files: Files) -> Target | None:
    """A package with no `__init__.py` has no paths."""
    name = module.lstrip(".").replace(".", "/")
    level = len(module) - len(name)
    if level:
        stem = joined(posixpath.dirname(importer), *[".."] * (level - 1), name)
        for ending in _ENDINGS:
            path = (stem + ending).removeprefix("/")
            if path in files:
                return Target((path,))
        return Target(()) if stem in files.derived(_packages) else None
    if name.partition("/")[0] in sys.stdlib_module_names:
        return None
    roots = [*folders_above(importer), "src"]
    found = files.derived(_homes, name)
    for root in roots:
        if root in found:
            return Target((found[root],))
    if any(joined(root, name) in files.derived(_packages) for root in ("", "src")):
        return Target(())
    if not found:
        return None
    # A lone file somewhere else may only share its name with a library.
    path = nearest(list(found.values())[:20], importer)
    return Target((path,), is_guessed=not path.endswith("__init__.py") and "/" not in name)


def _homes(files: Files, name: str) -> dict[str, str]:
    """The files that could have a name, by the folder that would be on the path. No package is such a folder."""
    homes: dict[str, str] = {}
    last = name.rpartition("/")[2]
    for ending in _ENDINGS:
        for path in _ending_in(files, last + ending):
            if f"/{path}".endswith(f"/{name}{ending}"):
                root = path.removesuffix(name + ending).removesuffix("/")
                if not root or f"{root}/__init__.py" not in files:
                    homes.setdefault(root, path)
    return homes


def _ending_in(files: Files, tail: str) -> list[str]:
    """`tail` is a file's name, or a folder's with its `__init__`."""
    return files.derived(_fronts).get(tail, []) if "/" in tail else files.named(tail)


def _fronts(files: Files) -> dict[str, list[str]]:
    fronts = defaultdict(list)
    for path in (*files.named("__init__.py"), *files.named("__init__.pyi")):
        fronts["/".join(path.split("/")[-2:])].append(path)
    return fronts


def _packages(files: Files) -> set[str]:
    folders = {posixpath.dirname(path) for path in files.paths if path.endswith(_ENDINGS)}
    return {above for folder in folders for above in folders_above(f"{folder}/")}
