"""Tests of TypeScript's types, which write what they expect between angle brackets."""

import re

from ast_grep_py import SgNode

from agents.verifier.expectations.terms import Term, literal

_EXPECTS_A_TYPE = re.compile(r"expect(Not)?(Type|Assignable)|toBe(Assignable\w+)?|to(Equal|Match)TypeOf")


def expected_types(name: str, call: SgNode) -> tuple[Term, ...]:
    """Of `expectType<string>(a)` and `expect(a).type.toBe<string>()`, without layout or the style of quotes."""
    listed = call.field("type_arguments") if _EXPECTS_A_TYPE.fullmatch(name) else None
    if listed is None:
        return ()
    written = re.sub(r"""[\s;,"']""", "", listed.text())[1:-1]
    return (literal(written.removeprefix("|")),)
