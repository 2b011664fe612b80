"""Python."""

import posixpath
import sys
from collections import defaultdict
from collections.abc import Sequence

from ast_grep_py import SgNode

from agents.languages.files import Files, joined, nearest
from agents.languages.nodes import children_of_kind, field_text, kinds, parts
from agents.languages.protocol import Definition, Import, Language, Target, TestCase

_ENDINGS = ("/__init__.py", ".py", "/__init__.pyi", ".pyi", ".pyx")


class Python(Language):
    name = "Python"
    grammar = family = "python"
    extensions = ("py", "pyi")
    test_file_names = r"(tests?|test_.*|.*_tests?|conftest)\.py"
    definition_kinds = {"function_definition": "def", "class_definition": "class"}
    variables = [{"kind": "assignment", "inside": {"inside": {"kind": "module"}}}]
    wrappers = ("decorated_definition", "expression_statement")
    import_statements = kinds("import_statement", "import_from_statement", "future_import_statement")
    keywords = ("def", "class")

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
        if imported.name not in ("", "*"):
            separator = "" if imported.module.endswith(".") else "."
            submodule = _file_of(importer, imported.module + separator + imported.name, files)
            if submodule:
                return Target((submodule,))
        path = _file_of(importer, imported.module, files)
        return Target((path,), imported.name) if path else None

    def tests_in(self, root: SgNode, definitions: Sequence[Definition]) -> list[TestCase]:
        return [TestCase.of(found) for found in definitions if _is_test(found)]


def _is_test(definition: Definition) -> bool:
    around = definition.parent
    while around and around.kind == "class":
        around = around.parent
    if around or definition.kind != "def" or not definition.name.startswith("test"):
        return False
    return not any("fixture" in parts(mark)[0].text().partition("(")[0] for mark in definition.attributes)


def _file_of(importer: str, module: str, files: Files) -> str | None:
    name = module.lstrip(".")
    level = len(module) - len(name)
    if level:
        stem = joined(posixpath.dirname(importer), *[".."] * (level - 1), name.replace(".", "/"))
        paths = [(stem + ending).removeprefix("/") for ending in _ENDINGS]
        return next((path for path in paths if path in files), None)
    if name.partition(".")[0] in sys.stdlib_module_names:
        return None
    found = files.derived(_modules).get(name.replace(".", "/"))
    return nearest(found[:20], importer) if found else None


def _modules(files: Files) -> dict[str, list[str]]:
    """Each file under every name that it could have, given that any folder but a package may be on the path."""
    modules = defaultdict(list)
    for ending in _ENDINGS:
        for path in files.paths:
            if not path.endswith(ending):
                continue
            names = path.removesuffix(ending).split("/")
            for skipped in range(len(names)):
                if not skipped or "/".join([*names[:skipped], "__init__.py"]) not in files:
                    modules["/".join(names[skipped:])].append(path)
    return modules
