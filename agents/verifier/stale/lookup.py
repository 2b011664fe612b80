"""Whether a tree has what an import asks for."""

import re
from dataclasses import dataclass
from typing import Literal

from agents.languages.protocol import Import, Language
from agents.languages.python import Python
from agents.languages.source import Source
from agents.languages.uses import words_in
from agents.verifier.snapshots import Snapshot

#   no module: none of the project's files is that module
#   no name: the module is there, and certainly lacks the name
#   no sign of name: the module never spells the name, but may make it at run time
#   no member: a class in the module never spells the name
#   no own member: the same, but the class may inherit it
State = Literal["found", "unknown", "no module", "no name", "no sign of name", "no member", "no own member"]

_REGISTERS = re.compile(r"\bmodules(\[.*\] *=[^=]|\.(setdefault|update)\()")
_TAKES_MEMBERS_FROM_ELSEWHERE = re.compile(r"\b(extends|implements|struct|enum|trait)\b|\(")


@dataclass(frozen=True)
class Answer:
    state: State
    paths: tuple[str, ...] = ()
    name: str = ""
    is_guessed: bool = False


def look_up(snapshot: Snapshot, language: Language, importer: str, imported: Import) -> Answer:
    target = language.resolve(importer, imported, snapshot.files)
    if target is None:
        return Answer("no module")
    name = target.name.removesuffix("*").removesuffix(".")
    state = offers(snapshot, target.paths, name) if name else "found"
    return Answer(state, target.paths, name, target.is_guessed)


def is_registered(snapshot: Snapshot, language: Language, importer: str, imported: Import) -> bool:
    """Whether a Python module that is loaded on the way to this one puts it into `sys.modules`."""
    if not isinstance(language, Python):
        return False
    dotted = (
        f"{imported.module}.{imported.name}"
        if imported.module.strip(".")
        else imported.module + imported.name
    )
    for step in re.finditer(r"\w+", dotted):
        above = dotted[: step.start()]
        parent = Import(above.removesuffix(".") if above.strip(".") else above, "", "")
        target = language.resolve(importer, parent, snapshot.files) if above else None
        texts = map(snapshot.text, target.paths if target else ())
        is_named = any(_REGISTERS.search(text) and step[0] in words_in(text) for text in texts)
        if is_named and not language.resolve(importer, Import(dotted[: step.end()], "", ""), snapshot.files):
            return True
    return False


def offers(snapshot: Snapshot, paths: tuple[str, ...], name: str) -> State:
    """Whether these files offer a name, themselves or through the wildcards that they pass on."""
    first, _, members = name.partition(".")
    pending, seen = list(paths), set(paths)
    state: State = "no name"
    while pending:
        path = pending.pop()
        if len(paths) > 1 and path in paths and first.encode() not in snapshot.content(path):
            continue  # spares parsing every file of a package
        source = snapshot.source(path)
        if source is None:
            return "unknown"
        if first in source.exports.names:
            return _has_member(source, first, members) if members else "found"
        is_open = source.exports.is_open or bool(source.faults)
        for wildcard in source.exports.wildcards:
            target = source.language.resolve(path, wildcard, snapshot.files)
            if target is None or target.name != "*":
                is_open = True
            else:
                pending += set(target.paths) - seen
                seen.update(target.paths)
        if is_open and first in words_in(source.text):
            state = "unknown"
        elif is_open and state == "no name":
            state = "no sign of name"
    return state


def _has_member(source: Source, owner: str, members: str) -> State:
    if f"{owner}.{members}" in source.by_name:
        return "found"
    owners = [found for found in source.by_name.get(owner, []) if found.body]
    if not owners or "." in members or members in words_in(source.text):
        return "unknown"
    header = owners[0].node.text().removesuffix(owners[0].body.text() if owners[0].body else "")
    return "no own member" if _TAKES_MEMBERS_FROM_ELSEWHERE.search(header) else "no member"
