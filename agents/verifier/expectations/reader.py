"""Steps through a file of tests without running it, to find what each test expects."""

import re
from collections import ChainMap, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from agents.verifier.expectations import assertions
from agents.verifier.expectations.assertions import Expectation, is_failure, links_of
from agents.verifier.expectations.cases import Arguments, cases_of, rows_of, spread
from agents.verifier.expectations.plain_data import entry, plain_data
from agents.verifier.expectations.terms import Term
from agents.verifier.expectations.values import (
    UNKNOWN,
    Closure,
    Value,
    collection,
    constant,
    function,
    operation,
    result_of,
)

OUTSIDE_TESTS = -1
_MOST_STEPS = 400_000  # for one test
_SELF = ("self", "this", "cls")
_HOOK = re.compile(r"set_?up\w*|tear_?down\w*|TestMain", re.IGNORECASE)
# `module.function` may be one of the source, unless either name says otherwise.
_HELPERS = re.compile(r"(test|help|util|common|support)\w*\.|\._?(assert|check|verify|expect)", re.IGNORECASE)
_CATCHES_ASSERTIONS = re.compile(r"^$|\b(Assertion\w*|(Base)?Exception|Throwable|Error)\b")


class TooLong(Exception):
    """Loops and helpers multiply, so reading a test has a limit."""


@dataclass
class Reading:
    """What one test does."""

    expectations: set[Expectation] = field(default_factory=set)
    calls: list[str] = field(default_factory=list)
    literals: list[str] = field(default_factory=list)  # that were given to code outside the tests
    complete: bool = True


class Reader:
    def __init__(self, helper: Callable[[str], Value | None]) -> None:
        """`helper` looks a name up in the other files of tests."""
        self.readings: dict[int, Reading] = defaultdict(Reading)
        self.names: dict[str, Value] = {}  # what the file defines
        self._helper = helper
        self._scope = ChainMap(self.names)
        self._reading = self.readings[OUTSIDE_TESTS]
        self._waiting: deque[tuple[Term, ChainMap[str, Value]]] = deque()
        self._active: list[Term] = []
        self._case_names: set[str] = set()  # the variables that differ from case to case
        self._avoidable = False
        self._left: Value | None = None  # set from a `return` to the end of its block
        self._steps = 0

    def read_top_level(self, terms: Callable[[], Term]) -> None:
        with self._reading_for(OUTSIDE_TESTS):
            self._value(terms())

    def read_tests(self, every_function: bool) -> None:
        """`every_function` is for a language in which tests cannot be told from helpers."""
        for name, value in list(self.names.items()):
            if value.closure and (every_function or _HOOK.fullmatch(name)):
                with self._reading_for(OUTSIDE_TESTS):
                    self._enter(value.closure, {})
        while self._waiting:
            test, self._scope = self._waiting.popleft()
            with self._reading_for(int(test.text)):
                self._test(test.parts[0])

    @contextmanager
    def _reading_for(self, test: int) -> Iterator[None]:
        self._reading = self.readings[test]
        self._steps = 0
        self._left = None
        self._avoidable = False
        self._active, self._case_names = [], set()
        try:
            yield
        except (TooLong, RecursionError):
            self._reading.complete = False

    def _test(self, test: Term) -> None:
        if test.kind != "function":
            self._value(test)
            return
        for case in cases_of(test, self._value):
            for parameter in test.parts[0].parts:
                fixture = self._lookup(parameter.text)
                if parameter.text not in case and fixture and fixture.closure:
                    case.setdefault(parameter, result_of("", [self._enter(fixture.closure, {})]))
            errors = assertions.errors_declared_by(test)
            with self._avoidable_if(errors is not None):
                result = self._observed(partial(self._enter, Closure(test, self._scope), case))
            if errors is not None:
                self._expect([assertions.expectation("raises", [result, *map(self._value, errors)])])

    def _value(self, term: Term) -> Value:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise TooLong
        step: Callable[[Term], Value | None] = getattr(self, f"_on_{term.kind}")
        return step(term) or UNKNOWN

    def _lookup(self, name: str) -> Value | None:
        return self._scope.get(name) or self._helper(name)

    def _expect(self, found: Sequence[Expectation]) -> None:
        if self._avoidable:
            found = [replace(one, avoidable=True) for one in found]
        self._reading.expectations.update(found)

    def _on_literal(self, term: Term) -> Value:
        return constant(term.text)

    def _on_name(self, term: Term) -> Value:
        if term.text in _SELF:
            return UNKNOWN
        known = self._lookup(term.text)
        if known:
            return known
        return constant(term.text) if term.text[:1].isupper() else result_of(term.text, [])

    def _on_member(self, term: Term) -> Value | None:
        if self._asserted(term):
            return None
        owner = term.parts[0]
        if owner.text in _SELF:
            return self._lookup(term.text) or result_of(term.text, [])
        is_imported = not any(map(self._lookup, owner.names())) and not _has_call(owner)
        if is_imported and term.text[:1].isupper():
            return self._helper(term.text) or constant(term.text)
        return self._value(owner).part(term.text)

    def _on_index(self, term: Term) -> Value:
        whole, index = map(self._value, term.parts)
        if whole.items is None:
            return whole if whole.vague else result_of("", [whole, index])
        return whole.part(index.text) if index.text is not None else whole.any_part()

    def _on_operator(self, term: Term) -> Value:
        return operation(term.text, [self._value(part) for part in term.parts])

    def _on_data(self, term: Term) -> Value:
        return collection([self._value(part) for part in term.parts])

    def _on_keyed(self, term: Term) -> Value:
        return replace(self._value(term.parts[0]), key=term.text)

    def _on_bind(self, term: Term) -> None:
        target, value = term.parts
        if links_of(value)[0].word != "require":  # what is imported stays unknown, wherever it comes from
            self._assign(target, self._value(value))

    def _assign(self, target: Term, value: Value) -> None:
        if target.kind == "name":
            self._scope[target.text] = replace(value, key=None) if value.key else value
        elif target.kind == "member" and target.parts[0].text in (*_SELF, "exports"):
            self._scope[target.text] = value
        elif target.kind == "data":
            is_known = value.items is not None or value.vague
            for index, part in enumerate(target.parts):
                if part.kind == "keyed":
                    self._assign(part.parts[0], value.part(part.text))
                else:
                    self._assign(part, value.part(str(index)) if is_known else result_of("", [value]))

    def _on_function(self, term: Term) -> Value:
        value = function(term, self._scope)
        if term.text:
            self._scope[term.text] = value
        return value

    def _on_class(self, term: Term) -> None:
        outer, self._scope = self._scope, self._scope.new_child()
        self._value(term.parts[0])
        for name, value in self._scope.maps[0].items():
            outer.setdefault(name, value)  # for subclasses
        self._scope = outer

    def _on_test(self, term: Term) -> None:
        """Tests are read last, when everything that they may use is defined."""
        inner = term.parts[0]
        if inner.kind == "function":
            self._scope.setdefault(inner.text, function(inner, self._scope))
        loop_variables = {name: self._scope[name] for name in self._case_names if name in self._scope}
        self._waiting.append((term, self._scope.new_child(loop_variables)))

    def _on_leave(self, term: Term) -> None:
        self._left = self._value(term.parts[0]) if term.parts else UNKNOWN

    def _on_throw(self, term: Term) -> None:
        self._left = UNKNOWN

    def _on_block(self, term: Term) -> Value:
        last = UNKNOWN
        for part in term.parts:
            if part.kind == "function" and part.text:
                self._value(part)  # it may be called above its definition
        for index, part in enumerate(term.parts):
            if (
                part.kind == "if"
                and part.parts[1].kind == "leave"
                and any(map(is_failure, term.parts[index:]))
            ):
                # The only way round the failure below is for the condition to hold.
                self._expect(assertions.demands_of(self._value(part.parts[0]), True))
                break
            if part.kind == "try" and _leaves_on_error(part) and any(map(is_failure, term.parts[index:])):
                body = Term("block", parts=(part.parts[0], Term("throw")))
                self._value(Term("try", parts=(body, *part.parts[1:])))
                break
            last = self._value(part)
            if self._left:
                break
        return last

    def _on_if(self, term: Term) -> None:
        test, *branches = term.parts
        condition = self._value(test)
        fails = [_fails(branch) for branch in branches]
        if fails[0] != fails[1]:
            self._expect(assertions.demands_of(condition, fails[1]))
        is_expected = any(fails) or not self._case_names.isdisjoint(test.names())
        before, leaves, returned = self._avoidable, [], None
        for branch, failing in zip(branches, fails, strict=True):
            self._avoidable = before or not is_expected
            if not failing:
                self._value(branch)
            leaves.append(self._left is not None)
            returned, self._left = returned or self._left, None
        self._avoidable = before or (any(leaves) and not is_expected)
        self._left = returned if all(leaves) else None

    def _on_loop(self, term: Term) -> None:
        target, items, body = term.parts
        self._case_names |= target.names()
        rows = rows_of(self._value(items))
        if not rows and items.names():
            rows = [UNKNOWN]  # it was filled after it was made
        is_pair = term.text == "pairs" and target.kind == "data"
        for row in rows:
            self._assign(target, entry(row) if is_pair else row)
            with self._avoidable_if(False):
                self._value(body)
            self._left = None

    def _on_try(self, term: Term) -> None:
        body, *handlers = term.parts
        swallows = any(_CATCHES_ASSERTIONS.search(one.text) and not _fails(one.parts[0]) for one in handlers)
        with self._avoidable_if(swallows and not _fails(body)):
            result = self._observed(partial(self._value, body))
        if _fails(body):
            caught = [constant(name) for handler in handlers for name in handler.text.split()]
            self._expect([assertions.expectation("raises", [result, *caught])])
        for handler in handlers:
            self._value(handler.parts[0])
            self._left = None

    def _on_with(self, term: Term) -> None:
        entered, target, body = term.parts
        assertion = assertions.assertion_in(entered)
        if assertion is None:
            self._assign(target, self._value(entered))
            with self._avoidable_if(links_of(entered)[-1].word == "suppress"):
                self._value(body)
            return
        with self._avoidable_if("raises" in assertion.words):
            result = self._observed(partial(self._value, body))
        self._expect([assertions.expectation("raises", [result, *map(self._value, assertion.operands)])])
        self._assign(target, result)

    def _on_call(self, term: Term) -> Value | None:
        callee, *given = term.parts
        name = callee.text
        target = self._helper_called(callee)
        if target:
            return self._call_helper(target, [self._value(argument) for argument in given])
        if self._asserted(term) or is_failure(term):
            return None
        if assertions.ends_the_test(term):
            self._left = UNKNOWN
            return None
        if callee.kind == "call" and links_of(callee)[-1].word in ("each", "for") and callee.parts[1:]:
            return self._for_each(self._value(callee.parts[1]), given, spreads=True)
        receiver = self._value(callee.parts[0]) if callee.kind == "member" else None
        if receiver and name in ("forEach", "for_each", "map") and receiver.items:
            return self._for_each(receiver, given, spreads=False)
        called = receiver.part(name) if receiver else self._value(callee)
        arguments = [self._value(argument) for argument in given]
        method = self._lookup(name) if receiver and receiver.items and not called.closure else None
        if receiver and method and method.closure:  # of a type that the tests define, as in Go
            return self._call_helper(method.closure, [receiver, *arguments])
        if called.closure:
            return result_of(name, [self._call_helper(called.closure, arguments)])
        return self._call_outside(callee, receiver or called, arguments)

    def _helper_called(self, callee: Term) -> Closure | None:
        owner = callee.parts[0] if callee.kind == "member" else None
        known = None
        if callee.kind == "name" or (owner and owner.text in _SELF):
            known = self._lookup(callee.text)
        elif owner and owner.kind == "name" and _HELPERS.search(f"{owner.text}.{callee.text}"):
            known = self._helper(callee.text)
        return known.closure if known else None

    def _call_helper(self, helper: Closure, arguments: Sequence[Value]) -> Value:
        positional = [argument for argument in arguments if argument.key is None]
        bound: Arguments = dict(zip(helper.function.parts[0].parts, positional, strict=False))
        bound |= {argument.key: argument for argument in arguments if argument.key is not None}
        result = self._enter(helper, bound)
        return result_of("", arguments) if result is UNKNOWN else result

    def _call_outside(self, callee: Term, origin: Value, arguments: list[Value]) -> Value:
        """Of the code under test or a library. `origin` is the object of a method, or else the function."""
        receiver = origin if callee.kind == "member" else None
        dotted = ".".join(link.word for link in links_of(callee)[-2:])
        plain = plain_data(dotted, receiver, arguments)
        plain = plain or assertions.as_comparison(callee.text, receiver, arguments)
        if plain:
            return plain
        arguments = [self._with_functions_run(argument) for argument in arguments]
        is_a_type = (origin.text or "")[:1].isupper()
        name = callee.text
        if callee.kind == "name" and name in self._scope:  # a function that a helper was given
            name = origin.text or ""
        result = result_of(name, arguments if is_a_type else [origin, *arguments])
        self._reading.calls += result.calls
        self._reading.literals += result.inputs
        return result

    def _with_functions_run(self, value: Value) -> Value:
        """Code outside the tests may call the functions that it is given."""
        results = [self._observed(partial(self._enter, closure, {})) for closure in value.closures]
        return result_of("", [value, *results]) if value.closure else value

    def _for_each(self, table: Value, given: Sequence[Term], spreads: bool) -> Value:
        results = []
        for closure in filter(None, (self._value(argument).closure for argument in given)):
            parameters = closure.function.parts[0].parts
            for row in rows_of(table):
                is_list = spreads and not (row.items and row.items[0].key)
                results.append(self._enter(closure, spread(row, parameters if is_list else parameters[:1])))
        return collection(results)

    def _asserted(self, term: Term) -> bool:
        assertion = assertions.assertion_in(term)
        if assertion is None:
            return False
        with self._avoidable_if(assertions.expects_an_error(assertion)):
            operands = [self._with_functions_run(self._value(operand)) for operand in assertion.operands]
        self._expect(assertions.expectations_of(assertion, operands))
        return True

    @contextmanager
    def _avoidable_if(self, condition: bool) -> Iterator[None]:
        before = self._avoidable
        self._avoidable = before or condition
        yield
        self._avoidable = before

    def _observed(self, steps: Callable[[], object]) -> Value:
        """Takes the steps, and gives all that they call as one value."""
        calls, literals = len(self._reading.calls), len(self._reading.literals)
        steps()
        self._left = None
        called = frozenset(self._reading.calls[calls:])
        given = frozenset(self._reading.literals[literals:])
        return Value(hash((called, given)), inputs=given, calls=called, computed=True)

    def _enter(self, closure: Closure, arguments: Mapping[Term | str, Value]) -> Value:
        parameters, body = closure.function.parts[:2]
        if closure.function in self._active:
            return UNKNOWN
        outer, avoidable = self._scope, self._avoidable
        self._scope = closure.scope.new_child()
        self._active.append(closure.function)
        for parameter in parameters.parts:
            value = arguments.get(parameter) or arguments.get(parameter.text) or UNKNOWN
            self._assign(parameter, value)
            if value.stated or value.inputs:
                self._case_names |= parameter.names()
        last = self._value(body)
        result, self._left = self._left or last, None
        self._active.pop()
        self._scope, self._avoidable = outer, avoidable
        return result


def _leaves_on_error(attempt: Term) -> bool:
    return any(handler.parts[0].kind == "leave" for handler in attempt.parts[1:])


def _has_call(term: Term) -> bool:
    return term.kind == "call" or any(map(_has_call, term.parts))


def _fails(block: Term) -> bool:
    return is_failure(block) or (block.kind == "block" and any(map(is_failure, block.parts)))
