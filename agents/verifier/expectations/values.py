"""What is known about a value in a test without running it."""

import re
from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from agents.verifier.expectations.terms import Term

_NOTHING = ("", "null", "false")


@dataclass(frozen=True, eq=False)
class Closure:
    function: Term
    scope: "ChainMap[str, Value]"


@dataclass(frozen=True, eq=False)
class Value:
    shape: int  # equal for values that are written or worked out in the same way
    stated: frozenset[str] = frozenset()  # the literals and named constants that it consists of
    inputs: frozenset[str] = frozenset()  # those that went into the calls that it came from
    calls: frozenset[str] = frozenset()  # the functions and attributes that it came from
    computed: bool = False  # some of it comes from code that is not the test's own
    vague: bool = False  # it is some part of `stated`, and it is not known which
    key: str | None = None  # in the record or call that holds it
    items: tuple["Value", ...] | None = None  # of a list or record
    type_name: str = ""  # of a record whose type the tests define
    spaced: str = ""  # a literal with the spaces at its ends, which matter once it is joined to another
    operator: str = ""
    operands: tuple["Value", ...] = ()
    closures: tuple[Closure, ...] = field(default=(), repr=False)  # the functions in it

    @property
    def text(self) -> str | None:
        """Of a single literal."""
        if self.computed or self.vague or self.items is not None or len(self.stated) != 1:
            return None
        return min(self.stated)

    @property
    def truth(self) -> bool | None:
        """Whether it holds as a condition, where the test's own values settle that."""
        truths = [operand.truth for operand in self.operands]
        if self.operator == "not":
            return None if truths[0] is None else not truths[0]
        if self.operator in ("and", "or"):
            settles = self.operator == "or"
            if settles in truths:
                return settles
            return None if None in truths else not settles
        if self.operator in ("==", "!=") and len(self.operands) == 2:
            same = _are_the_same(*self.operands)
            return None if same is None else same == (self.operator == "==")
        if self.operator or self.text not in (*_NOTHING, "true"):
            return None
        return self.text == "true"

    @property
    def closure(self) -> Closure | None:
        """Of a value that is itself a function."""
        return self.closures[0] if self.closures and self.items is None and not self.vague else None

    def part(self, key: str) -> "Value":
        """An attribute or item."""
        for item in self.items or ():
            if item.key == key:
                return replace(item, key=None)
        if self.items and key.isdecimal() and int(key) < len(self.items):
            return replace(self.items[int(key)], key=None)
        return self if self.vague else result_of(key, [self])

    def any_part(self) -> "Value":
        if self.stated or self.closures:
            return replace(self, vague=True, items=None, key=None)
        return result_of("", [self])


UNKNOWN = Value(0, computed=True)


def _are_the_same(one: Value, other: Value) -> bool | None:
    """Only beside a value that stands for "none", as in `want != nil`. Others can be spelt in several ways."""
    if one.text is None or other.text is None or one.operator or other.operator:
        return None
    empty = [value.text in _NOTHING for value in (one, other)]
    if all(empty):
        return True if one.text == other.text else None
    return False if any(empty) and "0" not in (one.text, other.text) else None


def constant(text: str) -> Value:
    return Value(hash(text.strip()), frozenset([text.strip()]), spaced=text)


def function(term: Term, scope: ChainMap[str, Value]) -> Value:
    return Value(hash(term.text), computed=True, closures=(Closure(term, scope),))


def collection(items: Sequence[Value]) -> Value:
    return Value(
        shape=hash(tuple((item.key, item.shape) for item in items)),
        stated=union(item.stated for item in items) if items else frozenset([""]),
        inputs=union(item.inputs for item in items),
        calls=union(item.calls for item in items),
        computed=any(item.computed for item in items),
        vague=any(item.vague for item in items),
        items=tuple(items),
        closures=tuple(closure for item in items for closure in item.closures),
    )


def result_of(name: str, arguments: Sequence[Value]) -> Value:
    """What code outside the tests makes of these."""
    return Value(
        shape=hash((name, *(argument.shape for argument in arguments))),
        inputs=union(argument.stated | argument.inputs for argument in arguments),
        calls=union(argument.calls for argument in arguments) | {name} - {""},
        computed=True,
    )


def operation(operator: str, operands: Sequence[Value]) -> Value:
    texts = [operand.spaced or operand.text for operand in operands if operand.text is not None]
    if operator == "+" and len(texts) == len(operands) and not all(text.isdecimal() for text in texts):
        return constant(re.sub(" +", " ", "".join(texts)))
    whole = collection(operands)
    if whole.computed and operator != "+":  # the pieces of a text that is put together are still stated
        whole = result_of("", operands)
    return replace(
        whole, shape=hash((operator, whole.shape)), items=None, operator=operator, operands=tuple(operands)
    )


def union(sets: Iterable[frozenset[str]]) -> frozenset[str]:
    return frozenset[str]().union(*sets)
