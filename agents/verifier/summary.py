"""The little that the checks need to know of most files. Unlike a syntax tree, it is small enough to keep."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass

from ast_grep_py import SgNode

from agents.languages.nodes import parts
from agents.languages.protocol import Definition, Import, Language
from agents.languages.source import Source
from agents.languages.uses import words_among, words_in


@dataclass(frozen=True, slots=True)
class Summary:
    definitions: bytes  # a digest of their qualified names
    interface: bytes  # a digest of what it imports, where it does so, and what it offers
    spells_its_imports: bool  # False with a wildcard, or a module named by dots alone
    stubs: tuple[str, ...]  # the qualified names that have only a placeholder for a body
    unused_imports: tuple[str, ...]
    unused_private: tuple[tuple[str, str], ...]  # each qualified, and as a neighbour would spell it


def summarise(source: Source, left_out: str = "") -> Summary:
    """`left_out` is the rest of an abridged file. It counts only for the names that it uses."""
    counts = _word_counts(source.text)
    if left_out:
        own = {*(found.name for found in source.definitions), *map(_word_of, source.imports)}
        counts.update(words_among(left_out, own))
    return Summary(
        definitions=_digest(sorted(source.by_name)),
        interface=_interface(source),
        spells_its_imports=all(found.name != "*" and words_in(found.module) for found in source.imports),
        stubs=tuple(
            name
            for name, namesakes in source.by_name.items()
            if all(is_stub(source.language, found) for found in namesakes)
        ),
        unused_imports=_unused_imports(source, counts),
        unused_private=tuple(
            (found.qualified, found.name)
            for found in source.definitions
            if counts[found.name] == 1 and _is_private_function(source, found)
        ),
    )


def statements_of(body: SgNode) -> list[SgNode]:
    statements = parts(body)
    return parts(statements[0]) if statements and statements[0].kind() == "statement_list" else statements


def is_stub(language: Language, definition: Definition) -> bool:
    body = definition.body
    if body is None or not body.kind().endswith(("block", "body")):
        return False
    texts = [node.text() for node in statements_of(body)]
    # Documentation can only come first, so most bodies are told by their last statement alone.
    if len(texts) > 1 and texts[-1] != texts[0] and not _is_unwritten(language, texts[-1]):
        return False
    documentation = language.documentation_of(definition)
    texts = [text for text in texts if text != documentation]
    is_function = (definition.node.field("value") or definition.node).field("parameters") is not None
    if not is_function:
        return texts == ["..."]
    return all(re.fullmatch(language.unwritten, " ".join(text.split())) for text in texts)


def _is_unwritten(language: Language, statement: str) -> bool:
    return statement == "..." or bool(re.fullmatch(language.unwritten, " ".join(statement.split())))


def _interface(source: Source) -> bytes:
    imports = [
        (found, found.node.text(), [around.kind() for around in found.node.ancestors()])
        for found in source.imports
    ]
    exports = source.exports
    return _digest((imports, sorted(exports.names), exports.wildcards, exports.is_open))


def _digest(value: object) -> bytes:
    return hashlib.blake2b(repr(value).encode(), digest_size=16).digest()


def _word_counts(text: str) -> Counter[str]:
    """Strings and comments count as uses, since they may hold annotations or the names that a module offers."""
    return Counter(re.findall(r"[\w$]+", text))


def _word_of(imported: Import) -> str:
    return imported.alias.partition(".")[0]


def _unused_imports(source: Source, counts: Counter[str]) -> tuple[str, ...]:
    in_imports: Counter[str] = Counter()
    for statement in {found.node.range().start.index: found.node for found in source.imports}.values():
        in_imports.update(_word_counts(statement.text()))
    lines = source.text.split("\n")
    unused = []
    for found in source.imports:
        word = _word_of(found)
        is_unused = counts[word] <= in_imports[word] and source.language.must_be_used(found)
        if is_unused and "noqa" not in lines[found.line - 1]:
            unused.append(found.alias)
    return tuple(unused)


def _is_private_function(source: Source, definition: Definition) -> bool:
    """A decorator may register it, and a runner finds a test by itself."""
    if definition.body is None or definition.attributes or definition.name in ("main", "init", "constructor"):
        return False
    return definition.kind not in ("impl", "mod", "constructor") and not source.language.is_public(definition)
