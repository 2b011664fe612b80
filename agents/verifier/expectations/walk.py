"""One walk through a test's code: where it stands, and what it has met so far."""

from collections import ChainMap, Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from agents.verifier.expectations.assertions import Expectation
from agents.verifier.expectations.terms import Term
from agents.verifier.expectations.values import UNKNOWN, Closure, Value, result_of

SELF = ("self", "this", "cls")
_MOST_STEPS = 400_000  # for one test

Exercise = tuple[str, frozenset[str]]  # a call whose error would fail the test, with the literals behind it
Step = Callable[["Walk", Term], Value | None]


class TooLong(Exception):
    """Loops and helpers multiply, so reading a test has a limit."""


@dataclass
class Reading:
    """What one test does."""

    expectations: Counter[Expectation] = field(default_factory=Counter)
    calls: list[str] = field(default_factory=list)
    literals: list[str] = field(default_factory=list)  # that were given to code outside the tests
    exercised: set[Exercise] = field(default_factory=set)
    complete: bool = True


@dataclass
class Walk:
    steps: Mapping[str, Step]  # for each kind of term
    helper: Callable[[str], Value | None]  # looks a name up in the other files of tests
    scope: ChainMap[str, Value]
    reading: Reading
    case_names: set[str] = field(default_factory=set)  # the variables that differ from case to case
    avoidable: bool = False  # whether the test could pass without coming here
    left: Value | None = None  # set from a `return` to the end of its block
    _active: list[Term] = field(default_factory=list)
    _taken: int = 0

    def value(self, term: Term) -> Value:
        self._taken += 1
        if self._taken > _MOST_STEPS:
            raise TooLong
        return self.steps[term.kind](self, term) or UNKNOWN

    def lookup(self, name: str) -> Value | None:
        return self.scope.get(name) or self.helper(name)

    def expect(self, found: Sequence[Expectation]) -> None:
        if self.avoidable:
            found = [replace(one, avoidable=True) for one in found]
        self.reading.expectations.update(found)

    def assign(self, target: Term, value: Value) -> None:
        if target.kind == "name":
            self.scope[target.text] = replace(value, key=None) if value.key else value
        elif target.kind == "member" and target.parts[0].text in (*SELF, "exports"):
            self.scope[target.text] = value
        elif target.kind == "data":
            is_known = value.items is not None or value.vague
            for index, part in enumerate(target.parts):
                if part.kind == "keyed":
                    self.assign(part.parts[0], value.part(part.text))
                else:
                    self.assign(part, value.part(str(index)) if is_known else result_of("", [value]))

    @contextmanager
    def avoidable_if(self, condition: bool) -> Iterator[None]:
        before = self.avoidable
        self.avoidable = before or condition
        yield
        self.avoidable = before

    def observed(self, steps: Callable[[], object]) -> Value:
        """Takes the steps, and gives all that they call as one value."""
        calls, literals = len(self.reading.calls), len(self.reading.literals)
        steps()
        self.left = None
        called = frozenset(self.reading.calls[calls:])
        given = frozenset(self.reading.literals[literals:])
        return Value(hash((called, given)), inputs=given, calls=called, computed=True)

    def enter(self, closure: Closure, arguments: Mapping[Term | str, Value]) -> Value:
        parameters, body = closure.function.parts[:2]
        if closure.function in self._active:
            return UNKNOWN
        outer, avoidable = self.scope, self.avoidable
        self.scope = closure.scope.new_child()
        self._active.append(closure.function)
        for parameter in parameters.parts:
            value = arguments.get(parameter) or arguments.get(parameter.text)
            if value is None:
                has_default = parameter.kind == "name" and parameter.parts
                value = self.value(parameter.parts[0]) if has_default else UNKNOWN
            target = parameter.parts[0] if parameter.kind == "rest" else parameter
            self.assign(target, value)
            if value.stated or value.inputs:
                self.case_names |= target.names()
        last = self.value(body)
        result, self.left = self.left or last, None
        self._active.pop()
        self.scope, self.avoidable = outer, avoidable
        return result
