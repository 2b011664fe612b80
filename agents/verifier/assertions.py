"""Counts the assertions that can fail."""

import ast
import re

_PYTHON_CALL = re.compile(r"_*assert\w*|fail(If|Unless)\w*|fail|raises|warns|deprecated_call|expect")
_LITERAL = r"""(?:true|false|True|null|nil|-?\d+|"[^"\n]*"|'[^'\n]*')"""
_ASSERTION = re.compile(
    r"(?:(?<![\w.])(?:(?:t|tt|tap|test|assert|strict|require|Assert|Assertions)\.)+"
    r"(?!(?:test|plan|end|teardown|before\w*|after\w*|comment|diagnostic|pass|mock\w*|skip|todo|resolve|only"
    r"|Run|Helper|Log\w*|Parallel|Cleanup|Skip\w*|TempDir|Setenv|Name|testdir|setTimeout|each|New)\b)\w+\s*\("
    r"|\b(?:_*assert\w*!?|refute\w*|expect(?:Type|Error|Assignable)?|XCTAssert\w*|(?:EXPECT|ASSERT)_\w+"
    r"|REQUIRE\w*|CHECK\w*|raises)\s*[(<{]"
    r"|^[ \t]*(?:assert|refute)\w*[ \t]+(?![=.])|\.(?:should|must_\w+|wont_\w+)\b|\bshould[A-Z]\w+\b)"
    rf"(?P<empty>\s*{_LITERAL}(?:\s*(?:,|===?)\s*{_LITERAL})*\s*(?:[);]|$))?",
    re.MULTILINE,
)
_REPORTS_FAILURE = re.compile(r"\.(Error|Fatal|fail)")
_STRING_OR_COMMENT = re.compile(
    r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
    r"|(?<!\S)/\*.*?\*/|(?<![^\s;])//[^\n]*|(?<!\S)#[ a-z][^\n]*",
    re.DOTALL,
)


def without_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or "", text)


def count_in_text(text: str) -> int:
    return sum(not m["empty"] or bool(_REPORTS_FAILURE.search(m[0])) for m in _ASSERTION.finditer(text))


def count_in_python(root: ast.AST) -> int:
    total, pending = 0, [root]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Assert):
            both = isinstance(node.test, ast.BoolOp) and isinstance(node.test.op, ast.And)
            total += sum(map(_can_fail, node.test.values if both else [node.test]))  # type: ignore[attr-defined]
            continue
        if isinstance(node, ast.Call):
            total += _is_asserting_call(node)
        elif isinstance(node, ast.Raise) and node.exc:
            total += _name(getattr(node.exc, "func", node.exc)) == "AssertionError"
        pending += _live_children(node)
    return total


def _live_children(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.If | ast.While) and isinstance(node.test, ast.Constant):
        return [*(node.body if node.test.value else node.orelse)]
    if isinstance(node, ast.Try) and any(map(_swallows_assertions, node.handlers)):
        return [*node.handlers, *node.orelse, *node.finalbody]
    children = list(ast.iter_child_nodes(node))
    body = getattr(node, "body", None)
    for index, statement in enumerate(body if isinstance(body, list) else ()):
        if isinstance(statement, ast.Return):
            return [child for child in children if child not in body[index + 1 :]]  # type: ignore[index]
    return children


def _swallows_assertions(handler: ast.ExceptHandler) -> bool:
    catches = handler.type is None or _name(handler.type) in ("AssertionError", "Exception", "BaseException")
    return catches and all(isinstance(statement, ast.Pass) for statement in handler.body)


def _is_asserting_call(call: ast.Call) -> bool:
    name = _name(call.func)
    if not _PYTHON_CALL.fullmatch(name):
        return False
    if name in ("assertEqual", "assertIs") and len(call.args) > 1:
        return _can_fail(ast.Compare(call.args[0], [ast.Eq()], [call.args[1]]))
    if name in ("assertTrue", "assertFalse", "assertIsNone", "assertIsNotNone") and call.args:
        return not _is_constant(call.args[0]) and _can_fail(call.args[0])
    return True


def _can_fail(test: ast.expr) -> bool:
    if isinstance(test, ast.Constant):
        return not test.value  # `assert False` marks a line that must not be reached
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or):
        return all(map(_can_fail, test.values))
    if isinstance(test, ast.Compare) and isinstance(test.left, ast.Name) and len(test.ops) == 1:
        return _name(test.comparators[0]) != test.left.id or not isinstance(test.comparators[0], ast.Name)
    return not _is_constant(test) and not (isinstance(test, ast.Tuple) and test.elts)


def _is_constant(test: ast.expr) -> bool:
    return not any(isinstance(node, ast.Name) for node in ast.walk(test))


def _name(node: ast.AST) -> str:
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))
