"""What a language tells the code map and the verifier. Lines count from 1."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Protocol

from ast_grep_py import SgNode, SgRoot

from agents.languages.files import Files
from agents.languages.meaning import Meaning
from agents.languages.nodes import Matcher, find, first_line, is_comment, last_line

_NOWHERE = SgRoot("", "json").root()


@dataclass(frozen=True, eq=False)
class Definition:
    name: str
    qualified: str  # such as `Cart.total`; overloads and a type's `impl` blocks share one
    kind: str  # the language's own word, such as `def` or `struct`; empty for a variable
    line: int  # where the name stands
    start: int  # takes in the decorators and comments above, so that the range can be moved whole
    end: int
    parent: "Definition | None" = field(repr=False)
    node: SgNode = field(repr=False)  # the function, class or declarator itself
    whole: SgNode = field(repr=False)  # with what wraps it, such as decorators, `export` or `const`
    name_node: SgNode = field(repr=False)
    body: SgNode | None = field(repr=False)
    attributes: tuple[SgNode, ...] = field(repr=False)  # decorators, annotations; Rust's lie before `whole`

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0


@dataclass(frozen=True)
class Import:
    """One imported module or name. A statement that imports three names gives three."""

    module: str  # as written: `..shop.fees`, `./fees`, `example.com/shop`, `com.shop`, `crate::fees`
    name: str  # what is taken from it: empty for the module itself, and `*` for every name
    alias: str  # what it is called in this file; empty if it binds no name here
    # The statement, unless only a string says it.
    node: SgNode = field(default=_NOWHERE, repr=False, compare=False)
    exported_as: str = ""  # where the statement itself passes it on, as `pub use` does

    @property
    def line(self) -> int:
        return first_line(self.node)


@dataclass(frozen=True)
class Target:
    """Where an import leads."""

    paths: tuple[str, ...]  # several where a folder is the module, as in Go
    name: str = ""  # what it takes from them; empty where it names the module itself
    is_guessed: bool = False  # it leads there only under a search path or a build that is not known


@dataclass(frozen=True)
class Exports:
    """What other files can take from a file."""

    names: frozenset[str]
    wildcards: tuple[Import, ...] = ()  # it also offers whatever these do
    is_open: bool = False  # it may offer names that cannot be seen


@dataclass(frozen=True, eq=False)
class TestCase:
    __test__ = False

    titles: tuple[str, ...]  # the classes, modules or `describe` titles around it, and then its own name
    node: SgNode = field(repr=False)
    body: SgNode | None = field(repr=False)
    marks: tuple[str, ...] = ()  # its own and its groups': `@Disabled`, `#[ignore]`, or `skip` of `it.skip`

    @property
    def start(self) -> int:
        return first_line(self.node)

    @property
    def end(self) -> int:
        return last_line(self.node)

    @classmethod
    def of(cls, definition: Definition) -> "TestCase":
        titles: list[str] = []
        marks: list[str] = []
        around: Definition | None = definition
        while around:
            titles.insert(0, around.name)
            marks += [attribute.text() for attribute in around.attributes]
            around = around.parent
        return cls(tuple(titles), definition.whole, definition.body, tuple(marks))


@dataclass(frozen=True)
class SyntaxFault:
    line: int
    message: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}"


@dataclass(frozen=True)
class Toolset:
    """The tools that a project's own settings name for one language."""

    test_tools: tuple[str, ...] = ()
    type_checks: tuple[str, ...] = ()  # commands that check types or compile, and run no test


class Language(Hashable, Protocol):
    """A language subclasses this and overrides what it knows. With only the first three, its syntax is checked."""

    name: str
    grammar: str  # ast-grep's name for it
    extensions: tuple[str, ...]
    family: str = ""  # languages of one family import one another's files
    test_file_names: str = ""  # a pattern for the whole name of a file of tests
    definition_kinds: Mapping[str, str] = MappingProxyType({})  # node kind to the word that an outline shows
    variables: Sequence[Matcher] = ()  # the variables that count as definitions
    wrappers: tuple[str, ...] = ()  # kinds of node that belong to the one definition inside them
    import_statements: Sequence[Matcher] = ()
    keywords: tuple[str, ...] = ()  # what stands before a defined name, for files too many to parse
    identifiers: tuple[str, ...] = ("identifier",)  # kinds of node that name a variable, a type or a module
    comments: Sequence[Matcher] = ({"kind": "comment"},)
    documentation_marks: tuple[str, ...] = ("/**", "///")
    spare_type_check: str = ""  # a checker that Oxherd brings, for a project with none
    unwritten: str = ""  # a pattern for a statement that stands for code yet to be written
    separator: str = "."  # between a module and a name in it
    paths_need_no_import: bool = False  # whether code can name another module's member in full
    is_compiled: bool = False  # whether running its tests checks every name in the files that they build
    # Names that need no definition, and that a project might define too.
    built_in: frozenset[str] = frozenset()
    meaning: Meaning | None = None  # without it, the account counts a file as a whole
    # A bash script that has the language's own compiler parse the file $1, in a folder that holds only that.
    # $PROJECT is the project's root, and $FOLDER where the file belongs. It exits 0 or 1; else it could not tell.
    syntax_command: str = ""

    def __hash__(self) -> int:
        return hash((self.name, self.grammar))

    def names_of(self, node: SgNode) -> list[SgNode]:
        """The names that a definition's node binds."""
        name = node.field("name")
        return [name] if name else []

    def owner_of(self, node: SgNode) -> str:
        """The type that a method belongs to, where it is written outside that type."""
        return ""

    def attributes_of(self, node: SgNode, whole: SgNode) -> list[SgNode]:
        return []

    def imports_in(self, statement: SgNode) -> list[Import]:
        return []

    def resolve(self, importer: str, imported: Import, files: Files) -> Target | None:
        """None for what is not among the project's files. The name may have members, as in `Cart.total`."""
        return None

    def is_local(self, importer: str, imported: Import, files: Files) -> bool:
        """Whether only the project itself could provide the module, and no library."""
        return False

    def is_optional(self, node: SgNode) -> bool:
        """Whether the code around a node is ready for it to fail."""
        return False

    def must_be_used(self, imported: Import) -> bool:
        """Whether an import is pointless unless the file spells its name."""
        return bool(imported.alias) and not imported.exported_as

    def spelling_of(self, imported: Import) -> str:
        """For a message."""
        if imported.name in ("", "*"):
            return imported.module
        if "/" in imported.module:
            return f"{imported.name} from {imported.module}"
        separator = "" if imported.module.endswith(".") else self.separator
        return imported.module + separator + imported.name.replace(".", self.separator)

    def named_by(self, word: str) -> Import | None:
        """What a word of a string or a setting would mean, if it named code in this language."""
        return None

    def exports_of(
        self, root: SgNode, definitions: Sequence[Definition], imports: Sequence[Import]
    ) -> Exports:
        return Exports(frozenset(found.name for found in definitions if found.parent is None))

    def neighbours(self, path: str, files: Files) -> list[str]:
        """The other files whose names this one uses with no import."""
        return []

    def is_public(self, definition: Definition) -> bool:
        return True

    def documentation_of(self, definition: Definition) -> str:
        """Its docstring, or the comment that stands for one."""
        first = min([definition.whole, *definition.attributes], key=first_line)
        comment = first.prev()
        if comment is None or not is_comment(comment) or definition.start == first_line(first):
            return ""
        return comment.text() if comment.text().startswith(self.documentation_marks) else ""

    def tests_in(self, root: SgNode, definitions: Sequence[Definition]) -> list[TestCase]:
        return []

    def is_test_code(self, definition: Definition) -> bool:
        """Whether it exists only for tests although it lies in a file of source."""
        return False

    def toolset_of(self, files: Files) -> Toolset:
        return Toolset()

    def faults_in(self, root: SgNode) -> list[SyntaxFault]:
        """What the grammar cannot read. It lags behind the compiler, so these are suspicions."""
        faults = []
        # The parser marks what it had to skip as an ERROR, and makes up what is missing as an empty node.
        for node in find(root, [{"kind": "ERROR"}, {"regex": "^$"}]):
            if node.kind() == "ERROR":
                faults.append(SyntaxFault(first_line(node), "syntax error"))
            elif not node.is_named() or node.kind().endswith("identifier"):
                faults.append(SyntaxFault(first_line(node), f"`{node.kind()}` is missing"))
        return faults
