"""What a Python module is called, what it offers and what it imports."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from agents.verifier.probe.python_faults import parse
from core.trees import Trees

_EXPECTS_IMPORT_ERROR = re.compile(r"(Import|ModuleNotFound)Error|\bException\b")


class Names(NamedTuple):
    bound: set[str]
    public: set[str]  # with `Class.method`
    open_ended: bool  # it may offer names that cannot be seen


def module_names(trees: Trees, tree: str, path: str) -> list[str]:
    """The names that the file may be imported by, the fullest first."""
    if not path.endswith(".py"):
        return []
    module = path.removesuffix(".py").removesuffix("/__init__")
    top = posixpath.dirname(module)
    while top and trees.entry(tree, f"{top}/__init__.py"):
        top = posixpath.dirname(top)
    names = [module.removeprefix("src/"), module.removeprefix(f"{top}/"), module]
    dotted = dict.fromkeys(name.replace("/", ".") for name in names)
    return [name for name in dotted if name.replace(".", "").isidentifier()]


def top_level_names(source: bytes, path: str) -> Names | None:
    if (module := _parsed(source)) is None:
        return None
    defined, imported, members = set(), set(), set()
    for node in _module_scope(module.body):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            defined.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
        elif isinstance(node, ast.alias):
            imported.add(node.asname or node.name.partition(".")[0])
        if isinstance(node, ast.ClassDef):
            members |= {f"{node.name}.{m.name}" for m in node.body if isinstance(m, ast.FunctionDef)}
    public = {name for name in defined | members if not re.search(r"(^|\.)_", name)}
    if path.endswith("__init__.py"):
        relative = [node for node in module.body if isinstance(node, ast.ImportFrom) and node.level]
        public |= {n for node in relative for a in node.names if (n := a.asname or a.name)[0] not in "_*"}
    dynamic = re.search(rb"\b(globals|vars|locals)\(\)|sys\.modules\[|^\s*global |\bexec\(", source, re.M)
    return Names(defined | imported, public, "*" in imported or "__getattr__" in defined or bool(dynamic))


def imports_of(source: bytes, path: str, own_name: str) -> Iterator[tuple[int, str, str]]:
    """The line, module and imported name of each import that has to succeed."""
    module, idle = _parsed(source), idle_lines(source)
    package = own_name.split(".")[: None if path.endswith("__init__.py") else -1]
    for node in ast.walk(module) if module else ():
        if isinstance(node, ast.Import) and node.lineno not in idle:
            yield from ((node.lineno, alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.lineno not in idle:
            start = package[: len(package) - node.level + 1] if node.level else []
            origin = ".".join(filter(None, (*start, node.module)))
            yield from ((node.lineno, origin, alias.name) for alias in node.names)


@lru_cache(maxsize=4)
def idle_lines(source: bytes) -> set[int]:
    """Docstrings, and blocks that are ready for an import to fail."""
    module = _parsed(source)
    idle: list[ast.stmt] = []
    for node in ast.walk(module) if module else ():
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            idle.append(node)
        elif isinstance(node, ast.Try | ast.With):
            guards = [h.type for h in node.handlers] if isinstance(node, ast.Try) else node.items
            if any(guard is None or _EXPECTS_IMPORT_ERROR.search(ast.unparse(guard)) for guard in guards):
                idle += node.body
    return {line for node in idle for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)}


@lru_cache(maxsize=4)
def _parsed(source: bytes) -> ast.Module | None:
    try:
        return parse(source)
    except SyntaxError:
        return None


def _module_scope(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    pending = list(body)
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.comprehension):
            pending += ast.iter_child_nodes(node)
