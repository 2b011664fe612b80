"""Asks the project's own tools about syntax, since they know newer syntax than Oxherd's parsers do."""

import json
import posixpath
import shlex
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from agents.languages.files import extension
from agents.languages.registry import language_of
from agents.verifier.probe import python_faults
from agents.verifier.probe.python_faults import Faults, Use, find_faults
from agents.verifier.runs import run_clean
from core.trees import Trees
from sandbox.api import Command, Sandbox

_LONGEST_COMPLAINT = 1_000


@dataclass(frozen=True)
class Version:
    path: str
    blob: str


class Compilers:
    """Runs each language's `syntax_command` in the sandbox, once for each version of a file."""

    def __init__(self, sandbox: Sandbox, trees: Trees) -> None:
        self._sandbox = sandbox
        self._trees = trees
        self._complaints: dict[Version, str | None] = {}

    def complaint(self, version: Version) -> str | None:
        """Empty if the compiler accepts it, and None if there is no compiler to ask."""
        return self._complaints.get(version)

    async def ask(self, tree: str, versions: Iterable[Version]) -> None:
        unknown = [version for version in dict.fromkeys(versions) if version not in self._complaints]
        scripts, inputs = [], {}
        for number, version in enumerate(unknown):
            language = language_of(version.path)
            if language and language.syntax_command:
                name = f"file.{extension(version.path)}"
                inputs[f"{number}/{name}"] = self._trees.blob(version.blob)
                scripts.append(
                    _asking(number, name, posixpath.dirname(version.path), language.syntax_command)
                )
        if not scripts:
            return
        inputs["ask.sh"] = "\n".join(scripts).encode()
        command = Command('bash "$OXHERD_EXCHANGE/ask.sh"', inputs=inputs, services=False)
        outputs = (await run_clean(self._sandbox, tree, command)).outputs
        for number, version in enumerate(unknown):
            status = outputs.get(f"{number}.status", b"").strip()
            said = outputs.get(f"{number}.said", b"").decode(errors="replace").strip()[:_LONGEST_COMPLAINT]
            said = said.replace(f"file.{extension(version.path)}", version.path)
            self._complaints[version] = {b"0": "", b"1": said or "It does not compile."}.get(status)


def _asking(number: int, name: str, folder: str, script: str) -> str:
    return (
        f'(export PROJECT="$PWD" FOLDER="$PWD"/{shlex.quote(folder)}; cd "$OXHERD_EXCHANGE/{number}"\n'
        f"bash -c {shlex.quote(script)} check {name} >../{number}.said 2>&1; echo $? >../{number}.status)"
    )


class Interpreter:
    """Python's faults, by Oxherd's own interpreter unless the project's is newer and has been asked."""

    def __init__(self, sandbox: Sandbox, trees: Trees) -> None:
        self._sandbox = sandbox
        self._trees = trees
        self._by_project: dict[Version, Faults] = {}
        self.is_newer: bool | None = None  # None until the project's has answered

    def faults(self, version: Version | None) -> Faults:
        if version is None:
            return Faults("", [])
        return self._by_project.get(version) or _own_faults(self._trees, version.blob, _is_package(version))

    def unparsed(self, versions: Iterable[Version | None]) -> list[Version]:
        """Those about which the project's interpreter may know better."""
        if self.is_newer is False:
            return []
        return [one for one in versions if one and one not in self._by_project and self.faults(one).syntax]

    async def ask(self, tree: str, versions: list[Version], python: str) -> None:
        """`python` is the project's interpreter, if it is known."""
        if not versions:
            return
        names = {version: version.blob + ("-package" if _is_package(version) else "") for version in versions}
        sources = {f"sources/{name}": self._trees.blob(version.blob) for version, name in names.items()}
        candidates = shlex.join(filter(None, (python, ".venv/bin/python", "python3", "python")))
        script = (
            f'for python in {candidates}; do command -v "$python" >/dev/null && break; done\n'
            '"$python" -B "$OXHERD_EXCHANGE/python_faults.py"'
        )
        command = Command(script, inputs=sources | _checker_files(), keep_bytes=16_000_000, services=False)
        outcome = await run_clean(self._sandbox, tree, command)
        try:
            answer = json.loads(outcome.stdout)
        except ValueError:
            return  # it has no Python, or one too old for the checker
        self.is_newer = tuple(answer["version"]) > sys.version_info[:2]
        for version, name in names.items() if self.is_newer else ():
            syntax, uses = answer["faults"][name]
            self._by_project[version] = Faults(syntax, [Use(*use) for use in uses])


def _is_package(version: Version) -> bool:
    return version.path.endswith("__init__.py")


@lru_cache(maxsize=50_000)
def _own_faults(trees: Trees, blob: str, is_package: bool) -> Faults:
    return find_faults(trees.blob(blob), is_package)


@cache
def _checker_files() -> dict[str, bytes]:
    import pyflakes

    modules = {f"pyflakes/{file.name}": file for file in Path(pyflakes.__file__).parent.glob("*.py")}
    modules["python_faults.py"] = Path(python_faults.__file__)
    return {name: file.read_bytes() for name, file in modules.items()}
