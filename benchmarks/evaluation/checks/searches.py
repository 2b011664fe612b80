"""Ways to look through the repository in the current folder."""

import ast
import subprocess
from collections.abc import Iterator
from pathlib import Path


def files_with(pattern: str, *places: str) -> list[str]:
    found = subprocess.run(["git", "grep", "-lP", pattern, "--", *places], capture_output=True, text=True)
    assert found.returncode in (0, 1), found.stderr
    return found.stdout.splitlines()


def nowhere(pattern: str, *places: str) -> None:
    left = files_with(pattern, *places)
    assert not left, f"{pattern} is left in {left}"


def nodes(folder: str) -> Iterator[ast.AST]:
    for path in Path(folder).rglob("*.py"):
        yield from ast.walk(ast.parse(path.read_bytes()))


def calls(folder: str, name: str) -> list[ast.Call]:
    found = (node for node in nodes(folder) if isinstance(node, ast.Call))
    return [call for call in found if ast.unparse(call.func).rpartition(".")[2] == name]
