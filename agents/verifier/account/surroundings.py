"""What can make equal code do something else: its file, its class, and who may see it."""

import re
from collections.abc import Iterator

from agents.verifier.account.loading import may_bring_methods, unnamed_imports
from agents.verifier.account.matching import Matching
from agents.verifier.account.proof import Prover
from agents.verifier.account.renames import lineage
from agents.verifier.account.units import CONTAINERS, Unit


def surrounding_faults(matching: Matching, prover: Prover, old: Unit, new: Unit) -> Iterator[str]:
    meaning = old.file.meaning
    if old.file.settings != new.file.settings:
        setting = min(old.file.settings ^ new.file.settings).split("\n")[-1] or "import"
        yield f"its file is compiled or loaded in another way (`{setting}`)"
    if old.file.path != new.file.path:
        seen = new.search(meaning.sees_file)
        if not seen and old.file.folder != new.file.folder:
            seen = new.search(meaning.sees_folder)
        if seen:
            yield f"it moved, and `{seen}` depends on where it is"
    if new.visibility < old.visibility:
        yield "it is less visible than it was"
    elif new.visibility > old.visibility == 0 and old.kind == "method" and not old.is_static:
        yield "it is no longer private, so it may override or be overridden"
    yield from _annotation_faults(old, new)
    if matching.moved_alone(old, new):
        yield from _move_faults(matching, prover, old, new)
    if new.kind in CONTAINERS:
        yield from _member_faults(matching, new)


def _annotation_faults(old: Unit, new: Unit) -> Iterator[str]:
    was_lazy, is_lazy = old.file.has_lazy_annotations, new.file.has_lazy_annotations
    if was_lazy == is_lazy:
        return
    annotations = [token for token in new.tokens if token.annotates]
    if annotations and (was_lazy or new.unknown_attribute or not all(token.aside for token in annotations)):
        yield "its annotations are evaluated at another time"


def _move_faults(matching: Matching, prover: Prover, old: Unit, new: Unit) -> Iterator[str]:
    meaning = old.file.meaning
    if old.parent is None or new.parent is None:
        return
    if old.parent.kind == new.parent.kind == "impl":
        if prover.difference(old.parent, new.parent):
            yield f"it moved to `{new.parent.heading}`"
    elif old.parent.kind not in ("module", "mod") or new.parent.kind not in ("module", "mod"):
        yield from _class_faults(matching, old, new)
    elif old.parent.attributes != new.parent.attributes:
        yield "it moved to a module with other attributes"
    if meaning.runs_on_import and old.unknown_attribute:
        yield f"it moved, and `{old.unknown_attribute}` runs only when its module is imported"
    if not old.owner and re.match(meaning.special_name, old.short_name):
        yield "it moved, and the language looks for it in its module"
    if (
        old.kind != "class"
        and old.short_name in old.file.exports.values()
        and new.search(meaning.sees_receiver)
    ):
        yield "it moved, and it uses `this`"
    is_function = new.definition is not None and new.definition.body is not None
    homes = _homes(matching, new) - ({new.file.path} if is_function else set())
    if new.walked.acts and not new.kind and homes:
        yield "it moved, so the call that gives its value is made at another time"
    family = lineage(matching.new, new)[0] if new.kind == "class" else []
    if any(re.search(meaning.sees_order, one.text) for one in family):
        yield "it moved, and a base class registers it only when its module is imported"
    if meaning.imports_methods:
        had = {one.imported.name for one in old.file.module.contents.bindings}
        for imported in unnamed_imports(new.file):
            if imported.name not in had and may_bring_methods(matching.new, new.file, imported):
                yield f"it moved to where `{imported.module}::{imported.name}` may decide what a method means"


def _class_faults(matching: Matching, old: Unit, new: Unit) -> Iterator[str]:
    """Only a static member means the same in another class."""
    meaning = old.file.meaning
    if "class" not in meaning.member_scopes or not old.is_static or old.search(r"\bsynchronized\b"):
        yield f"it moved from `{old.owner or 'the module'}` to `{new.owner or 'the module'}`"
    elif any(one.parent and re.search(meaning.supertypes, one.parent.heading) for one in (old, new)):
        for token in new.tokens:
            is_member = token.kind == "name" and (token.text[0].islower() or token.text.isupper())
            if is_member and not token.local and matching.new.referent(new, token).name.startswith("?"):
                yield f"it moved, and `{token.text}` may be inherited from another class"


def _homes(matching: Matching, unit: Unit) -> set[str]:
    """The project's files whose names are used when the unit is evaluated."""
    names = (token for token in unit.tokens if token.kind == "name" and token.eager)
    used = (token for token in names if not token.local and not token.annotates)
    return {matching.new.referent(unit, token).path for token in used} - {""}


def _member_faults(matching: Matching, new: Unit) -> Iterator[str]:
    """Nothing that is there calls a new method, unless it takes the place of another."""
    meaning = new.file.meaning
    inherits = re.search(meaning.supertypes, new.heading) is not None
    for member in new.members:
        origin = matching.origins.get(member)
        if origin and not matching.moved_alone(origin, member):
            continue
        if origin and new.kind == "impl":
            continue
        is_special = member.kind == "constructor" or re.match(meaning.special_name, member.short_name)
        is_overload = len(new.by_name.get(member.short_name, ())) > 1
        can_override = inherits and (member.visibility > 0 or not meaning.member_scopes >= {"class"})
        if is_special or is_overload or can_override:
            yield f"it gained `{member.short_name}`, which may be called in place of another"
