"""The steps of a walk that state, name and combine values."""

from dataclasses import replace

from agents.verifier.expectations.assertions import links_of
from agents.verifier.expectations.calls import asserted
from agents.verifier.expectations.plain_data import length_of
from agents.verifier.expectations.terms import Term
from agents.verifier.expectations.values import (
    UNKNOWN,
    Value,
    collection,
    constant,
    function,
    operation,
    result_of,
)
from agents.verifier.expectations.walk import SELF, Step, Walk

_ALIASES = {"IOError": "OSError", "EnvironmentError": "OSError"}
_MAKES_MOCKS = ("jest", "vi", "vitest")


def _literal(walk: Walk, term: Term) -> Value:
    return constant(term.text)


def _name(walk: Walk, term: Term) -> Value:
    if term.text in SELF:
        return UNKNOWN
    known = walk.lookup(term.text)
    if known:
        return known
    if term.text[:1].isupper():
        return constant(_ALIASES.get(term.text, term.text))
    return result_of(_MAKES_MOCKS[0] if term.text in _MAKES_MOCKS else term.text, [])


def _member(walk: Walk, term: Term) -> Value | None:
    if asserted(walk, term):
        return None
    owner = term.parts[0]
    if owner.text in SELF:
        return walk.lookup(term.text) or result_of(term.text, [])
    is_imported = not any(map(walk.lookup, owner.names())) and not _has_call(owner)
    if is_imported and term.text[:1].isupper():
        return walk.helper(term.text) or constant(term.text)
    whole = walk.value(owner)
    return length_of(term.text, whole) or whole.part(term.text)


def _has_call(term: Term) -> bool:
    return term.kind == "call" or any(map(_has_call, term.parts))


def _index(walk: Walk, term: Term) -> Value:
    whole, index = map(walk.value, term.parts)
    if whole.items is None:
        return whole if whole.vague else result_of("", [whole, index])
    return whole.part(index.text) if index.text is not None else whole.any_part()


def _operator(walk: Walk, term: Term) -> Value:
    return operation(term.text, [walk.value(part) for part in term.parts])


def _data(walk: Walk, term: Term) -> Value:
    items: list[Value] = []
    for part in term.parts:
        value = walk.value(part)
        items += value.items if part.kind == "rest" and value.items else [value]
    return replace(collection(items), type_name=term.text)


def _rest(walk: Walk, term: Term) -> Value:
    return walk.value(term.parts[0])


def _keyed(walk: Walk, term: Term) -> Value:
    return replace(walk.value(term.parts[0]), key=term.text)


def _bind(walk: Walk, term: Term) -> None:
    target, value = term.parts
    if links_of(value)[0].word != "require":  # what is imported stays unknown, wherever it comes from
        walk.assign(target, walk.value(value))


def _function(walk: Walk, term: Term) -> Value:
    value = function(term, walk.scope)
    if not term.text:
        return value
    earlier = walk.scope.maps[0].get(term.text)
    if earlier and term.parts[0].text:  # methods may share a name, where a function takes another's place
        others = (closure for closure in earlier.closures if closure.function is not term)
        value = replace(value, closures=(*value.closures, *others))
    walk.scope[term.text] = value
    return value


def _class(walk: Walk, term: Term) -> None:
    outer, walk.scope = walk.scope, walk.scope.new_child()
    walk.value(term.parts[0])
    for name, value in walk.scope.maps[0].items():
        outer.setdefault(name, value)  # for subclasses
        outer[f"{term.text}.{name}"] = value
    walk.scope = outer


STEPS: dict[str, Step] = {
    "literal": _literal,
    "name": _name,
    "member": _member,
    "index": _index,
    "operator": _operator,
    "data": _data,
    "rest": _rest,
    "keyed": _keyed,
    "bind": _bind,
    "function": _function,
    "class": _class,
}
