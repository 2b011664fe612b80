"""Builds the account of the change from one tree to another."""

import gc
import re
from collections.abc import Iterator
from dataclasses import replace

from agents.languages.program import is_only_named_like_a_test
from agents.verifier.account.edits import edit_between, heading_changes, lines_of, shape_of
from agents.verifier.account.following import Following
from agents.verifier.account.loading import Loading
from agents.verifier.account.matching import Matching, name_pairs
from agents.verifier.account.mentions import Mentions
from agents.verifier.account.names import Side, Sources, stem
from agents.verifier.account.proof import EDITED, Prover
from agents.verifier.account.renames import Renames
from agents.verifier.account.steady import in_batches, likely_steady, pair_if_steady
from agents.verifier.account.surroundings import surrounding_faults
from agents.verifier.account.suspects import Suspects
from agents.verifier.account.units import File, Unit
from agents.verifier.account.whole_files import whole_file
from core.account import Account, AccountEntry, Kind, Move, Rename, Role
from core.trees import Trees


def build_account(trees: Trees, old: str, new: str) -> Account:
    """It needs no model and runs nothing, so `ran` is None throughout."""
    paths = [change.path for change in trees.changes(old, new)]
    moves = trees.renames(old, new)
    sources = Sources()
    before, after = Side(trees, old, sources), Side(trees, new, sources)
    steady = likely_steady(before, after, paths)
    while True:
        others = sorted(set(paths).difference(steady))
        builder = _Builder(Matching(before, after, others, moves), others)
        account = builder.account(steady)
        if not builder.unsteady:
            return account
        steady = [path for path in steady if path not in builder.unsteady]


class _Builder:
    def __init__(self, matching: Matching, paths: list[str]) -> None:
        self._matching, self._paths = matching, paths
        self.unsteady: set[str] = set()  # files taken for steady that are not, which voids the account
        self._suspects = Suspects(matching)
        words = self._suspects.shifted
        self._before, self._after = Mentions(matching.old, words), Mentions(matching.new, words)
        self._following = Following(matching)
        self._renames = Renames(matching, self._before, self._after)
        self._loading = Loading(matching, self._after)
        self._prover = Prover(matching, self._renames, self._following, self._after, self._loading.is_quiet)
        self._out_of_order = self._loading.order_faults(matching.pairs)

    def account(self, steady: list[str]) -> Account:
        matching = self._matching
        renames = tuple(self._listed_renames())
        entries = [*self._whole_files(), *self._removed()]
        for file in [*matching.new_files, *self._suspects.bystanders([*self._paths, *steady], self._after)]:
            if not self._counts_as_a_whole(file.path):
                entries += self._entries_of(file)
        passing = set(steady)
        for batch in in_batches(matching.new, steady):
            entries += self._entries_of_steady(batch)
            matching.old.forget(passing)
            matching.new.forget(passing)
            gc.collect(1)  # files and their units refer to one another, and their trees are not counted
        entries = list(map(self._with_true_role, entries))
        entries.sort(key=lambda entry: (entry.path, entry.new_span.first if entry.new_span else 0))
        return Account(tuple(entries), renames, tuple(Move(*move) for move in sorted(matching.moves.items())))

    def _with_true_role(self, entry: AccountEntry) -> AccountEntry:
        side = self._matching.old if entry.kind == "removed" else self._matching.new
        if entry.role == "test" and is_only_named_like_a_test(side.files, entry.path):
            return replace(entry, role="code")
        return entry

    def _entries_of(self, file: File) -> Iterator[AccountEntry]:
        for unit in (file.module, *file.units):
            entry = self._compared(unit) if unit in self._matching.origins else self._added(unit)
            if entry:
                yield entry

    def _entries_of_steady(self, paths: list[str]) -> list[AccountEntry]:
        entries: list[AccountEntry] = []
        for path in paths:
            with self._matching.for_now():
                file = pair_if_steady(self._matching, self._suspects, path)
                if file is None:
                    self.unsteady.add(path)
                elif not self.unsteady:
                    pairs = {self._matching.origins[unit]: unit for unit in file.units}
                    self._out_of_order = self._loading.order_faults(pairs)
                    entries += self._entries_of(file)
        return entries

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
                if unit in self._matching.pairs:
                    continue
                kind: Kind = "same" if self._only_held_others(unit) else "removed"
                entry = AccountEntry(file.path, unit.qualified, kind, role=_role(unit), shape="removed")
                yield replace(entry, old_path=file.path, old_name=unit.qualified, old_span=unit.span)

    def _only_held_others(self, old: Unit) -> bool:
        """A file or an `impl` block whose members all went elsewhere, and that did nothing besides."""
        if old.kind not in ("module", "impl") or old.contents.statements or not old.members:
            return False
        if not all(member in self._matching.pairs for member in old.members):
            return False
        return old.kind == "impl" or not self._loading.imports_for_others(old)

    def _added(self, unit: Unit) -> AccountEntry:
        entry = AccountEntry(unit.file.path, unit.qualified, "added", role=_role(unit), new_span=unit.span)
        entry = replace(entry, lines=lines_of(unit.tokens), shape="added")
        stands_in_for = self._matching.old.file(unit.file.path) if unit.parent is None else None
        if stands_in_for is None:
            return entry
        old = stands_in_for.module
        faults = tuple(self._loading.offer_faults(old, unit))
        entry = replace(
            entry, old_path=old.file.path, old_name=old.qualified, old_span=old.span, changes=faults
        )
        return replace(entry, kind="changed" if faults else "same", shape="stand-in")

    def _compared(self, new: Unit) -> AccountEntry | None:
        matching = self._matching
        old = matching.origins[new]
        is_moved = old.file.path != new.file.path or matching.moved_alone(old, new)
        is_touched = is_moved or old.own_text != new.own_text or old.qualified != new.qualified
        needs_proof = (
            old.own_text != new.own_text or matching.moved_alone(old, new) or self._suspects.has(old, new)
        )
        difference = self._prover.difference(old, new) if needs_proof else ""
        faults = [self._renames.fault(old), self._out_of_order.get(new, "")]
        faults += surrounding_faults(matching, self._prover, old, new)
        if new.kind in ("module", "mod"):
            faults += self._module_faults(old, new)
        faults = list(dict.fromkeys(filter(None, faults)))
        if not difference and not faults:
            return _entry(old, new, "same", _shape_of_same(old, new, is_moved)) if is_touched else None
        edit = edit_between(matching, old, new)
        changes = heading_changes(old, new) if difference and edit.is_in_heading else []
        is_told = difference == EDITED and not edit.is_in_body
        is_told |= difference.startswith("its parameter")
        if difference and not (changes and is_told):
            changes.append(difference)
        shape = edit.shape if difference else shape_of(*(re.sub("`.*?`", "", fault) for fault in faults))
        lines = edit.lines if edit.lines and difference else lines_of(new.tokens)[:1]
        return replace(_entry(old, new, "changed", shape), lines=lines, changes=(*changes, *faults))

    def _module_faults(self, old: Unit, new: Unit) -> Iterator[str]:
        yield from self._loading.import_faults(old, new)
        yield from self._loading.offer_faults(old, new)
        if new.definition is not None:
            return
        modes = self._matching.old.entries[old.file.path].mode, self._matching.new.entries[new.file.path].mode
        if modes[0] != modes[1]:
            yield f"its file's mode was {modes[0]:o} and is {modes[1]:o}"
        if old.file.path not in self._matching.new.entries and stem(old.file.path) != stem(new.file.path):
            holder = self._after.module_in_strings(new.file, old.file.path)
            if holder:
                yield f"it moved from {old.file.path}, and {holder} may still look for it there"


def _entry(old: Unit, new: Unit, kind: Kind, shape: str) -> AccountEntry:
    return AccountEntry(
        new.file.path,
        new.qualified,
        kind,
        role=_role(new),
        old_path=old.file.path,
        old_name=old.qualified,
        old_span=old.span,
        new_span=new.span,
        shape=shape,
    )


def _role(unit: Unit) -> Role:
    is_test = unit.definition is not None and unit.file.source.language.is_test_code(unit.definition)
    return "test" if is_test else unit.file.role


def _shape_of_same(old: Unit, new: Unit, is_moved: bool) -> str:
    if is_moved:
        return "moved"
    return "renamed" if old.short_name != new.short_name else "followed"
