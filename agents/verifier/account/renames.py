"""Whether anything could see that a definition has a new name."""

import re
from collections.abc import Iterator

from agents.verifier.account.matching import Matching, name_pairs
from agents.verifier.account.mentions import Mentions
from agents.verifier.account.names import Side
from agents.verifier.account.tokens import Token
from agents.verifier.account.units import CONTAINERS, File, Unit, exported_as


class Renames:
    def __init__(self, matching: Matching, before: Mentions, after: Mentions) -> None:
        self._matching, self._before, self._after = matching, before, after
        self._faults: dict[Unit, str] = {}
        self._methods: dict[tuple[str, str], list[Unit]] = {}
        for old, new in matching.pairs.items():
            if old.owner and new.owner and old.kind != "constructor" and old.short_name != new.short_name:
                self._methods.setdefault((old.short_name, new.short_name), []).append(old)

    def member_follows(self, file: File, old: str, new: str) -> bool:
        """Whether `.old` became `.new` because the one method of that name did. `file` is on the old side."""
        if old == new:
            return True
        renamed = [unit for unit in self._methods.get((old, new), ()) if _reaches(unit, file)]
        return bool(renamed) and not any(self.fault(unit) for unit in renamed)

    def fault(self, old: Unit) -> str:
        """Why the rename is more than a change of name. Empty if it is not, or if there was none."""
        new = self._matching.pairs[old]
        if old.names == new.names:
            return ""
        if old not in self._faults:
            pairs = [] if old.kind == "constructor" else name_pairs(old, new)
            reasons = (
                f"renamed from `{before}`, but {reason}"
                for before, after in pairs
                if before != after
                for reason in self._reasons(old, new, exported_as(before), exported_as(after))
            )
            self._faults[old] = next(reasons, "")
        return self._faults[old]

    def _reasons(self, old: Unit, new: Unit, before: str, after: str) -> Iterator[str]:
        meaning = old.file.meaning
        if re.match(meaning.special_name, before) or re.match(meaning.special_name, after):
            yield "the language or its tools call it by name"
        if old.unknown_attribute:
            yield f"`{old.unknown_attribute}` may read its name"
        places = (
            self._after.unreadable(new.file, before)
            or self._after.in_strings(new.file, before)
            or self._before.in_strings(old.file, after)
            or self._after.built(new.file, before)
            or self._after.built(new.file, after)
        )
        if places:
            yield f"{places} may look it up by a string"
        reads_name = rf"\b{re.escape(after)}\.(__(qual)?name__|name\b|class\.get\w*Name)"
        if self._after.matching(new.file, after, reads_name):
            yield "the program reads its name"
        if old.kind in CONTAINERS or old.kind in ("struct", "type"):
            yield from self._reasons_of_type(old, before)
        elif old.owner:
            yield from self._reasons_of_member(old, new, before, after)

    def _reasons_of_type(self, old: Unit, name: str) -> Iterator[str]:
        meaning = old.file.meaning
        family, outside = lineage(self._matching.old, old)
        if outside and meaning.runs_on_import:
            yield f"`{outside}` may read the names of its subclasses"
        if any(part.search(meaning.sees_own_name) for one in family for part in (one, *one.members)):
            yield "it reads its own name"
        if self._after.in_code(old.file, meaning.reflection) and self._after.in_code(
            old.file, meaning.sees_own_name
        ):
            holder = self._after.in_code(old.file, rf"\b(visit|handle|on|render|do)_?{re.escape(name)}\b")
            if holder:
                yield f"{holder} may choose a method by that name"

    def _reasons_of_member(self, old: Unit, new: Unit, before: str, after: str) -> Iterator[str]:
        meaning = old.file.meaning
        if not old.kind and not old.is_static:
            yield "a field's name shows when its object is serialised"
        if re.match(meaning.accessor, before) and self._after.in_code(new.file, meaning.serialiser):
            yield "its name may become a key when its object is serialised"
        if before in meaning.common_members or after in meaning.common_members:
            yield "built-in types have a member of that name"
        is_bound_early = bool(meaning.member_scopes & {"class"}) and (old.is_static or not old.visibility)
        if old.parent and old.parent.definition and not is_bound_early:
            outside = lineage(self._matching.old, old.parent)[1]
            is_checked = not meaning.common_members and not _may_override(old)
            if outside and not is_checked:
                yield f"`{outside}` may call it by name"
            if old.parent.unknown_attribute:
                yield f"`{old.parent.unknown_attribute}` may read its name"
        for unit, token in self._after.tokens(new.file, before):
            if _is_member(unit, token, before) and _reaches(new, unit.file) and _may_mean(new, unit, token):
                yield f"{unit.file.path} still has a member of that name"
        for unit, token in self._before.tokens(old.file, after):
            if _is_member(unit, token, after) and _reaches(old, unit.file):
                yield f"{unit.file.path} already had a member `{after}`"


def lineage(side: Side, unit: Unit) -> tuple[list[Unit], str]:
    """A type with its supertypes in the project, and the name of an unknown supertype outside it, if any."""
    family, outside = [unit], ""
    for one in family:
        if not re.search(one.file.meaning.supertypes, one.heading) or not one.body:
            continue
        for token in _supertypes(one, one.body.range().start.index):
            referent = side.referent(one, token)
            base = side.unit(referent)
            if base and base not in family and base.kind:
                family.append(base)
            elif not base and not re.match(one.file.meaning.plain_base, referent.name.lstrip("?")):
                outside = outside or ".".join(token.chain)
    return family, outside


def _supertypes(unit: Unit, body_start: int) -> Iterator[Token]:
    """The names in a type's heading, less its decorators and what stands in angle or square brackets."""
    depth = 0
    start = unit.definition.node.range().start.index if unit.definition else 0
    for token in unit.tokens:
        offset = token.node.range().start.index
        if token.kind in ("open", "close") or offset < start:
            continue
        if offset >= body_start:
            return
        depth += (token.text in ("<", "[")) - (token.text in (">", "]"))
        in_attribute = (token.node.parent() or token.node).kind().endswith(("annotation", "decorator"))
        if token.kind == "name" and not depth and not in_attribute:
            yield token


def _may_override(method: Unit) -> bool:
    """With `@Override`, or in a trait's `impl`, the compiler checks the new name against the supertype."""
    return method.parent is not None and method.parent.kind != "impl" and "@Override" not in method.attributes


def _is_member(unit: Unit, token: Token, name: str) -> bool:
    if token.kind == "defined":
        return token.text == name and bool(unit.owner)
    return name in token.chain[1:] or (token.kind in ("member", "word") and token.text == name)


def _may_mean(method: Unit, unit: Unit, token: Token) -> bool:
    """A compiler refuses a call of a method that is gone, so there only what is dispatched at run time counts."""
    if method.file.meaning.common_members:
        return True
    if token.kind != "defined":
        return unit.kind in ("type", "interface")
    owners = [one.parent for one in (method, unit) if one.parent and one.parent.definition]
    is_abstract = any(owner.kind in ("interface", "trait") for owner in owners)
    inherits = any(re.search(owner.file.meaning.supertypes, owner.heading) for owner in owners)
    return is_abstract or inherits or unit.owner == method.owner


def _reaches(method: Unit, file: File) -> bool:
    """Whether code in the file could call it."""
    meaning = method.file.meaning
    if file.meaning is not meaning:
        return False
    if method.short_name.startswith("#") or (
        meaning.visibilities[:1] == ("private",) and not method.visibility
    ):
        return file is method.file
    is_outside_its_type = method.parent is not None and method.parent.definition is None
    return (
        file.folder == method.file.folder if is_outside_its_type and method.short_name[0].islower() else True
    )
