"""Imports, and uses such as `cli.main()`, that led somewhere before the change and no longer do."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ast_grep_py import SgNode

from agents.languages.nodes import first_line
from agents.languages.protocol import Import, Language
from agents.languages.source import Source
from agents.languages.uses import members_after, names_in, text_after, words_in
from agents.verifier.stale.dangling import may_be_generated
from agents.verifier.stale.lookup import Answer, is_registered, look_up
from agents.verifier.stale.losses import Losses, Stale

# `getattr(cli, "main")`, `cli["main"]`.
_NAMED_IN_A_STRING = re.compile(r"""\s*(?:,|\[)\s*["'](\w+)["']\s*[,)\]]""")
_CHAIN = re.compile(r"""(?<![\w$])([\w$]+)((?:\s*(?:\.|::)\s*[\w$]+)+|\s*[,\[]\s*["']\w+)""")


def stale_imports(losses: Losses, path: str, source: Source) -> Iterator[Stale]:
    language = source.language
    has_moved = path in losses.sides.change.origins
    broken = set()
    for imported in source.imports:
        words = words_in(f"{imported.module} {imported.name}")
        if not has_moved and words_in(imported.module) and losses.words.isdisjoint(words):
            continue
        stale = judge(losses, language, path, imported)
        if stale and not language.is_optional(imported.node):
            broken.add(imported.alias)
            yield replace(stale, line=imported.line, text=f"imports {stale.text}")
    by_alias = {found.alias.partition(".")[0]: found for found in source.imports if found.alias}
    roots = {
        root for root, rest in _CHAIN.findall(source.text) if not losses.words.isdisjoint(words_in(rest))
    }
    if not language.paths_need_no_import:
        roots &= set(by_alias)
    for root, name in names_in(source, roots - broken).items():
        for node in name.uses:
            stale = _judge_use(losses, path, source, node, by_alias.get(root))
            if stale and not language.is_optional(node):
                yield replace(stale, is_certain=stale.is_certain and not name.is_bound)


def _judge_use(
    losses: Losses, path: str, source: Source, node: SgNode, imported: Import | None
) -> Stale | None:
    members = members_after(source, node)
    in_a_string = None if members else _NAMED_IN_A_STRING.match(text_after(source, node))
    if in_a_string:
        members = [in_a_string[1]]
    if losses.words.isdisjoint(members):
        return None
    if imported is None or "." in imported.alias:
        imported = Import(node.text(), "", "", node)
    elif imported.name == "default":
        imported = replace(imported, name="")  # of CommonJS, the default is the module
    stale = judge_chain(losses, source.language, path, imported, members)
    if stale is None:
        return None
    # A name that the file also assigns, or has in a string, may be patched in or tested for first.
    last = re.escape(stale.subject.rpartition(":")[2])
    is_careful = re.search(
        rf"""["']{last}["']|\.{last}\s*(=[^=]|\?|&&|\|\|)|typeof [\w.]*\.{last}""", source.text
    )
    is_certain = stale.is_certain and not is_careful
    return replace(stale, line=first_line(node), text=f"uses {stale.text}", is_certain=is_certain)


def judge_chain(
    losses: Losses, language: Language, path: str, start: Import, members: list[str]
) -> Stale | None:
    """The first step of `start.member.member` that has broken."""
    for length in range(1, len(members) + 1):
        name = ".".join(filter(None, [start.name, *members[:length]]))
        stale = judge(losses, language, path, replace(start, name=name))
        if stale:
            return stale
    return None


def judge(losses: Losses, language: Language, path: str, imported: Import) -> Stale | None:
    sides = losses.sides
    now = look_up(sides.new, language, path, imported)
    if now.state in ("found", "unknown"):
        return None
    old_path = sides.change.origins.get(path, path)
    before = look_up(sides.old, language, old_path, imported)
    if before.state != "found":
        return None
    spelled = language.spelling_of(imported)
    gone = [home for home in before.paths if home in losses.gone]
    is_guessed = before.is_guessed or now.is_guessed
    if now.state == "no module" or (gone and not before.name):
        if is_registered(sides.new, language, path, imported):
            return None
        is_local = language.is_local(path, imported, sides.new.files)
        return _lost_module(losses, path, spelled, before, is_local)
    if now.state == "no own member" and now.name.rpartition(".")[2] in losses.defined_now:
        return None
    home = _home(losses, before)
    text = f"{spelled}, but {home} no longer has {now.name}"
    return Stale(path, 0, f"{home}:{now.name}", text, now.state == "no name" and not is_guessed, home)


def _lost_module(losses: Losses, path: str, spelled: str, before: Answer, is_local: bool) -> Stale | None:
    gone = [home for home in before.paths if home in losses.gone]
    if not before.paths:
        return None
    if not gone:
        if path not in losses.sides.change.origins or not is_local:
            return None
        text = f"{spelled}, which led to {before.paths[0]} only from where this file was"
        return Stale(path, 0, before.paths[0], text, True, before.paths[0])
    home = gone[0]
    is_moved = home in losses.sides.change.moves
    if before.is_guessed and not is_moved and "/" not in spelled:
        return None
    # A deleted module may now be generated, or come from a library.
    is_certain = not before.is_guessed and (
        is_moved or (is_local and not may_be_generated(losses.sides.new, home))
    )
    return Stale(path, 0, home, f"{spelled}, but {losses.fate_of(home)}", is_certain, home)


def _home(losses: Losses, before: Answer) -> str:
    """Of a package's files, the one that had the name."""
    definer = losses.defined_before.get(before.name.partition(".")[0], "")
    return definer if definer in before.paths else before.paths[0]
