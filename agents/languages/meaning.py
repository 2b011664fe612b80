"""What a language tells the account about the meaning of its syntax.

Kinds are those of the language's grammar. Patterns are regular expressions, and `NEVER` matches nothing. What is
left out errs on the safe side: fewer definitions are proved the same.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from ast_grep_py import SgNode

NEVER = r"\A(?!)"


class Slot(Enum):
    """What a node is to its parent."""

    BIND = auto()  # a pattern that declares names, which are visible from the parent's body or its end
    BIND_IF_DECLARED = auto()  # the same, if the parent has `:=`, `const`, `let` or `var`
    BIND_SEEN = auto()  # declares a name that the running program can read, as a nested class does
    KEYWORDS = auto()  # parameters that a caller may pass by name
    USE = auto()  # an ordinary expression inside a pattern
    STORE = auto()  # assigned to
    GLOBAL = auto()  # says that a name is not local
    NOT_LOCAL = auto()  # looked up where no local variable can be meant
    WORD = auto()  # a name that refers to nothing, such as a keyword argument
    MEMBER = auto()  # the name of a method or a field
    KEY = auto()  # either a field's name or a variable
    TAG = auto()  # a word in lower case, and otherwise a name
    ANNOTATION = auto()
    BODY = auto()  # sees the names that the parent declares
    LAST = auto()  # a body that is written before those declarations
    OUTSIDE = auto()  # does not see them


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def slots(**written: str) -> dict[str, dict[str, Slot]]:
    """From `BIND="for_statement.left global_statement."`: a parent's kind and a field, or no field for any."""
    table: dict[str, dict[str, Slot]] = {}
    for slot, places in written.items():
        for place in places.split():
            kind, _, name = place.partition(".")
            table.setdefault(kind, {})[name] = Slot[slot]
    return table


@dataclass(frozen=True)
class Meaning:
    # Syntax, by kind of node.
    slots: Mapping[str, Mapping[str, Slot]]
    functions: frozenset[str]
    chains: frozenset[str]  # such as `a.b`
    strings: frozenset[str]
    calls: frozenset[str]
    patterns: frozenset[str]  # the names inside are declared, if the pattern itself declares
    lists: frozenset[str]  # a last comma means nothing
    blocks: frozenset[str] = frozenset()  # scopes within a function
    classes: frozenset[str] = frozenset()  # what is declared inside is a member, and no variable
    walls: frozenset[str] = frozenset()  # names inside may not mean the local variables outside
    names: frozenset[str] = frozenset()  # besides `identifier`; these are never local
    members: frozenset[str] = frozenset()
    shorthands: Mapping[str, str] = field(default_factory=dict)  # `{a}`, and the kind of `{a: a}`
    brackets: frozenset[str] = frozenset()  # wrappers that mean nothing
    keeps_semicolons: frozenset[str] | None = None  # None: all do
    verbatim: frozenset[str] = frozenset()  # the text counts, as well as the names in it
    supertypes: str = NEVER  # in a type's heading: it inherits, or implements something

    # Comments and strings.
    directive: str = NEVER  # a comment that the compiler or a loader obeys
    documentation: str = NEVER  # a comment that a macro can read
    docstrings: bool = False
    captured: str = NEVER  # a name that a string takes from its scope
    plain_macro: str = NEVER  # does not turn its arguments into text
    path_strings: bool = False  # "./fees" names a module wherever it stands

    # Modules.
    import_kinds: frozenset[str] = frozenset()
    plain_import: str = ""  # a statement of those kinds that does nothing but import
    only_for_types: str = NEVER  # a block of imports that does not run
    # Each name's local name.
    exports_in: Callable[[SgNode], Mapping[str, str] | None] = lambda statement: None
    export_prefix: str = NEVER  # where a definition says that it is exported, and group 1 if as the default
    own_module: str = NEVER  # what a file calls its own exports
    hides_names: bool = False  # others see only what it exports
    facade: str = NEVER  # the path of a file whose imports are there to be passed on
    package: str = NEVER  # group 1 names the package, whose files see each other's names
    path_separator: str = ""  # of a name that is written in full, with no import
    last_binding_wins: bool = False
    # The definitions whose members are visible by their bare names.
    member_scopes: frozenset[str] = frozenset()
    hoisted: frozenset[str] = frozenset()  # the definitions whose order means nothing
    runs_on_import: bool = True
    quiet_statement: str = NEVER  # does nothing when its module is imported
    quiet_module: str = NEVER  # outside the project, and importing it does nothing
    setting: str = NEVER  # in a file's text: changes how or whether all of it is compiled
    special_path: str = NEVER  # the same, in its path
    lazy_annotations: str = NEVER
    imports_methods: bool = False  # an import that is never named may decide which method a call means
    # A pattern for each, the narrowest first; the empty one is the default.
    visibilities: tuple[str, ...] = ()

    # What can see a name or a place. `sees_` patterns get code with no space but between words.
    plain_attribute: str = NEVER  # a decorator that reads neither names, annotations nor documentation
    plain_base: str = NEVER  # outside the project, and neither calls a subclass's methods nor reads its name
    special_name: str = NEVER  # called by the language or its tools
    common_members: frozenset[str] = frozenset()  # of built-in types, where no compiler tells them from ours
    private_name: str = NEVER  # no caller outside the project is meant to use it
    sees_locals: str = NEVER
    sees_file: str = NEVER
    sees_folder: str = NEVER
    sees_receiver: str = NEVER  # a function that knows what it was called on
    sees_own_name: str = NEVER
    sees_order: str = NEVER  # knows in which order subclasses were defined
    reflection: str = NEVER  # looks a name up by a string
    reads_annotations: str = NEVER
    accessor: str = NEVER  # a method whose name `serialiser` turns into a key
    serialiser: str = NEVER
    rebinds: str = NEVER  # assigns to the module's variable NAME from elsewhere
