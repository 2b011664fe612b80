"""Builds the account of the change from one tree to another."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from agents.verifier.account.edits import edit_between, heading_changes, lines_of, shape_of
from agents.verifier.account.following import Following
from agents.verifier.account.loading import Loading
from agents.verifier.account.matching import Matching, name_pairs
from agents.verifier.account.mentions import Mentions
from agents.verifier.account.names import Side, stem
from agents.verifier.account.proof import EDITED, Prover
from agents.verifier.account.renames import Renames
from agents.verifier.account.roles import role_of
from agents.verifier.account.surroundings import surrounding_faults
from agents.verifier.account.units import File, Unit, exported_as
from agents.verifier.account.whole_files import whole_file
from core.account import Account, AccountEntry, Move, Rename, Role
from core.trees import Trees


def build_account(trees: Trees, old: str, new: str) -> Account:
    """It needs no model and runs nothing, so `ran` is None throughout."""
    paths = [change.path for change in trees.changes(old, new)]
    matching = Matching(Side(trees, old), Side(trees, new), paths, trees.renames(old, new))
    return _Builder(matching, paths).account()


class _Builder:
    def __init__(self, matching: Matching, paths: list[str]) -> None:
        self._matching, self._paths = matching, paths
        self._departed = _shifted(matching.old_files, matching.pairs)
        self._arrived = _shifted(matching.new_files, matching.origins)
        self._shifted = {*self._departed, *self._arrived}
        self._before, self._after = (
            Mentions(matching.old, self._shifted),
            Mentions(matching.new, self._shifted),
        )
        self._following = Following(matching)
        self._renames = Renames(matching, self._before, self._after)
        self._loading = Loading(matching, self._after)
        self._prover = Prover(matching, self._renames, self._following, self._after, self._loading.is_quiet)
        self._out_of_order = self._loading.order_faults()
        self._suspects: dict[File, set[str] | None] = {}

    def account(self) -> Account:
        matching = self._matching
        renames = tuple(self._listed_renames())
        entries = [*self._whole_files(), *self._removed()]
        for file in [*matching.new_files, *self._bystanders()]:
            if self._counts_as_a_whole(file.path):
                continue
            for unit in (file.module, *file.units):
                entry = self._compared(unit) if unit in matching.origins else _added(unit)
                if entry:
                    entries.append(entry)
        entries.sort(key=lambda entry: (entry.path, entry.new_span.first if entry.new_span else 0))
        return Account(tuple(entries), renames, tuple(Move(*move) for move in sorted(matching.moves.items())))

    def _listed_renames(self) -> Iterator[Rename]:
        for old, new in self._matching.pairs.items():
            for before, after in name_pairs(old, new) if old.kind != "constructor" else ():
                if before != after or self._matching.moved_alone(old, new):
                    yield Rename(old.file.path, old.qualify(before), new.file.path, new.qualify(after))

    def _counts_as_a_whole(self, path: str) -> bool:
        """It does unless it can be parsed on each side where it exists."""
        sides = (self._matching.old, self._matching.new)
        return any(path in side.entries and side.file(path) is None for side in sides)

    def _whole_files(self) -> Iterator[AccountEntry]:
        matching = self._matching
        origins = {new: old for old, new in matching.moves.items()}
        for path in self._paths:
            old_path = origins.get(path, path if path in matching.old.entries else "")
            if path not in matching.new.entries:
                if path not in matching.moves and not matching.old.file(path):
                    yield whole_file(matching, self._following, path, "")
            elif self._counts_as_a_whole(path) or (old_path and not matching.old.file(old_path)):
                yield whole_file(matching, self._following, old_path, path)

    def _removed(self) -> Iterator[AccountEntry]:
        for file in self._matching.old_files:
            if self._counts_as_a_whole(file.path):
                continue
            for unit in (file.module, *file.units):
                if unit in self._matching.pairs or self._only_held_others(unit):
                    continue
                entry = AccountEntry(file.path, unit.qualified, "removed", role=_role(unit), shape="removed")
                yield replace(entry, old_path=file.path, old_name=unit.qualified, old_span=unit.span)

    def _only_held_others(self, old: Unit) -> bool:
        """A file or an `impl` block that was shared out, and did nothing else."""
        if old.kind not in ("module", "impl") or old.contents.statements or not old.members:
            return False
        passes_on = old.kind == "module" and re.search(old.file.meaning.facade, old.file.path)
        return not passes_on and not any(one.imported.exported_as for one in old.contents.bindings)

    def _bystanders(self) -> Iterator[File]:
        """Files that did not change, in which a name may now mean something else."""
        matching, seen = self._matching, set(self._paths)
        for words, is_departure in ((self._departed, True), (self._arrived, False)):
            for word, homes in words.items():
                for path in self._after.holding(word):
                    if path in seen or not any(self._may_see(path, home, is_departure) for home in homes):
                        continue
                    seen.add(path)
                    old, new = matching.old.file(path), matching.new.file(path)
                    if old and new:
                        matching.pair(old.module, new.module)
                        yield new

    def _may_see(self, path: str, home: File, is_departure: bool) -> bool:
        text = self._matching.new.text(path) or ""
        if posixpath.dirname(path) == home.folder and re.search(home.meaning.package, text, re.MULTILINE):
            return True
        if not is_departure:
            return "*" in text and re.search(r"(import|export) \*|[.:]\*;", text) is not None
        is_reached_by_its_folder = re.search(
            r"(^|/)(__init__|index|mod|lib|main)\.\w+$|\.(go|java)$", home.path
        )
        return bool(is_reached_by_its_folder) or stem(home.path) in text

    def _compared(self, new: Unit) -> AccountEntry | None:
        matching = self._matching
        old = matching.origins[new]
        is_moved = old.file.path != new.file.path or matching.moved_alone(old, new)
        is_touched = is_moved or old.own_text != new.own_text or old.qualified != new.qualified
        difference = self._prover.difference(old, new) if is_touched or self._is_suspect(old, new) else ""
        faults = [self._renames.fault(old), self._out_of_order.get(new, "")]
        faults += surrounding_faults(matching, self._prover, old, new)
        if new.kind in ("module", "mod"):
            faults += self._module_faults(old, new)
        faults = list(dict.fromkeys(filter(None, faults)))
        entry = AccountEntry(new.file.path, new.qualified, "same", role=_role(new), new_span=new.span)
        entry = replace(entry, old_path=old.file.path, old_name=old.qualified, old_span=old.span)
        if not difference and not faults:
            return replace(entry, shape=_shape_of_same(old, new, is_moved)) if is_touched else None
        edit = edit_between(matching, old, new)
        changes = heading_changes(old, new) if difference and edit.is_in_heading else []
        if difference and (difference != EDITED or edit.is_in_body or not changes):
            changes.append(difference)
        shape = edit.shape if difference else shape_of(*(re.sub("`.*?`", "", fault) for fault in faults))
        lines = edit.lines if edit.lines and difference else lines_of(new.tokens)[:1]
        return replace(entry, kind="changed", lines=lines, changes=(*changes, *faults), shape=shape)

    def _module_faults(self, old: Unit, new: Unit) -> Iterator[str]:
        yield from self._loading.import_faults(old, new)
        yield from self._loading.offer_faults(old, new)
        if new.definition is not None:
            return
        modes = self._matching.old.entries[old.file.path].mode, self._matching.new.entries[new.file.path].mode
        if modes[0] != modes[1]:
            yield f"its file's mode was {modes[0]:o} and is {modes[1]:o}"
        if old.file.path != new.file.path and stem(old.file.path) != stem(new.file.path):
            holder = self._after.module_in_strings(new.file, old.file.path)
            if holder:
                yield f"it moved from {old.file.path}, and {holder} may still look for it there"

    def _is_suspect(self, old: Unit, new: Unit) -> bool:
        """Whether its text, though unchanged, holds a name that may mean something else now."""
        if new.file not in self._suspects:
            self._suspects[new.file] = self._suspect_names(old.file, new.file)
        names = self._suspects[new.file]
        return names is None or new.mentions(names)

    def _suspect_names(self, old: File, new: File) -> set[str] | None:
        """None if any name is."""
        before, after = _imports(old), _imports(new)
        differing = set(before) ^ set(after)
        kept = [[one for one in imports if one not in differing] for imports in (before, after)]
        if kept[0] != kept[1] or any(name == "*" for _, name, _, _ in differing):
            return None
        names = self._shifted | (old.module.bound ^ new.module.bound)
        for module, name, alias, when in (*before, *after):
            is_affected = not self._shifted.isdisjoint([name, *re.findall(r"[\w$]+", module)])
            if is_affected or self._matching.moves or (module, name, alias, when) in differing:
                names.add(alias.partition(".")[0])
        return names | ({"exports"} if old.exports != new.exports else set())


def _imports(file: File) -> list[tuple[str, str, str, str]]:
    scopes = [file.module, *(unit for unit in file.units if unit.kind == "mod")]
    bindings = (binding for scope in scopes for binding in scope.contents.bindings)
    return [(one.imported.module, one.imported.name, one.imported.alias, one.when) for one in bindings]


def _shifted(files: list[File], pairs: dict[Unit, Unit]) -> dict[str, list[File]]:
    """The names, of definitions and modules, that are not in the same place on the other side, with their files."""
    words: dict[str, list[File]] = {}
    for file in files:
        found: set[str] = set()
        for unit in (file.module, *file.units):
            other = pairs.get(unit)
            is_in_place = other is not None and other.file.path == file.path
            if unit.definition is None and not is_in_place:
                found.update(re.findall(r"[\w$]+", stem(file.path)))
            elif other is None or other.names != unit.names:
                found.update(map(exported_as, unit.names))
            elif not is_in_place or pairs.get(unit.parent or unit) is not (other.parent or other):
                is_found_by_file = not unit.owner or unit.is_static
                found.update(map(exported_as, unit.names if is_found_by_file else ()))
        for word in found:
            words.setdefault(word, []).append(file)
    return words


def _added(unit: Unit) -> AccountEntry:
    lines = lines_of(unit.tokens)
    return AccountEntry(
        unit.file.path,
        unit.qualified,
        "added",
        role=_role(unit),
        new_span=unit.span,
        lines=lines,
        shape="added",
    )


def _role(unit: Unit) -> Role:
    is_test = unit.definition is not None and unit.file.source.language.is_test_code(unit.definition)
    return "test" if is_test else role_of(unit.file.path)


def _shape_of_same(old: Unit, new: Unit, is_moved: bool) -> str:
    if is_moved:
        return "moved"
    return "renamed" if old.short_name != new.short_name else "followed"
