"""Syntax errors and undefined names in Python source.

Oxherd imports this. For syntax newer than its own interpreter it runs it with the project's instead.
"""

import ast
import hashlib
import json
import re
import sys
import threading
import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

SOURCE_NAME = "<checked source>"
# Built in on other versions or platforms.
_BUILT_IN = ["PythonFinalizationError", "ImportCycleError", "frozendict", "WindowsError", "reveal_type"]
_MAKES_NAMES = re.compile(
    rb"\b(globals|locals|vars)\(\)(\.update|\.setdefault|\[.*\] *=[^=])|\bexec\(|\bbuiltins\.\w+ *=[^=]"
)
_EXCUSED = re.compile(rb"# *noqa(?!:)|# *noqa:.*F82")

# Some releases of CPython corrupt the parser's state when two threads build syntax trees at once.
_PARSING = threading.RLock()

warnings.filterwarnings("ignore", module=SOURCE_NAME)


class Use(NamedTuple):
    """One use of an undefined name, with enough of its surroundings to know it again after a move."""

    name: str
    line: int
    is_certain: bool  # False in a module that makes names at run time
    conditions: list[str]  # a digest of each test that decides whether it is reached
    function: str  # the outermost one around it
    statement: str  # a digest
    code: str  # a digest of that function, or else of the statement


class Faults(NamedTuple):
    syntax: str
    undefined: list[Use]


def parse(source: bytes) -> ast.Module:
    try:
        with _PARSING:
            return ast.parse(source, SOURCE_NAME)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None


@lru_cache(maxsize=1)
def _checker() -> Any:
    from pyflakes.checker import Checker

    class SparingChecker(Checker):
        """Binds only the built-in names that the source spells. Binding all would outlast checking a short one."""

        def __init__(self, module: ast.Module, source: bytes, name: str) -> None:
            self._words = set(re.findall(r"\w+", source.decode("latin-1"), re.ASCII))
            super().__init__(module, name, _BUILT_IN)

        @property
        def builtIns(self) -> "set[str]":
            return self._spelled

        @builtIns.setter
        def builtIns(self, names: "set[str]") -> None:
            self._spelled = self._words.intersection(names)

    return SparingChecker


def find_faults(source: bytes, is_package: bool) -> Faults:
    from pyflakes import messages

    try:
        module = parse(source)
        compile(source, SOURCE_NAME, "exec", dont_inherit=True)  # finds a stray `return`, too
        with _PARSING:  # it parses quoted annotations
            found = _checker()(module, source, "__init__.py" if is_package else "module.py").messages
    except SyntaxError as error:
        return Faults(f"line {error.lineno or 1}: {error.msg}", [])
    except RecursionError:
        return Faults("", [])
    kinds: tuple[type[messages.Message], ...] = (messages.UndefinedName, messages.UndefinedLocal)
    if not re.search(rb"^def __getattr__|globals\(\)", source, re.MULTILINE):
        kinds += (messages.UndefinedExport,)
    lines = source.splitlines()
    is_certain = not _MAKES_NAMES.search(source)
    uses = [
        _use(module, str(fault.message_args[0]), fault.lineno, is_certain)
        for fault in found
        if isinstance(fault, kinds) and not _EXCUSED.search(lines[fault.lineno - 1])
    ]
    return Faults("", sorted(uses))


def _use(module: ast.Module, name: str, line: int, is_certain: bool) -> Use:
    conditions: list[str] = []
    function = None
    node: ast.AST = module
    while True:
        branch, block, inner = _block_holding(node, line)
        if inner is None:
            break
        if isinstance(node, (ast.If, ast.While)):
            conditions.append(_digest(node.test) + branch)
        elif isinstance(node, ast.Try):
            conditions.append(branch)
        for before in block[: block.index(inner)]:
            if isinstance(before, ast.If) and isinstance(before.body[-1], (ast.Return, ast.Raise)):
                conditions.append(_digest(before.test) + "orelse")
        if function is None and isinstance(inner, (ast.FunctionDef, ast.AsyncFunctionDef)):
            function = inner
        node = inner
    owner = function.name if function else ""
    return Use(name, line, is_certain, conditions, owner, _digest(node), _digest(function or node))


def _block_holding(node: ast.AST, line: int) -> "tuple[str, list[ast.stmt], ast.stmt | None]":
    for branch in ("body", "orelse", "handlers", "finalbody"):
        block = getattr(node, branch, [])
        for statement in block:
            first = min(part.lineno for part in [statement, *getattr(statement, "decorator_list", [])])
            if first <= line <= statement.end_lineno:
                return branch, block, statement
    return "", [], None


def _digest(node: ast.AST) -> str:
    try:
        return hashlib.sha256(ast.dump(node).encode()).hexdigest()[:16]
    except RecursionError:
        return ""


if __name__ == "__main__":
    files = sorted(Path(__file__).with_name("sources").iterdir())
    faults = {file.name: find_faults(file.read_bytes(), file.name.endswith("-package")) for file in files}
    json.dump({"version": sys.version_info[:2], "faults": faults}, sys.stdout)
