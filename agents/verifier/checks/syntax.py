"""Changed files must still parse, and Python must gain no undefined name."""

import asyncio
import json
import re
import shlex
import sys
import tomllib
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from agents.verifier.change import TreeChange, is_file
from agents.verifier.checks.protocol import EVERY_STAGE, Case
from agents.verifier.findings import Findings
from agents.verifier.probe import python_faults
from agents.verifier.probe.python_faults import Faults, find_faults
from agents.verifier.runs import run_clean
from core.trees import Trees
from sandbox.api import Command, Sandbox

_GRAMMARS = {
    suffix: language
    for language, suffixes in {
        "javascript": ".js .cjs .mjs .jsx",
        "typescript": ".ts .cts .mts",
        "tsx": ".tsx",
        "go": ".go",
        "java": ".java",
        "rust": ".rs",
        "c": ".c",
        "cpp": ".cc .cpp .cxx .hpp .h",
        "csharp": ".cs",
        "kotlin": ".kt",
        "ruby": ".rb",
        "php": ".php",
        "swift": ".swift",
        "bash": ".sh .bash",
        "json": ".json",
        "toml": ".toml",
    }.items()
    for suffix in suffixes.split()
}
_JSON_WITH_COMMENTS = re.compile(
    r"(^|/)(\.vscode/.*|([tj]sconfig|\.eslintrc|\.?devcontainer|deno)[^/]*)\.json$"
)
_SAMPLES = re.compile(r"(^|/)(_*fixtures?_*|testdata|templates?|tests?/(data|samples|cases))/")
_MOST_BYTES = 2_000_000


class _Version(NamedTuple):
    blob: str
    is_package: bool


class _File(NamedTuple):
    path: str
    old: str | None
    new: str | None


class ChangedFilesParse:
    title = "changed files parse and gain no undefined name"
    stages = EVERY_STAGE
    needs_runs = False

    def __init__(self) -> None:
        self._checks: SourceChecks | None = None

    async def find(self, case: Case) -> Findings:
        self._checks = self._checks or SourceChecks(case.sandbox, case.trees)
        # Under `gate = "end"` names go unchecked until the final gate, so that one looks at everything.
        scope = case.whole if case.brief.stage == "final" else case.change
        python = case.baseline.python if case.baseline else ""
        return await self._checks.check(scope, case.brief.stage != "draft", python)


class SourceChecks:
    def __init__(self, sandbox: Sandbox, trees: Trees) -> None:
        self._sandbox, self._trees = sandbox, trees
        self._by_project: dict[_Version, Faults] = {}
        self._project_is_newer = True  # until it has been asked

    async def check(self, change: TreeChange, names: bool, python: str) -> Findings:
        """`python` is the project's interpreter, if it is known."""
        files = await asyncio.to_thread(_changed_files, change)
        modules = [file for file in files if file.path.endswith((".py", ".pyi"))]
        doubtful = await asyncio.to_thread(self._unparsed, modules)
        if doubtful and self._project_is_newer:
            await self._ask_project(change.new, doubtful, python)
        return await asyncio.to_thread(self._judge, files, modules, names)

    def _faults(self, path: str, blob: str | None) -> Faults:
        if blob is None:
            return Faults("", [])
        version = _Version(blob, path.endswith("__init__.py"))
        return self._by_project.get(version) or _own_faults(self._trees, version)

    def _unparsed(self, modules: list[_File]) -> list[_Version]:
        versions = [
            (path, blob)
            for path, old, new in modules
            if any(self._faults(path, new))
            for blob in (old, new)
            if blob and self._faults(path, blob).syntax
        ]
        found = [_Version(blob, path.endswith("__init__.py")) for path, blob in versions]
        return [version for version in found if version not in self._by_project]

    async def _ask_project(self, tree: str, versions: list[_Version], python: str) -> None:
        names = {version.blob + ("-package" if version.is_package else ""): version for version in versions}
        sources = {f"sources/{name}": self._trees.blob(version.blob) for name, version in names.items()}
        candidates = shlex.join(filter(None, (python, ".venv/bin/python", "python3", "python")))
        script = (
            f'for python in {candidates}; do command -v "$python" >/dev/null && break; done\n'
            '"$python" -B "$OXHERD_EXCHANGE/python_faults.py"'
        )
        command = Command(script, inputs=sources | _checker_files(), keep_bytes=16_000_000)
        outcome = await run_clean(self._sandbox, tree, command)
        try:
            answer = json.loads(outcome.stdout)
        except ValueError:
            return  # it has no Python, or one too old for the checker
        self._project_is_newer = tuple(answer["version"]) > sys.version_info[:2]
        if self._project_is_newer:
            self._by_project |= {names[name]: Faults(*faults) for name, faults in answer["faults"].items()}

    def _judge(self, files: list[_File], modules: list[_File], names: bool) -> Findings:
        broken = _newly_broken(self._trees, files)
        for path, old, new in modules:
            if (error := self._faults(path, new).syntax) and not self._faults(path, old).syntax:
                broken[path] = error
        found = Findings()
        lines = {path: f"{path}, {error}" for path, error in broken.items()}
        found.refuse_each("syntax", "These files do not parse:", lines)
        if names:
            checked = [file for file in modules if file.path.endswith(".py")]
            found.refuse_each("undefined", "These names are not defined:", self._newly_undefined(checked))
        return found

    def _newly_undefined(self, modules: list[_File]) -> dict[str, str]:
        suspects = {
            (path, name): line
            for path, old, new in modules
            for name, line in reversed(self._faults(path, new).undefined)
            if not self._faults(path, old).syntax and name not in dict(self._faults(path, old).undefined)
        }
        if not suspects:
            return {}
        # A name that was undefined before may have come along with moved code.
        uses = self._uses((file.path, file.new) for file in modules)
        gained = uses - self._uses((file.path, file.old) for file in modules)
        return {
            f"{path}:{name}": f"{path}:{line}: undefined name {name!r}"
            for (path, name), line in sorted(suspects.items())
            if name in gained
        }

    def _uses(self, versions: Iterable[tuple[str, str | None]]) -> Counter[str]:
        return Counter(name for path, blob in versions for name, _ in self._faults(path, blob).undefined)


def _changed_files(change: TreeChange) -> list[_File]:
    files = []
    for file in change.files:
        old, new = (e.blob if e and is_file(e) else None for e in (change.before(file), file.new))
        if file.path not in change.moves and (old or not _SAMPLES.search(file.path)):
            files.append(_File(file.path, old, new))
    return files


@lru_cache(maxsize=50_000)
def _own_faults(trees: Trees, version: _Version) -> Faults:
    return find_faults(trees.blob(version.blob), version.is_package)


@cache
def _checker_files() -> dict[str, bytes]:
    import pyflakes

    modules = {f"pyflakes/{file.name}": file for file in Path(pyflakes.__file__).parent.glob("*.py")}
    modules["python_faults.py"] = Path(python_faults.__file__)
    return {name: file.read_bytes() for name, file in modules.items()}


def _newly_broken(trees: Trees, files: list[_File]) -> dict[str, str]:
    """Grammars stumble over some valid code, so only more errors than before count, across the change."""
    graded = [
        (file, language)
        for file in files
        if (language := _GRAMMARS.get(PurePosixPath(file.path).suffix))
        and not _JSON_WITH_COMMENTS.search(file.path)
    ]
    suspects = {}
    for (path, old, new), language in graded:
        errors = _errors(trees, new, language)
        if errors and not _errors(trees, old, language):
            suspects[path] = language, errors[0]
    gained: Counter[str] = Counter()
    for (_, old, new), language in graded if suspects else ():
        gained[language] += len(_errors(trees, new, language)) - len(_errors(trees, old, language))
    exact = ("json", "toml")
    return {path: error for path, (kind, error) in suspects.items() if gained[kind] > 0 or kind in exact}


@lru_cache(maxsize=50_000)
def _errors(trees: Trees, blob: str | None, language: str) -> tuple[str, ...]:
    content = trees.blob(blob) if blob else b""
    if not content or len(content) > _MOST_BYTES:
        return ()
    text = content.decode("utf-8-sig", "replace")
    if language in ("json", "toml"):
        try:
            json.loads(text) if language == "json" else tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            return (str(error),)
        return ()
    if language in ("c", "cpp") and all(
        text.count(left) == text.count(right) for left, right in ("{}", "()")
    ):
        return ()  # macros defeat the grammar in half of all valid files, so it needs a second witness
    from ast_grep_py import SgRoot

    root = SgRoot(text, language).root()
    # The parser marks what it had to skip as an ERROR, and makes up what is missing as an empty node.
    nodes = root.find_all({"rule": {"any": [{"kind": "ERROR"}, {"regex": "^$"}]}})
    return tuple(
        f"line {node.range().start.line + 1}: "
        + ("syntax error" if node.kind() == "ERROR" else f"`{node.kind()}` is missing")
        for node in nodes
        if node.kind() == "ERROR" or not node.is_named() or node.kind().endswith("identifier")
    )
