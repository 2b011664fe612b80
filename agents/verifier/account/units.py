"""Cuts a file into units: its definitions, and the module that holds them. Every token is in exactly one."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ast_grep_py import SgNode

from agents.languages.meaning import Meaning
from agents.languages.nodes import first_line, is_comment, last_line, parts
from agents.languages.protocol import Definition, Import
from agents.languages.source import Source
from agents.verifier.account.roles import role_of
from agents.verifier.account.tokens import Token, Walked, Walker, is_docstring
from core.account import MODULE, Span

CONTAINERS = ("class", "interface", "enum", "record", "impl", "trait", "mod", "namespace")
_PASSED_ON = "<exports>"
_LEADING = ("attribute_item", "decorator")


@dataclass(frozen=True)
class Binding:
    """An import at the top of a module."""

    imported: Import
    offset: int
    when: str = ""  # the condition under which it is there


class File:
    def __init__(self, path: str, source: Source, meaning: Meaning, codec: str) -> None:
        """`codec` is empty for UTF-8."""
        self.path, self.source, self.meaning, self._codec = path, source, meaning, codec
        self.folder = posixpath.dirname(path)
        self.role = role_of(path)
        self._definitions: dict[SgNode, list[Definition]] = {}
        for definition in source.definitions:
            self._definitions.setdefault(self._statement_of(definition), []).append(definition)
        self._import_offsets = [imported.node.range().start.index for imported in source.imports]
        self.module = Unit(self, None, [source.root], [])

    def whole_for(self, word: str) -> "File":
        """A version of the file that has every place where the word stands."""
        return self

    def unit(self, qualified: str) -> "Unit | None":
        unit = self.module
        for name in [qualified] if qualified in unit.by_name else qualified.split("."):
            if name not in unit.by_name:
                return None
            unit = unit.by_name[name][-1]
        return unit

    @cached_property
    def units(self) -> list["Unit"]:
        return list(self.module.descendants())

    @cached_property
    def settings(self) -> frozenset[str]:
        found = list(re.finditer(self.meaning.setting, self.source.text, re.MULTILINE))
        found += re.finditer(self.meaning.special_path, self.path)
        settings = {match[0].strip("/").replace("'", '"') for match in found}
        return frozenset(settings | {self._codec} if self._codec else settings)

    @cached_property
    def package(self) -> str:
        found = re.search(self.meaning.package, self.source.text, re.MULTILINE)
        return found[1] if found else ""

    @cached_property
    def has_lazy_annotations(self) -> bool:
        return re.search(self.meaning.lazy_annotations, self.source.text) is not None

    @cached_property
    def exports(self) -> dict[str, str]:
        """The local name of each name that the file lists as exported."""
        exports = dict(self.module.contents.exports)
        for unit in self.module.members:
            prefix = re.match(self.meaning.export_prefix, unit.nodes[-1].text())
            if prefix:
                exports |= {"default" if prefix[1] else exported_as(name): name for name in unit.names}
        return exports

    def definitions_in(self, statement: SgNode) -> list[Definition]:
        """Those that give a name to the statement. `a.b = 1` and `x[0] = 1` define nothing."""
        found = self._definitions.get(statement, [])
        return [one for one in found if one.kind or re.fullmatch(r"[\w$]+", one.name) or _holds_code(one)]

    def imports_of(self, statement: SgNode) -> Sequence[Import] | None:
        """None unless the statement does nothing but import."""
        span = statement.range()
        first, last = (bisect_left(self._import_offsets, place.index) for place in (span.start, span.end))
        if first == last and self.meaning.plain_import:
            return None
        text = re.sub(r"(?m)\s//.*$", "", statement.text())
        if not re.match(self.meaning.plain_import, text) or statement.find(kind="ERROR"):
            return None
        return self.source.imports[first:last]

    def _statement_of(self, definition: Definition) -> SgNode:
        node = definition.whole
        parent = node.parent()
        while parent and parent.kind() in (*self.source.language.wrappers, "var_spec_list"):
            node, parent = parent, parent.parent()
        return node


class Contents:
    """What the body of a module or a class holds."""

    def __init__(self, owner: "Unit") -> None:
        self.members: list[Unit] = []
        self.statements: list[SgNode] = []  # neither definitions, imports nor lists of exports
        self.bindings: list[Binding] = []
        self.exports: dict[str, str] = {}
        self.holes: set[SgNode] = set()
        self._owner, self._file = owner, owner.file
        leading: list[SgNode] = []
        for node in _statements(owner.body) if owner.body else ():
            if is_comment(node) or node.kind() in _LEADING:
                leading.append(node)
            else:
                self._take(node, leading)
                leading = []

    def _take(self, node: SgNode, leading: list[SgNode]) -> None:
        file, meaning = self._file, self._file.meaning
        is_module = self._owner.kind in ("module", "mod")
        if is_module and self._take_imports(node, leading):
            return
        exports = meaning.exports_in(node) if is_module else None
        definitions = file.definitions_in(node)
        if exports is not None and not self._replaces_exports(node):
            self.exports |= exports
            self.holes.add(node)
        elif definitions:
            start = definitions[0].start
            own = [one for one in leading if first_line(one) >= start or one.kind() in _LEADING]
            self.members.append(Unit(file, self._owner, [*own, node], definitions))
            self.holes.update([*own, node])
        elif not (meaning.docstrings and is_docstring(node)):
            self.statements.append(node)

    def _replaces_exports(self, node: SgNode) -> bool:
        return bool(self.exports) and node.text().startswith(("module.exports =", "__all__"))

    def _take_imports(self, node: SgNode, leading: list[SgNode]) -> bool:
        file, meaning = self._file, self._file.meaning
        statements, when = [node], "".join(one.text() for one in leading if one.kind() in _LEADING)
        if node.kind() == "if_statement" and re.match(meaning.only_for_types, node.text()):
            block = node.field("consequence")
            if block is None or node.field("alternative"):
                return False
            statements, when = parts(block), "only for type checkers"
        if any(statement.kind() not in meaning.import_kinds for statement in statements):
            return False
        found = [file.imports_of(statement) for statement in statements]
        if None in found:
            return False
        offset = node.range().start.index
        self.bindings += [Binding(imported, offset, when) for imports in found for imported in imports or ()]
        if re.match(f"{meaning.own_module} =", node.text()):  # it passes a whole module on
            self.bindings[-1] = Binding(replace(self.bindings[-1].imported, alias=_PASSED_ON), offset)
            self.exports = {"": _PASSED_ON}
        if not any(one.kind() in _LEADING for one in leading):  # else the attribute needs what it is on
            self.holes.add(node)
        return True


class Unit:
    def __init__(
        self, file: File, parent: "Unit | None", nodes: list[SgNode], definitions: list[Definition]
    ) -> None:
        self.file, self.parent, self.nodes, self.definitions = file, parent, nodes, definitions
        self.definition = definitions[0] if definitions else None
        self.kind = self.definition.kind if self.definition else "module"
        self.names = [one.name for one in definitions if one.kind != "impl"]
        self.short_name = self.definition.name if self.definition else MODULE
        self.qualified = self.definition.qualified if self.definition else MODULE

    def __repr__(self) -> str:
        return f"{self.file.path}:{self.qualified}"

    @property
    def body(self) -> SgNode | None:
        if self.definition is None:
            return self.nodes[0]
        return self.definition.body if self.kind in CONTAINERS else None

    @cached_property
    def contents(self) -> Contents:
        return Contents(self)

    @cached_property
    def members(self) -> list["Unit"]:
        return self.contents.members if self.body else []

    def descendants(self) -> Iterator["Unit"]:
        for member in self.members:
            yield member
            yield from member.descendants()

    @property
    def prefix(self) -> str:
        """What stands before the names of its members."""
        return f"{self.qualified}." if self.definition else ""

    def qualify(self, name: str) -> str:
        """For one of its own names."""
        return self.qualified.removesuffix(self.short_name) + name

    @property
    def owner(self) -> str:
        """The type that it is a member of, if any."""
        if self.parent and self.parent.kind in ("mod", "namespace"):
            return ""
        return self.qualified.removesuffix(self.short_name).rstrip(".")

    @cached_property
    def offset(self) -> int:
        return self.nodes[-1].range().start.index

    @property
    def span(self) -> Span:
        return Span(first_line(self.nodes[0]) if self.definition else 1, last_line(self.nodes[-1]))

    @cached_property
    def text(self) -> str:
        return "\n".join(node.text() for node in self.nodes)

    @cached_property
    def own_text(self) -> str:
        """Without its members, and the space between them."""
        if not self.members:
            return self.text
        text, pieces = self.file.source.text, []
        start = self.nodes[0].range().start.index
        for member in self.members:
            pieces.append(text[start : member.nodes[0].range().start.index].strip())
            start = member.nodes[-1].range().end.index
        return "\n".join(filter(None, [*pieces, text[start : self.nodes[-1].range().end.index].strip()]))

    @property
    def heading(self) -> str:
        if self.definition is None or self.definition.body is None:
            return ""
        start, end = self.definition.node.range().start.index, self.definition.body.range().start.index
        return " ".join(self.file.source.text[start:end].split())

    @cached_property
    def walked(self) -> Walked:
        defined = {one.name_node for one in self.definitions if one.kind != "impl" and _is_own_name(one)}
        holes = self.contents.holes | {node for _, node in self._visibility}
        return self.walk(self.nodes, holes, defined)

    def walk(self, nodes: list[SgNode], holes: set[SgNode], defined: set[SgNode]) -> Walked:
        return Walker(self.file.meaning, self.file.imports_of, holes, defined).walk(nodes)

    @property
    def tokens(self) -> list[Token]:
        return self.walked.tokens

    @cached_property
    def code(self) -> str:
        """Its tokens with a space only between words, for patterns that should not see comments and layout."""
        shown = (token for token in self.tokens if token.kind not in ("open", "close") and not token.aside)
        spaced = " ".join(".".join(token.chain) or token.text for token in shown)
        return re.sub(r"(?<!\w) | (?!\w)", "", spaced)

    def search(self, pattern: str) -> str:
        """The first piece of its code that matches, or the empty text."""
        found = re.search(pattern, self.own_text) and re.search(pattern, self.code)
        return found[0] if found else ""

    @cached_property
    def bound(self) -> set[str]:
        """The names that its statements bind, as an assignment inside `try` does."""
        statements = self.contents.statements
        walker = Walker(self.file.meaning, self.file.imports_of, (), (), enters_functions=False)
        return walker.walk(statements).bound if statements else set()

    @cached_property
    def by_name(self) -> dict[str, list["Unit"]]:
        found: dict[str, list[Unit]] = {}
        for member in self.members:
            is_method_outside = self.definition is None and bool(member.owner)
            for name in () if is_method_outside or member.kind == "constructor" else member.names:
                found.setdefault(name, []).append(member)
        return found

    @property
    def attributes(self) -> list[str]:
        return (
            [" ".join(node.text().split()) for node in self.definition.attributes] if self.definition else []
        )

    @cached_property
    def unknown_attribute(self) -> str:
        """A decorator that may read its name, its annotations or its documentation."""
        plain = self.file.meaning.plain_attribute
        return next((text for text in self.attributes if not re.match(plain, text)), "")

    @property
    def is_static(self) -> bool:
        return self.kind in CONTAINERS or any(token.text == "static" for token in self.tokens[:8])

    @property
    def visibility(self) -> int:
        """Greater is wider."""
        visibilities = self.file.meaning.visibilities
        return next((rank for rank, _ in self._visibility), visibilities.index("") if visibilities else 0)

    @cached_property
    def _visibility(self) -> list[tuple[int, SgNode]]:
        if self.definition is None or not self.file.meaning.visibilities:
            return []
        nodes = self.nodes[-1].children()[:1]
        if nodes and nodes[0].kind() == "modifiers":
            nodes = nodes[0].children()
        ranked = list(enumerate(self.file.meaning.visibilities))
        return [(rank, node) for node in nodes for rank, word in ranked if re.fullmatch(word, node.text())]


def exported_as(name: str) -> str:
    """`total` for `exports.total`, and the empty name for `module.exports`."""
    return re.sub(r"^(module\.)?exports\b\.?", "", name)


def _is_own_name(definition: Definition) -> bool:
    """False for `Cart.prototype.total = …`, which also refers to `Cart`."""
    return "." not in exported_as(definition.name) and not definition.name.startswith("[")


def _holds_code(definition: Definition) -> bool:
    return definition.body is not None and definition.node.kind() == "assignment_expression"


def _statements(body: SgNode) -> Iterator[SgNode]:
    for node in body.named_children():
        if node.kind() == "enum_body_declarations":
            yield from node.named_children()
        else:
            yield node
