"""The step of a walk that meets a call: of an assertion, of a helper of the tests, or of other code."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agents.verifier.expectations import assertions, set_up
from agents.verifier.expectations.assertions import is_failure, links_of
from agents.verifier.expectations.cases import Arguments, rows_of, spread
from agents.verifier.expectations.plain_data import plain_data
from agents.verifier.expectations.terms import Term
from agents.verifier.expectations.values import UNKNOWN, Closure, Value, collection, result_of
from agents.verifier.expectations.walk import SELF, Step, Walk

# `module.function` may be one of the source, unless either name says otherwise.
_HELPERS = re.compile(r"(test|help|util|common|support)\w*\.|\._?(assert|check|verify|expect)", re.IGNORECASE)


def asserted(walk: Walk, term: Term) -> bool:
    """Takes the term if it is an assertion."""
    assertion = assertions.assertion_in(term, asserter=_starts_from_an_asserter(walk, term))
    if assertion is None:
        return False
    validator = assertions.validator_of(assertion)
    terms = [operand for operand in assertion.operands if operand is not validator]
    with walk.avoidable_if(assertions.expects_an_error(assertion)):
        operands = [_with_functions_run(walk, walk.value(operand)) for operand in terms]
    if validator:
        accepted = _call_helper(walk, walk.value(validator), operands[:1])
        walk.expect(assertions.demands_of(accepted, True) if accepted.computed else [])
    walk.expect(assertions.expectations_of(assertion, operands))
    return True


def _starts_from_an_asserter(walk: Walk, term: Term) -> bool:
    """Such as `a` after `a := assert.New(t)`."""
    if term.kind != "call" or term.parts[0].kind != "member":
        return False
    owner = walk.scope.get(term.parts[0].parts[0].text)
    return owner is not None and owner.calls - {"t"} in ({"New", "assert"}, {"New", "require"}, {"New", "is"})


def _call(walk: Walk, term: Term) -> Value | None:
    callee, *given = term.parts
    name = callee.text
    helper = _helper_called(walk, callee)
    if helper:
        return _call_helper(walk, helper, _arguments(walk, given))
    if is_failure(term):  # such as `Assert.fail("why")`, whose text is no expected value
        return None
    if asserted(walk, term):
        return _error_caught_by(walk, term)
    if assertions.ends_the_test(term):
        walk.left = UNKNOWN
        return None
    if callee.kind == "call" and links_of(callee)[-1].word in ("each", "for") and callee.parts[1:]:
        return _for_each(walk, walk.value(callee.parts[1]), given, spreads=True)
    receiver = walk.value(callee.parts[0]) if callee.kind == "member" else None
    if receiver and name in ("forEach", "for_each", "map") and receiver.items:
        return _for_each(walk, receiver, given, spreads=False)
    called = receiver.part(name) if receiver else walk.value(callee)
    arguments = _arguments(walk, given)
    if name in set_up.REGISTERS_A_HOOK and arguments:
        set_up.register(walk, arguments[-1])
    if receiver and receiver.closure and name == "bind":
        return result_of("", [_call_helper(walk, receiver, arguments[1:]), *arguments[1:]])
    method = walk.lookup(name) if receiver and receiver.items and not called.closure else None
    if receiver and method and method.closure:  # of a type that the tests define, as in Go
        return _call_helper(walk, method, [receiver, *arguments])
    if called.closure:
        return result_of(name, [_call_helper(walk, called, arguments)])
    return _call_outside(walk, callee, receiver or called, arguments)


def _error_caught_by(walk: Walk, term: Term) -> Value | None:
    """`assertThrows` gives the error, which a test may go on to look at. `raises(…)` may be entered later."""
    if term.parts[0].text == "raises":
        return replace(collection(_arguments(walk, term.parts[1:])), operator="raises")
    if term.parts[0].text not in ("assertThrows", "assertThrowsExactly", "throws", "throwsAsync"):
        return None
    with walk.avoidable_if(True):
        functions = (argument for argument in term.parts[1:] if argument.kind == "function")
        ran = [walk.value(function) for function in functions if not function.parts[0].parts]
        return result_of("", [_with_functions_run(walk, function) for function in ran])


def _arguments(walk: Walk, given: Sequence[Term]) -> list[Value]:
    return list(walk.value(Term("data", parts=tuple(given))).items or ())


def _helper_called(walk: Walk, callee: Term) -> Value | None:
    owner = callee.parts[0] if callee.kind == "member" else None
    known = None
    if callee.kind == "function":  # called where it is written
        known = walk.value(callee)
    elif callee.kind == "name" or (owner and owner.text in SELF):
        known = walk.lookup(callee.text)
    elif owner and _may_own_a_helper(owner, callee.text):
        known = walk.helper(callee.text)
    return known if known and known.closure else None


def _may_own_a_helper(owner: Term, name: str) -> bool:
    if links_of(owner)[-1].word == "super":
        return True
    return owner.kind == "name" and bool(_HELPERS.search(f"{owner.text}.{name}"))


def _call_helper(walk: Walk, helper: Value, arguments: Sequence[Value]) -> Value:
    positional = [argument for argument in arguments if argument.key is None]
    closure = max(helper.closures, key=partial(_fit, positional))
    bound: Arguments = {argument.key: argument for argument in arguments if argument.key is not None}
    for index, parameter in enumerate(closure.function.parts[0].parts):
        if parameter.kind == "rest":
            bound[parameter] = replace(collection(positional[index:]), operator="rest")
            break
        if index < len(positional):
            bound[parameter] = positional[index]
    result = walk.enter(closure, bound)
    return result_of("", arguments) if result is UNKNOWN else result


def _fit(arguments: Sequence[Value], method: Closure) -> tuple[bool, bool]:
    """Of the methods that share a name, the one meant belongs to the receiver's type and takes these arguments."""
    parameters = method.function.parts[0]
    is_of_the_type = bool(arguments) and arguments[0].type_name == parameters.text
    return is_of_the_type, len(parameters.parts) == len(arguments)


def _call_outside(walk: Walk, callee: Term, origin: Value, arguments: list[Value]) -> Value:
    """Of the code under test or a library. `origin` is the object of a method, or else the function."""
    receiver = origin if callee.kind == "member" else None
    dotted = ".".join(link.word for link in links_of(callee)[-2:])
    plain = plain_data(dotted, receiver, arguments)
    plain = plain or assertions.as_comparison(callee.text, receiver, arguments)
    if plain:
        return plain
    arguments = [_with_functions_run(walk, argument) for argument in arguments]
    is_a_text = receiver is not None and callee.parts[0].kind == "literal"
    is_a_type = not is_a_text and (origin.text or "")[:1].isupper() and (origin.text or "").isidentifier()
    name = callee.text
    if callee.kind == "name" and name in walk.scope:  # a function that a helper was given
        name = origin.text or ""
    result = result_of(name, arguments if is_a_type else [origin, *arguments])
    if name == "getattr" and len(arguments) == 2:  # with a default, it need not be there at all
        result = replace(result, calls=result.calls | arguments[1].stated)
    elif callee.kind == "index" and not origin.stated:  # as in `module[name](…)`
        result = replace(result, calls=result.calls | walk.value(callee.parts[1]).stated)
    if not walk.avoidable:
        walk.reading.exercised.add((name, result.inputs))
    walk.reading.calls += result.calls
    walk.reading.literals += result.inputs
    return result


def _with_functions_run(walk: Walk, value: Value) -> Value:
    """Code outside the tests may call the functions that it is given."""
    results = [walk.observed(partial(walk.enter, closure, {})) for closure in value.closures]
    return result_of("", [value, *results]) if value.closure else value


def _for_each(walk: Walk, table: Value, given: Sequence[Term], spreads: bool) -> Value:
    results = []
    for closure in filter(None, (walk.value(argument).closure for argument in given)):
        parameters = closure.function.parts[0].parts
        for row in rows_of(table):
            is_list = spreads and not (row.items and row.items[0].key)
            unpacks = is_list and len(row.items or ()) == 1
            arguments = spread(row, parameters if is_list else parameters[:1], unpacks)
            results.append(walk.enter(closure, arguments))
    return collection(results)


STEPS: dict[str, Step] = {"call": _call}
