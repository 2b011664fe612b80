"""Go's type switch and Rust's `match`, where a test uses them to unwrap one result."""

from ast_grep_py import SgNode

from agents.languages.nodes import parts
from agents.verifier.expectations.assertions import is_failure
from agents.verifier.expectations.tables import Translate
from agents.verifier.expectations.terms import Term


def unwrapped_by(switch: SgNode, translate: Translate) -> list[Term]:
    """Binds the names that the result goes by, if the test fails in every branch but one."""
    body = switch.field("body")
    branches = [one for one in parts(body or switch) if one.kind().endswith(("_case", "_arm"))]
    passing = [one for one in branches if not _fails(translate(one))]
    has_every_branch = body is not None or any(one.kind() == "default_case" for one in branches)
    if len(passing) != 1 or not has_every_branch:
        return []
    pattern = switch.field("alias") or passing[0].field("pattern")
    names = [name.text() for name in pattern.find_all(kind="identifier")] if pattern else []
    result = translate(switch.field("value"))
    return [Term("bind", parts=(Term("name", name), result)) for name in names if name[0].islower()]


def _fails(term: Term) -> bool:
    return is_failure(term) or (term.kind == "block" and any(map(_fails, term.parts)))
