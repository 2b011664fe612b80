"""Names that code uses with no import, and that it can no longer see."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from agents.languages.nodes import field_text, first_line
from agents.languages.protocol import Import
from agents.languages.python import Python
from agents.languages.source import Source
from agents.languages.uses import names_in, text_after
from agents.verifier.snapshots import Snapshot
from agents.verifier.stale.lookup import look_up, offers
from agents.verifier.stale.losses import Losses, Stale

_DECLARES_ITS_FIRST_ARGUMENT = re.compile(
    r"\(\s*(\$\w+):ident\b.*\b(fn|struct|enum|mod|const|static|type|trait)\s+\1\b", re.DOTALL
)


def unbound_names(losses: Losses, path: str, source: Source) -> Iterator[Stale]:
    """With no scopes to go by, none of these is certain."""
    language, sides = source.language, losses.sides
    if isinstance(language, Python) and not source.exports.wildcards:
        return  # pyflakes judges those exactly
    old_path = sides.change.origins.get(path, path)
    is_edited = sides.old.blob(old_path) != sides.new.blob(path)
    if is_edited and not language.is_compiled and not source.imports and "export" not in source.text:
        return  # a script in a page sees the names of every other
    wanted = {*losses.defined_before, *losses.imported_before} if is_edited else losses.names
    unseen = _unseen(sides.new, path, source, wanted - language.built_in)
    if not unseen:
        return
    old = sides.old.source(old_path)
    unseen_before = _unseen(sides.old, old_path, old, set(unseen)) if old else {}
    for name, node in unseen.items():
        if name not in unseen_before and not language.is_optional(node):
            text = f"uses {name}, which it neither defines nor imports"
            if old:
                text += " any more"
            yield Stale(path, first_line(node), name, text, False, losses.defined_before.get(name, ""))


def _unseen(snapshot: Snapshot, path: str, source: Source, wanted: set[str]) -> dict[str, SgNode]:
    """The first use of each wanted name that nothing provides."""
    language = source.language
    imported = {found.alias.partition(".")[0] for found in source.imports}
    unseen = {}
    for name, found in names_in(source, wanted - imported).items():
        # A macro is in scope by the order of the text, and a path may start with a library.
        uses = [node for node in found.uses if not _is_macro_or_library(source, node)]
        if found.is_bound or not uses or any(_is_declared_by_a_macro(source, node) for node in uses):
            continue
        neighbours = tuple(language.neighbours(path, snapshot.files))
        if offers(snapshot, neighbours, name) == "no name" and not _by_wildcard(snapshot, path, source, name):
            unseen[name] = uses[0]
    return unseen


def _is_macro_or_library(source: Source, node: SgNode) -> bool:
    after = text_after(source, node)
    return source.language.separator == "::" and (
        after[:1] == "!" or (after[:2] == "::" and node.text().islower())
    )


def _is_declared_by_a_macro(source: Source, node: SgNode) -> bool:
    """As `adds` is by `case!(adds, 3)`, where the file's own macro has `fn $name()` for its first argument."""
    around = node.ancestors()[:2]
    if [one.kind() for one in around] != ["token_tree", "macro_invocation"]:
        return False
    if around[0].named_children()[0].text() != node.text():
        return False
    macros = source.root.find_all(kind="macro_definition")
    own = (one.text() for one in macros if field_text(one, "name") == field_text(around[1], "macro"))
    return any(_DECLARES_ITS_FIRST_ARGUMENT.search(text) for text in own)


def _by_wildcard(snapshot: Snapshot, path: str, source: Source, name: str) -> bool:
    for wildcard in source.imports:
        if wildcard.name != "*" or (wildcard.exported_as and not source.language.is_compiled):
            continue
        answer = look_up(snapshot, source.language, path, Import(wildcard.module, name, "", wildcard.node))
        if answer.state not in ("no name", "no module"):
            return True
        if answer.state == "no module" and source.language.resolve(path, wildcard, snapshot.files) is None:
            return True  # a library's, which may have any name
    return False
