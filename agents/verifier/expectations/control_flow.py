"""The steps of a walk that decide which statements run, and whether a failure among them would count."""

import re
from collections.abc import Sequence
from functools import partial

from agents.verifier.expectations import assertions
from agents.verifier.expectations.assertions import is_failure, links_of
from agents.verifier.expectations.cases import rows_of
from agents.verifier.expectations.plain_data import entry
from agents.verifier.expectations.terms import Term
from agents.verifier.expectations.values import UNKNOWN, Value, constant
from agents.verifier.expectations.walk import Step, Walk

_CATCHES_ASSERTIONS = re.compile(r"^$|\b(Assertion\w*|(Base)?Exception|Throwable|Error)\b")


def _leave(walk: Walk, term: Term) -> None:
    walk.left = walk.value(term.parts[0]) if term.parts else UNKNOWN


def _throw(walk: Walk, term: Term) -> None:
    walk.left = UNKNOWN


def _block(walk: Walk, term: Term) -> Value:
    last = UNKNOWN
    for part in term.parts:
        if part.kind == "function" and part.text:
            walk.value(part)  # it may be called above its definition
    for index, part in enumerate(term.parts):
        if _decides_the_rest(walk, part, term.parts[index + 1 :]):
            break
        last = walk.value(part)
        if walk.left:
            break
    return last


def _decides_the_rest(walk: Walk, statement: Term, rest: Sequence[Term]) -> bool:
    """Takes a statement that says how the rest of its block must end, together with that rest."""
    errors = assertions.errors_announced_by(statement)
    if errors is not None:
        _raises(walk, Term("block", parts=tuple(rest)), errors)
        return True
    if statement.kind == "if" and statement.parts[1].kind == "leave" and any(map(is_failure, rest)):
        # The only way round the failure below is for the condition to hold.
        walk.expect(assertions.demands_of(walk.value(statement.parts[0]), True))
        return True
    if statement.kind == "try" and _leaves_on_error(statement) and any(map(is_failure, rest)):
        body = Term("block", parts=(statement.parts[0], Term("throw")))
        walk.value(Term("try", parts=(body, *statement.parts[1:])))
        return True
    return False


def _raises(walk: Walk, body: Term, errors: Sequence[Term]) -> None:
    result = walk.observed(partial(walk.value, body))
    walk.expect([assertions.expectation("raises", [result, *map(walk.value, errors)])])


def _if(walk: Walk, term: Term) -> None:
    test, *branches = term.parts
    condition = walk.value(test)
    fails = [_fails(branch) for branch in branches]
    depends_on_the_case = not walk.case_names.isdisjoint(test.names())
    if depends_on_the_case and condition.truth is not None and not any(fails):
        walk.value(branches[0 if condition.truth else 1])
        return
    if fails[0] != fails[1]:
        walk.expect(assertions.demands_of(condition, fails[1]))
    is_expected = any(fails) or depends_on_the_case
    before, leaves, returned = walk.avoidable, [], None
    for branch, failing in zip(branches, fails, strict=True):
        walk.avoidable = before or not is_expected
        if not failing:
            walk.value(branch)
        leaves.append(walk.left is not None)
        returned, walk.left = returned or walk.left, None
    walk.avoidable = before or (any(leaves) and not is_expected)
    walk.left = returned if all(leaves) else None


def _loop(walk: Walk, term: Term) -> None:
    target, items, body = term.parts
    walk.case_names |= target.names()
    table = walk.value(items)
    rows = rows_of(table)
    if not rows and items.names():
        rows = [UNKNOWN]  # it was filled after it was made
    for index, row in enumerate(rows):
        if term.text == "keys" and rows is table.items:
            walk.assign(target, constant(row.key or str(index)))
        elif term.text == "keys":
            walk.assign(target, UNKNOWN)
        else:
            walk.assign(target, entry(row) if term.text == "pairs" else row)
        with walk.avoidable_if(False):
            walk.value(body)
        walk.left = None


def _try(walk: Walk, term: Term) -> None:
    body, *handlers = term.parts
    swallows = any(_CATCHES_ASSERTIONS.search(one.text) and not _fails(one.parts[0]) for one in handlers)
    with walk.avoidable_if(swallows and not _fails(body)):
        result = walk.observed(partial(walk.value, body))
    if _fails(body):
        caught = [constant(name) for handler in handlers for name in handler.text.split()]
        walk.expect([assertions.expectation("raises", [result, *caught])])
    for handler in handlers:
        walk.assign(handler.parts[1], result)
        walk.value(handler.parts[0])
        walk.left = None


def _with(walk: Walk, term: Term) -> None:
    entered, target, body = term.parts
    assertion = assertions.assertion_in(entered)
    if assertion:
        errors, catches = [walk.value(operand) for operand in assertion.operands], "raises" in assertion.words
    else:
        context = walk.value(entered)
        if context.operator != "raises":
            walk.assign(target, context)
            with walk.avoidable_if(links_of(entered)[-1].word == "suppress"):
                walk.value(body)
            return
        errors, catches = list(context.items or ()), True
    with walk.avoidable_if(catches):
        result = walk.observed(partial(walk.value, body))
    walk.expect([assertions.expectation("raises", [result, *errors])])
    walk.assign(target, result)


def _leaves_on_error(attempt: Term) -> bool:
    return any(handler.parts[0].kind == "leave" for handler in attempt.parts[1:])


def _fails(block: Term) -> bool:
    return is_failure(block) or (block.kind == "block" and any(map(is_failure, block.parts)))


STEPS: dict[str, Step] = {
    "leave": _leave,
    "throw": _throw,
    "block": _block,
    "if": _if,
    "loop": _loop,
    "try": _try,
    "with": _with,
}
