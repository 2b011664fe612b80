"""Imports that the change itself wrote, and that lead nowhere: a misspelt module, or the wrong new home."""

from collections.abc import Iterator

from agents.languages.protocol import Import, Language
from agents.languages.source import Source
from agents.languages.uses import words_in
from agents.verifier.snapshots import Snapshot
from agents.verifier.stale.lookup import is_registered, look_up
from agents.verifier.stale.losses import Losses, Stale


def dangling_imports(losses: Losses, path: str, source: Source) -> Iterator[Stale]:
    """None is certain, since a build may make the module."""
    sides, language = losses.sides, source.language
    old = sides.old.source(sides.change.origins.get(path, path))
    known = set(old.imports) if old else set()
    for imported in source.imports:
        if imported in known or language.is_optional(imported.node):
            continue
        stale = dangling(losses, language, path, imported)
        if stale and not _dangled_before(losses, imported):
            yield Stale(path, imported.line, stale.subject, f"imports {stale.text}", False)


def dangling(losses: Losses, language: Language, path: str, imported: Import) -> Stale | None:
    snapshot = losses.sides.new
    answer = look_up(snapshot, language, path, imported)
    spelled = language.spelling_of(imported)
    if answer.state == "no name" and answer.paths and not answer.is_guessed:
        subject = f"{answer.paths[0]}:{answer.name}"
        return Stale(path, 0, subject, f"{spelled}, but {answer.paths[0]} has no {answer.name}", False)
    is_missing = answer.state == "no module" and language.is_local(path, imported, snapshot.files)
    if is_missing and is_registered(snapshot, language, path, imported):
        return None
    if is_missing and not may_be_generated(snapshot, imported.module):
        return Stale(path, 0, imported.module, f"{spelled}, but there is no such module", False)
    return None


def may_be_generated(snapshot: Snapshot, module: str) -> bool:
    """Whether git is told to ignore something that shares a word with a module's name or path."""
    lines = [line for path in snapshot.files.named(".gitignore") for line in snapshot.text(path).split("\n")]
    ignored = {line.strip().rstrip("/*").rpartition("/")[2].partition(".")[0] for line in lines}
    return not ignored.isdisjoint(words_in(module))


def _dangled_before(losses: Losses, imported: Import) -> bool:
    """It may have come along with moved code."""
    sides = losses.sides
    for edit in sides.edits:
        source = sides.old.source(edit.old)
        for earlier in source.imports if source else ():
            is_alike = (words_in(earlier.module), earlier.name) == (words_in(imported.module), imported.name)
            if source and is_alike:
                answer = look_up(sides.old, source.language, edit.old or "", earlier)
                if answer.state in ("no module", "no name"):
                    return True
    return False
