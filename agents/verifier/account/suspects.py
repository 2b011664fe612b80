"""Finds the code whose text did not change, and in which a name may mean something else all the same.

Only that code, and what was edited, is read token by token.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

from agents.languages.uses import words_among
from agents.verifier.account.matching import Matching
from agents.verifier.account.mentions import Mentions
from agents.verifier.account.names import stem
from agents.verifier.account.units import File, Unit, exported_as

_WORD = re.compile(r"[\w$]+")
_RELATIVE = re.compile(r"""\bimport\b|["'`]\.\.?[/"'`]""")
_IMPORTS_EVERYTHING = re.compile(r"(import|export) \*|[.:]\*;")
_REACHED_BY_ITS_FOLDER = re.compile(r"(^|/)(__init__|index|mod|lib|main)\.\w+$")


class Suspects:
    def __init__(self, matching: Matching) -> None:
        self._matching = matching
        self._altered: set[str] = set()  # those of `shifted` that did more than go along with their file
        self._departed = self._shift(matching.old_files, matching.pairs)
        self._arrived = self._shift(matching.new_files, matching.origins)
        self.shifted = {*self._departed, *self._arrived}
        self._names: WeakKeyDictionary[File, list[set[str]] | None] = WeakKeyDictionary()

    def _shift(self, files: list[File], pairs: dict[Unit, Unit]) -> dict[str, list[File]]:
        """The names, of definitions and modules, that are elsewhere on the other side, each with its files."""
        words: dict[str, list[File]] = {}
        for file in files:
            for unit in (file.module, *file.units):
                other = pairs.get(unit)
                is_in_place = other is not None and other.file.path == file.path
                names = list(map(exported_as, unit.names))
                if unit.parent is None:
                    names = [] if is_in_place else _WORD.findall(stem(file.path))
                elif other and other.names == unit.names and pairs.get(unit.parent) is other.parent:
                    for name in () if is_in_place or unit.owner else names:
                        words.setdefault(name, []).append(file)
                    continue
                self._altered.update(names)
                for name in names:
                    words.setdefault(name, []).append(file)
        return words

    def bystanders(self, changed: Iterable[str], mentions: Mentions) -> Iterator[File]:
        """Files that did not change. Each is paired with itself."""
        matching, seen = self._matching, set(changed)
        for words, is_departure in ((self._departed, True), (self._arrived, False)):
            for word, homes in words.items():
                for path in mentions.holding(word):
                    if path in seen or not any(self._may_see(path, home, is_departure) for home in homes):
                        continue
                    seen.add(path)
                    old, new = matching.old.file(path), matching.new.file(path)
                    if old and new:
                        matching.pair(old.module, new.module)
                        yield new

    def _may_see(self, path: str, home: File, is_departure: bool) -> bool:
        text = self._matching.new.text(path) or ""
        if home.package and posixpath.basename(posixpath.dirname(path)) == posixpath.basename(home.folder):
            return True
        if not is_departure and stem(home.path) not in self._arrived:
            return _IMPORTS_EVERYTHING.search(text) is not None
        if home.package:
            return home.package in text
        return _REACHED_BY_ITS_FOLDER.search(home.path) is not None or stem(home.path) in text

    def may_reach(self, text: str, old: File, new: File) -> bool:
        """Whether a name in some of a file's text may mean something else."""
        if new not in self._names:
            self._names[new] = self._suspect_names(old, new)
        names = self._names[new]
        return names is None or any(words_among(text, some) for some in names)

    def has(self, old: Unit, new: Unit) -> bool:
        if self.may_reach(new.own_text, old.file, new.file):
            return True
        if old.parent and new.parent and old.parent.own_text != new.parent.own_text and old.parent.definition:
            return not (old.parent.bound ^ new.parent.bound).isdisjoint(_WORD.findall(new.own_text))
        return old.file.path != new.file.path and _RELATIVE.search(new.own_text) is not None

    def _suspect_names(self, old: File, new: File) -> list[set[str]] | None:
        """Those of the whole change, and the file's own. None if any name is."""
        # There a name can be reached with no import, so that where its file lies matters.
        is_placed = bool(new.package or new.meaning.path_separator)
        if old.path != new.path and is_placed and old.folder != new.folder:
            return None
        stars = _stars(old), _stars(new)
        if stars[0] != stars[1] or (stars[0] and old.path != new.path) or old.package != new.package:
            return None
        names: set[str] = set()
        if old.module.own_text != new.module.own_text:
            names |= old.module.bound ^ new.module.bound
        if old.exports != new.exports:
            names.add("exports")
        for old_scope in (old.module, *(unit for unit in old.units if unit.kind == "mod")):
            if old_scope in self._matching.pairs:
                names.update(self._rebound(old_scope, self._matching.pairs[old_scope]))
        return [self.shifted if is_placed or stars[0] else self._altered, names]

    def _rebound(self, old: Unit, new: Unit) -> Iterator[str]:
        """The imported names that do not lead where they did."""
        matching = self._matching
        before, after = _imports(old), _imports(new)
        for alias in {*before, *after}:
            words = _WORD.findall(repr(after.get(alias)))
            is_as_written = before.get(alias) == after.get(alias) and old.file.path == new.file.path
            if is_as_written and self.shifted.isdisjoint(words) and not matching.moves:
                continue
            chain = tuple(alias.split("."))
            was, now = matching.old.find(old, chain), matching.new.find(new, chain)
            is_alike = was and now and replace(was, path=now.path, name=now.name) == now
            if not (was and now and is_alike and matching.corresponds(was, now)):
                yield chain[0]


def _imports(scope: Unit) -> dict[str, list[tuple[str, str, str]]]:
    found: dict[str, list[tuple[str, str, str]]] = {}
    for binding in scope.contents.bindings:
        imported = binding.imported
        if imported.alias:
            found.setdefault(imported.alias, []).append((imported.module, imported.name, binding.when))
    return found


def _stars(file: File) -> list[tuple[str, int]]:
    """Each import of every name, with its place among the imports where a later one wins."""
    scopes = (file.module, *(unit for unit in file.units if unit.kind == "mod"))
    bindings = [binding for scope in scopes for binding in scope.contents.bindings]
    is_ordered = file.meaning.last_binding_wins
    return [
        (one.imported.module, place * is_ordered)
        for place, one in enumerate(bindings)
        if one.imported.name == "*"
    ]
