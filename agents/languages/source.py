"""One parsed file, with what is asked of it worked out once and only on demand."""

import re
from functools import cached_property

from ast_grep_py import SgNode, SgRoot

from agents.languages.nodes import find, first_line, is_comment, kinds, last_line, parts
from agents.languages.protocol import Definition, Exports, Import, Language, SyntaxFault, TestCase
from agents.languages.registry import language_of

LARGEST_PARSED = 1_000_000  # characters; a syntax tree takes up to some hundred times the file's size
_HEAD = 12_000


def is_minified(size: int, lines: int) -> bool:
    return size > 5_000 and size > 500 * (lines + 1)


def is_parsable(text: str) -> bool:
    return len(text) <= LARGEST_PARSED and not is_minified(len(text), text.count("\n"))


def parse(path: str, text: str) -> "Source | None":
    """None for a file in no known language, and for one that is too large or minified."""
    language = language_of(path)
    if language is None or not is_parsable(text):
        return None
    return Source(language, text)


def leading_imports(path: str, content: bytes) -> list[Import]:
    """The imports before the first definition. This is quick enough to ask of every file in a repository."""
    language = language_of(path)
    if language is None or not language.import_statements:
        return []
    head = content[:_HEAD].decode("utf-8-sig", "replace")
    words = "|".join(word for word in language.keywords if word[0].isalpha())
    definition = re.search(rf"\n(?:[a-z]+ )*?(?<!import )(?:{words}) [\w(]", head)
    if definition:
        head = head[: definition.start()]
    return Source(language, head).imports


class Source:
    def __init__(self, language: Language, text: str) -> None:
        self.language = language
        self.text = text
        self.root = SgRoot(text, language.grammar).root()

    @cached_property
    def definitions(self) -> list[Definition]:
        """In the order of the text, each before those inside it."""
        found: list[Definition] = []
        around: list[Definition] = []
        for node in find(self.root, [*kinds(*self.language.definition_kinds), *self.language.variables]):
            offset = node.range().start.index
            while around and around[-1].node.range().end.index <= offset:
                around.pop()
            parent = around[-1] if around else None
            defined = [self._definition(node, name, parent) for name in self.language.names_of(node)]
            found += defined
            around += defined[:1]
        return found

    @cached_property
    def by_name(self) -> dict[str, list[Definition]]:
        """By qualified name."""
        named: dict[str, list[Definition]] = {}
        for found in self.definitions:
            named.setdefault(found.qualified, []).append(found)
        return named

    @cached_property
    def import_statements(self) -> list[SgNode]:
        return find(self.root, self.language.import_statements)

    @cached_property
    def imports(self) -> list[Import]:
        """At any depth, also inside functions."""
        return [
            found for statement in self.import_statements for found in self.language.imports_in(statement)
        ]

    @cached_property
    def exports(self) -> Exports:
        return self.language.exports_of(self.root, self.definitions, self.imports)

    @cached_property
    def comments(self) -> list[SgNode]:
        """Docstrings too."""
        return find(self.root, self.language.comments)

    @cached_property
    def tests(self) -> list[TestCase]:
        """What the language's runners would take for tests, if they were given this file."""
        return self.language.tests_in(self.root, self.definitions)

    @cached_property
    def faults(self) -> list[SyntaxFault]:
        return self.language.faults_in(self.root)

    def _definition(self, node: SgNode, name_node: SgNode, parent: Definition | None) -> Definition:
        whole = self._wrapped(node)
        attributes = self.language.attributes_of(node, whole)
        name = " ".join(name_node.text().split())
        owner = parent.qualified if parent else self.language.owner_of(node)
        value = node.field("value") or node.field("right") or node
        return Definition(
            name=name,
            qualified=f"{owner}.{name}" if owner else name,
            kind=self.language.definition_kinds.get(node.kind(), ""),
            line=first_line(name_node),
            start=_start_with_comments(min([whole, *attributes], key=first_line)),
            end=last_line(whole),
            parent=parent,
            node=node,
            whole=whole,
            name_node=name_node,
            body=node.field("body") or value.field("body"),
            attributes=tuple(attributes),
        )

    def _wrapped(self, node: SgNode) -> SgNode:
        parent = node.parent()
        while parent and parent.kind() in self.language.wrappers:
            if sum(part.kind() == node.kind() for part in parts(parent)) > 1:
                break
            node, parent = parent, parent.parent()
        return node


def _start_with_comments(node: SgNode) -> int:
    start = first_line(node)
    comment = node.prev()
    while comment and is_comment(comment) and last_line(comment) >= start - 1:
        earlier = comment.prev()
        ends_a_line_of_code = earlier is not None and last_line(earlier) == first_line(comment)
        if ends_a_line_of_code or comment.text().startswith(("#!", "//!")):
            break
        start, comment = first_line(comment), earlier
    return start
