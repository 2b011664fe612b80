"""What happens when a module is loaded: which modules it runs, in which order it defines things, what it offers."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from weakref import WeakKeyDictionary

from ast_grep_py import SgNode

from agents.languages.protocol import Import
from agents.verifier.account.matching import Matching
from agents.verifier.account.mentions import Mentions
from agents.verifier.account.names import Side
from agents.verifier.account.tokens import Walked
from agents.verifier.account.units import Binding, File, Unit, exported_as


@dataclass(frozen=True)
class _Step:
    """A definition or a statement, as far as its place among the others matters."""

    names: frozenset[str]
    reads: frozenset[str]
    acts: bool
    kind: str
    is_hoisted: bool


class Loading:
    def __init__(self, matching: Matching, mentions: Mentions) -> None:
        self._matching, self._mentions = matching, mentions
        self._loud: WeakKeyDictionary[File, bool] = WeakKeyDictionary()

    def is_quiet(self, side: Side, unit: Unit, imported: Import) -> bool:
        """Whether it does not matter when, or if, the module is loaded."""
        files = _files(side, unit.file, imported)
        if not files:
            return bool(re.match(unit.file.meaning.quiet_module, imported.module))
        return not any(self._is_loud(file) for file in files)

    def _is_loud(self, file: File) -> bool:
        if file not in self._loud:
            meaning, module = file.meaning, file.module
            statements = (node.text() for node in module.contents.statements)
            acts = any(not re.match(meaning.quiet_statement, text) for text in statements)
            registers = any(unit.unknown_attribute for unit in module.members)
            starts = bool(meaning.hoisted) and "init" in module.by_name and not meaning.hides_names
            self._loud[file] = meaning.runs_on_import and (acts or registers or starts)
        return self._loud[file]

    def import_faults(self, old: Unit, new: Unit) -> Iterator[str]:
        """Imports count for what they run. What they bind is compared wherever it is used."""
        matching = self._matching
        before = {self._now(name): one for name, one in self._loaded(matching.old, old).items()}
        after = self._loaded(matching.new, new)
        lost = [bindings for name, bindings in before.items() if name not in after]
        gained = [bindings for name, bindings in after.items() if name not in before]
        if old.file.meaning.imports_methods:
            traits = _traits(matching.old, old.file, lost), _traits(matching.new, new.file, gained)
            if all(traits) and traits[0] != traits[1]:
                yield f"it imports `{min(traits[1])}` and no longer `{min(traits[0])}`, which may decide what a method means"
        if not old.file.meaning.runs_on_import:
            return
        stopped = {
            self._now(name) for bindings in lost for name in self._effects(matching.old, old, bindings)
        }
        if stopped:
            stopped -= self._reach(matching.new, new.file)
            yield from (f"it no longer imports {name}" for name in sorted(stopped)[:3])
        started = {name for bindings in gained for name in self._effects(matching.new, new, bindings)}
        if started:
            started -= set(map(self._now, self._reach(matching.old, old.file)))
            yield from (f"it now imports {name}" for name in sorted(started)[:3])
        yield from self._import_order_faults(old, new, before, after)

    def imports_for_others(self, old: Unit) -> bool:
        """Whether a module imports something to pass it on, or for what loading it does."""
        is_facade = re.search(old.file.meaning.facade, old.file.path) is not None
        if any(is_facade or one.imported.exported_as for one in old.contents.bindings):
            return True
        loaded = self._loaded(self._matching.old, old).values()
        unused = (bindings for bindings in loaded if not _is_used(old.file, bindings))
        is_run = old.file.meaning.runs_on_import
        return is_run and any(self._effects(self._matching.old, old, bindings) for bindings in unused)

    def _now(self, name: str) -> str:
        return self._matching.moves.get(name, name)

    def _import_order_faults(
        self, old: Unit, new: Unit, before: dict[str, list[Binding]], after: dict[str, list[Binding]]
    ) -> Iterator[str]:
        common = [name for name in after if name in before]
        for name in common:
            places = _statements_before(old, before[name][0]), _statements_before(new, after[name][0])
            is_comparable = len(old.contents.statements) == len(new.contents.statements)
            if is_comparable and places[0] != places[1]:
                yield f"it imports {name} at another point among its statements"
        earlier = [name for name in before if name in after]
        if common == earlier:
            return
        loud = [name for name in common if self._effects(self._matching.new, new, after[name])]
        for name in loud:
            is_for_effect = not _is_used(new.file, after[name])
            if is_for_effect and set(common[: common.index(name)]) != set(earlier[: earlier.index(name)]):
                yield f"it imports {name} in another order"
        if loud != sorted(loud, key=earlier.index):
            yield "it imports modules that run code in another order"

    def _loaded(self, side: Side, scope: Unit) -> dict[str, list[Binding]]:
        """By the path of the module, or by its name if it is not the project's."""
        loaded: dict[str, list[Binding]] = {}
        for binding in scope.contents.bindings:
            if binding.when.startswith("only for"):
                continue
            imported = binding.imported
            target = side.resolve(scope.file, imported)
            name = target.paths[0] if target else imported.module
            if scope.file.meaning.imports_methods:
                name = f"{imported.module}::{imported.name}"
            loaded.setdefault(name, []).append(binding)
        return loaded

    def _effects(self, side: Side, scope: Unit, bindings: list[Binding]) -> set[str]:
        """The modules that do something when they are loaded, and that the imports are there to load."""
        imported = bindings[0].imported
        files = _files(side, scope.file, imported)
        is_used = _is_used(scope.file, bindings)
        if not files:
            return set() if is_used or self.is_quiet(side, scope, imported) else {imported.module}
        if not imported.alias and not imported.name and not imported.exported_as:
            return {files[0].path}
        if not is_used:
            files += filter(None, [side.file(path) for file in files for path in self._reach(side, file)])
        return {file.path for file in files if self._is_loud(file)}

    def _reach(self, side: Side, start: File) -> set[str]:
        """Every module that loading the file loads."""
        reached: set[str] = set()
        pending = [start]
        while pending:
            file = pending.pop()
            for name, bindings in self._loaded(side, file.module).items():
                if name not in reached:
                    reached.add(name)
                    files = _files(side, file, bindings[0].imported)
                    reached.update(one.path for one in files)
                    pending += files
        return reached

    def offer_faults(self, old: Unit, new: Unit) -> Iterator[str]:
        """What other modules get from this one, besides the definitions that have entries of their own."""
        matching, file = self._matching, old.file
        passed_on = {one.imported.exported_as for one in old.contents.bindings} | set(file.exports)
        if re.search(file.meaning.facade, file.path):
            passed_on |= {one.imported.alias for one in old.contents.bindings}
        for binding in old.contents.bindings:
            if binding.imported.name == "*" and ({"*"} & passed_on or file.meaning.last_binding_wins):
                for other in _files(matching.old, file, binding.imported):
                    passed_on |= set(other.exports or other.module.by_name) - {"default", ""}
        for name in sorted(passed_on - {"*"}):
            if "." not in name and (name or name in file.exports):
                yield from self._offer_faults(old, new, name)

    def _offer_faults(self, old: Unit, new: Unit, name: str) -> Iterator[str]:
        matching = self._matching
        was = matching.old.offered(old, (name,))
        if was is None:
            return
        path, qualified = matching.successor(was)
        names = [name]
        if name == exported_as(was.name).rpartition(".")[2] and was.path:
            names.insert(0, exported_as(qualified).rpartition(".")[2])
        elif was.path and not was.name:
            names += [one.imported.alias for one in new.contents.bindings if one.imported.alias]
        listed = name in old.file.exports and bool(new.file.exports) and not old.file.meaning.hides_names
        offers = [matching.new.offered(new, (one,)) for one in names if not listed or one in new.file.exports]
        if any(now and now.rest == was.rest and matching.corresponds(was, now) for now in offers):
            return
        own = old.file.unit(was.name) if was.path == old.file.path else None
        has_left = own is not None and (own not in matching.pairs or path != new.file.path)
        now = matching.new.offered(new, (name,))
        if now and not matching.corresponds(was, now) and not (own and own not in matching.pairs):
            yield f"what it offers as `{name or 'module.exports'}` was {was} and is {now}"
        elif not has_left:
            yield f"it no longer offers `{name or 'module.exports'}`"

    def order_faults(self, pairs: Mapping[Unit, Unit]) -> dict[Unit, str]:
        """The new units that are evaluated before or after something else than they were, where that matters."""
        groups: dict[tuple[Unit, Unit], list[tuple[Unit, Unit]]] = {}
        for old, new in pairs.items():
            if old.parent and new.parent:
                groups.setdefault((old.parent, new.parent), []).append((old, new))
        faults: dict[Unit, str] = {}
        for (old_scope, new_scope), units in groups.items():
            items: list[tuple[int, int, Unit | SgNode]] = [
                (old.offset, new.offset, new) for old, new in units
            ]
            statements = old_scope.contents.statements, new_scope.contents.statements
            if self._matching.pairs.get(old_scope) is new_scope and len(statements[0]) == len(statements[1]):
                items += [(_offset(old), _offset(new), new) for old, new in zip(*statements, strict=True)]
            items.sort(key=lambda item: item[0])
            if items != sorted(items, key=lambda item: item[1]):
                faults |= self._swaps(new_scope, items)
        return faults

    def _swaps(self, scope: Unit, items: list[tuple[int, int, Unit | SgNode]]) -> dict[Unit, str]:
        steps = [(offset, item, self._step(scope, item)) for _, offset, item in items]
        faults: dict[Unit, str] = {}
        for (first_at, first, earlier), (second_at, second, later) in combinations(steps, 2):
            if first_at < second_at or not _conflict(earlier, later, scope.file.meaning.runs_on_import):
                continue
            for item, other, word in ((second, first, "before"), (first, second, "after")):
                if isinstance(item, Unit):
                    name = f"`{other.short_name}`" if isinstance(other, Unit) else "a statement"
                    faults[item] = f"it now comes {word} {name}, and the order may matter"
                    break
        return faults

    def _step(self, scope: Unit, item: Unit | SgNode) -> _Step:
        meaning = scope.file.meaning
        if not isinstance(item, Unit):
            walked = scope.walk([item], set(), set())
            stores = walked.acts or not walked.bound or scope.kind != "class"
            return _Step(frozenset(walked.bound), _read_by([walked]), stores, "", False)
        parts = [item, *item.descendants()]
        acts = any(part.walked.acts or (part.unknown_attribute and meaning.runs_on_import) for part in parts)
        if item.kind == "class" and re.search(meaning.supertypes, item.heading):
            acts = acts or bool(self._mentions.in_code(item.file, meaning.sees_order))
        reads = _read_by([part.walked for part in parts])
        return _Step(frozenset(item.names), reads, acts, item.kind, item.kind in meaning.hoisted)


def may_bring_methods(side: Side, file: File, imported: Import) -> bool:
    referent = side.follow(file, imported, ())
    unit = side.unit(referent)
    return not referent.path or (unit is not None and unit.kind == "trait")


def _traits(side: Side, file: File, imports: list[list[Binding]]) -> set[str]:
    unnamed = (bindings[0].imported for bindings in imports if not _is_used(file, bindings))
    return {
        str(side.follow(file, one, ())).strip("`") for one in unnamed if may_bring_methods(side, file, one)
    }


def unnamed_imports(file: File) -> list[Import]:
    return [one.imported for one in file.module.contents.bindings if not _is_used(file, [one])]


def _conflict(earlier: _Step, later: _Step, redefines: bool) -> bool:
    """`later` now comes first."""
    if earlier.names & later.names and redefines:
        return True
    if earlier.is_hoisted or later.is_hoisted:
        return False
    if earlier.names & later.reads or later.names & earlier.reads or later.acts:
        return True
    return earlier.acts and bool(later.reads) and not later.kind


def _read_by(parts: list[Walked]) -> frozenset[str]:
    tokens = (token for walked in parts for token in walked.tokens if token.kind == "name")
    return frozenset(token.text for token in tokens if token.eager and not token.local and not token.aside)


def _offset(node: SgNode) -> int:
    return node.range().start.index


def _files(side: Side, file: File, imported: Import) -> list[File]:
    target = side.resolve(file, imported)
    return [found for found in map(side.file, target.paths) if found] if target else []


def _is_used(file: File, bindings: list[Binding]) -> bool:
    """Whether the file's own code names something that the imports bind."""
    for binding in bindings:
        imported = binding.imported
        if imported.name == "*" and not file.meaning.imports_methods:
            return True
        name = imported.alias.partition(".")[0]
        if name and (_names(file, name) or _names(file.whole_for(name), name)):
            return True
    return False


def _names(file: File, name: str) -> bool:
    units = (unit for unit in (file.module, *file.units) if name in unit.own_text)
    return any(token.text == name for unit in units for token in unit.tokens)


def _statements_before(scope: Unit, binding: Binding) -> int:
    quiet = scope.file.meaning.quiet_statement
    earlier = (node for node in scope.contents.statements if _offset(node) < binding.offset)
    return sum(not re.match(quiet, node.text()) for node in earlier)
