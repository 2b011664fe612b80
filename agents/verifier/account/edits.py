"""Describes an edit: its lines, its shape, and what it does to a signature."""

import hashlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from ast_grep_py import SgNode

from agents.languages.nodes import first_line, parts
from agents.verifier.account.matching import Matching
from agents.verifier.account.tokens import Token
from agents.verifier.account.units import Unit

_EXACTLY_DIFFED = 1_500  # tokens; past this, the commonest ones are not used to align the two sides
_LONGEST_QUOTE = 120


@dataclass(frozen=True)
class Edit:
    lines: tuple[int, ...]
    shape: str
    is_in_heading: bool
    is_in_body: bool


def shape_of(*description: Hashable) -> str:
    return hashlib.sha256(repr(description).encode(errors="replace")).hexdigest()[:12]


def lines_of(tokens: list[Token]) -> tuple[int, ...]:
    """Those that hold more than brackets."""
    telling = (token for token in tokens if token.kind not in ("open", "close") and not token.aside)
    return tuple(sorted({first_line(token.node) for token in telling if token.text not in "(){}[],;"}))


def edit_between(matching: Matching, old: Unit, new: Unit) -> Edit:
    before, after = ([token for token in unit.tokens if not token.aside] for unit in (old, new))
    old_keys = [_key(matching, old, token, is_old=True) for token in before]
    new_keys = [_key(matching, new, token, is_old=False) for token in after]
    lines: set[int] = set()
    hunks: set[tuple[tuple[str, ...], tuple[str, ...]]] = set()
    offsets = []
    for old_start, old_end, start, end in _hunks(old_keys, new_keys):
        changed = (*before[old_start:old_end], *after[start:end])
        if hunks and end == len(after) and all(token.kind == "close" for token in changed):
            continue  # the end of something whose start was seen
        touched = lines_of(after[start:end])
        # Where code was only taken out, what matters is whether the place was reached.
        touched = touched or _next_line(after[end:]) or _next_line(after[start::-1])
        lines.update(touched)
        offsets += [token.node.range().start.index for token in after[start : max(end, start + 1)]]
        hunks.add((_blurred(before[old_start:old_end]), _blurred(after[start:end])))
    body = new.definition.body if new.definition else None
    body_start = body.range().start.index if body else 0
    is_in_heading = any(offset <= body_start for offset in offsets)
    is_in_body = any(offset > body_start for offset in offsets)
    return Edit(tuple(sorted(lines)), shape_of(*sorted(hunks)), is_in_heading, is_in_body)


def _next_line(tokens: list[Token]) -> tuple[int, ...]:
    return next((lines for lines in (lines_of([token]) for token in tokens) if lines), ())


def _hunks(old: list[Hashable], new: list[Hashable]) -> Iterator[tuple[int, int, int, int]]:
    head = tail = 0
    shorter = min(len(old), len(new))
    while head < shorter and old[head] == new[head]:
        head += 1
    while tail < shorter - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    differ = SequenceMatcher(None, old, new, autojunk=len(new) > _EXACTLY_DIFFED)
    for action, old_start, old_end, start, end in differ.get_opcodes():
        if action != "equal":
            yield head + old_start, head + old_end, head + start, head + end


def _key(matching: Matching, unit: Unit, token: Token, is_old: bool) -> Hashable:
    """Equal for a name that only followed a rename or a move."""
    if token.kind == "defined":
        return None
    if token.kind != "name" or token.local:
        return token.chain or token.text
    referent = (matching.old if is_old else matching.new).referent(unit, token)
    place = matching.successor(referent) if is_old else (referent.path, referent.name)
    return place, referent.rest


def _blurred(tokens: list[Token]) -> tuple[str, ...]:
    """Without what differs from site to site when one edit is made in many places."""
    words = []
    for token in tokens:
        is_value = token.kind == "string" or token.text[:1].isdigit()
        if is_value or (token.local and len(token.chain) == 1):
            words.append("_")
        elif token.kind not in ("open", "close"):
            words.append((token.chain or (token.text,))[-1])
    return tuple(words)


def heading_changes(old: Unit, new: Unit) -> list[str]:
    """Changed decorators, parameters and defaults, in words."""
    changes = [f"it lost `{_short(text)}`" for text in old.attributes if text not in new.attributes]
    changes += [f"it gained `{_short(text)}`" for text in new.attributes if text not in old.attributes]
    if not changes and old.attributes != new.attributes:
        changes.append("its decorators are in another order")
    before, after = _parameters(old), _parameters(new)
    if list(before) != list(after):
        changes.append(
            f"its signature was `({_short(', '.join(before))})` and is `({_short(', '.join(after))})`"
        )
    for name, default in after.items():
        if name in before and before[name] != default:
            was, now = (f"`{_short(text)}`" if text else "none" for text in (before[name], default))
            changes.append(f"the default of `{name}` was {was} and is {now}")
    if not changes and before == after and old.heading != new.heading and old.short_name == new.short_name:
        changes.append(f"its signature was `{_short(old.heading)}` and is `{_short(new.heading)}`")
    return changes


def _parameters(unit: Unit) -> dict[str, str]:
    """The default of each, or the empty text."""
    if unit.definition is None:
        return {}
    node = unit.definition.node
    listed = (node.field("value") or node.field("right") or node).field("parameters")
    return dict(map(_parameter, parts(listed))) if listed else {}


def _parameter(node: SgNode) -> tuple[str, str]:
    default = node.field("value") or node.field("right")
    if default is None and node.kind() != "typed_parameter":
        return " ".join(node.text().split()), ""
    return parts(node)[0].text(), " ".join(default.text().split()) if default else ""


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
