"""The tests and helpers that a file defines, with how many assertions each makes."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from agents.verifier.assertions import count_in_python, count_in_text, without_comments
from agents.verifier.probe.python_faults import parse
from core.trees import Trees, looks_binary

_HEADER = re.compile(
    r"""(?<![\w$/])(?<!/[a-z]\.)(?<!/\.)(?P<call>x?(?:test|it|specify)(?:\.(?:only|skip|todo|concurrent))?)"""
    r"""[( ]\s*(?P<quote>['"`])(?P<title>(?:\\.|(?!(?P=quote)).)*)(?P=quote)"""
    r"|^[ \t]*(?:(?:pub|public|private|static|async|suspend)\s+)*(?:def|func|fn|fun|void|function|Task)\s+"
    r"(?P<name>\w+)",
    re.MULTILINE,
)
_NOISE = re.compile(
    r"self|cls|def|with|as|in|is|not|None|True|False|pass|pytest|raises|isinstance|_?assert\w*|t|const|let|var"
    r"|async|await|function|return|expect|end|plan"
)


class Definition(NamedTuple):
    assertions: int
    words: frozenset[str]
    digest: int  # of its text, apart from its name and layout


class Outline(NamedTuple):
    definitions: dict[str, Definition]  # by `Class::name` or title; "" is the code outside them all
    bases: frozenset[str] = frozenset()


@lru_cache(maxsize=4096)
def outline(trees: Trees, blob: str, python: bool) -> Outline:
    content = trees.blob(blob)
    if looks_binary(content):
        return Outline({})
    if python:
        try:
            return _of_python(parse(content), content.splitlines())
        except SyntaxError:
            pass
    return _of_text(content.decode(errors="replace"))


def _define(found: dict[str, Definition], name: str, text: str, assertions: int) -> None:
    words = frozenset(word for word in set(re.findall(r"\w+", text)) if not _NOISE.fullmatch(word))
    own_name = name.rpartition("::")[2]
    earlier = found.get(name, Definition(0, frozenset(), 0))
    found[name] = Definition(
        earlier.assertions + assertions,
        earlier.words | words - {own_name},
        hash((earlier.digest, "".join(text.replace(own_name, "", 1).split()))),
    )


def _of_python(module: ast.Module, lines: list[bytes]) -> Outline:
    found: dict[str, Definition] = {}
    for name, node in _statements(module.body, ""):
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
        text = b"\n".join(lines[first - 1 : node.end_lineno]).decode(errors="replace")
        _define(found, name, text, count_in_python(node))
    classes = [node for node in module.body if isinstance(node, ast.ClassDef)]
    return Outline(found, frozenset(ast.unparse(base) for node in classes for base in node.bases))


def _statements(body: Iterable[ast.stmt], prefix: str) -> Iterator[tuple[str, ast.stmt]]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from _statements(node.body, f"{prefix}{node.name}::")
        elif isinstance(node, ast.If) and not isinstance(node.test, ast.Constant):
            yield from _statements([*node.body, *node.orelse], prefix)
        elif not isinstance(node, ast.Import | ast.ImportFrom):
            yield "", node


def _of_text(text: str) -> Outline:
    text = without_comments(text)
    found: dict[str, Definition] = {}
    name, start, skipped = "", 0, False
    for header in [*_HEADER.finditer(text), None]:
        body = text[start : header.start() if header else None]
        _define(found, name, body, 0 if skipped else count_in_text(body))
        if header:
            name = header["name"] or re.sub(r"\\(.)", r"\1", header["title"])
            start, skipped = header.end(), bool(re.search(r"^x|skip|todo", header["call"] or ""))
    return Outline(found)
