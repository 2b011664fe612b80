"""Names the errors that a type checker finds in the result and not in the base."""

import asyncio
import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from agents.languages.files import extension
from agents.languages.protocol import Language
from agents.languages.registry import language_of
from agents.languages.source import LARGEST_PARSED
from agents.verifier.brief import Stage
from agents.verifier.checks.protocol import Case
from agents.verifier.runs import run_clean
from agents.verifier.snapshots import Sides
from agents.verifier.text import listed
from core.verdict import Finding
from sandbox.api import Command

_SECONDS = 120
_SECONDS_AT_A_LANDING = 10
_MOST_FILES = 10_000
# mypy, pyright, ty and tsc each start a line with the place and the word "error".
_ERROR = re.compile(
    r"^ *(?P<path>\S[^\n:(]*)[:(](?P<line>\d+)[:,]?\d*\)?(?::| -) (?P<message>error\b.*)$", re.MULTILINE
)
_CODE = re.compile(r"^error\[[\w-]+\]|^error TS\d+|\[[\w-]+\]$|\(report\w+\)$")


@dataclass(frozen=True)
class _Error:
    path: str
    line: int
    message: str

    @property
    def code(self) -> str:
        code = _CODE.search(self.message)
        return code[0] if code else ""


class NoNewTypeErrors:
    title = "a type checker finds nothing new"
    stages: tuple[Stage, ...] = ("landing", "final")
    needs_runs = True  # so that it runs beside the tests, and not before them

    def __init__(self) -> None:
        self._errors: dict[tuple[str, str], list[_Error]] = {}
        self._only_at_the_gate: set[str] = set()  # commands that are too slow for a landing, or do not run

    async def find(self, case: Case) -> list[Finding]:
        sides = Sides(case.whole, case.denied)
        findings = []
        for language in await asyncio.to_thread(lambda: sides.languages):
            if not language.is_compiled:  # its tests do not run unless it compiles
                findings += await self._check(case, sides, language)
        return findings

    async def _check(self, case: Case, sides: Sides, language: Language) -> list[Finding]:
        own = (await asyncio.to_thread(lambda: language.toolset_of(sides.old.files))).type_checks
        planned = " ".join(check for check in case.brief.checks if isinstance(check, str))
        if any(re.search(rf"\b{_program(command)}\b", planned) for command in own):
            return []
        if case.brief.stage == "landing":
            return await self._check_at_a_landing(case, sides, own)
        if language.spare_type_check and not own:
            excess = await asyncio.to_thread(_excess, sides, language)
            if excess:
                return [Finding("types", language.name, "note", f"Types were not checked, since {excess}.")]
        commands = list(filter(None, [*own, language.spare_type_check]))
        for command in commands:
            findings = await self._compare(case, sides, command, command in own, _SECONDS)
            if findings is not None:
                return findings
        if not commands:
            return []
        text = f"Types were not checked: `{commands[0]}` could not run here, or took over {_SECONDS} seconds."
        return [Finding("types", language.name, "note", text)]

    async def _check_at_a_landing(self, case: Case, sides: Sides, own: Sequence[str]) -> list[Finding]:
        """Only what the coder will be told, which is a hold from the project's own checker."""
        if not own or own[0] in self._only_at_the_gate:
            return []
        findings = await self._compare(case, sides, own[0], True, _SECONDS_AT_A_LANDING)
        if findings is None:
            self._only_at_the_gate.add(own[0])
        return [finding for finding in findings or [] if finding.severity == "hold"]

    async def _compare(
        self, case: Case, sides: Sides, command: str, is_own: bool, seconds: float
    ) -> list[Finding] | None:
        after = await self._run(case, sides.new.tree, command, seconds)
        before = await self._run(case, sides.old.tree, command, seconds) if after else []
        if after is None or before is None:
            return None
        new = await asyncio.to_thread(_new_errors, before, after, sides)
        if is_own and before and new and _only_in_packages(after, case, sides.new.tree):
            return [_no_longer_checks(command, new[0])]
        return _findings(command, new, was_clean=is_own and not before)

    async def _run(self, case: Case, tree: str, command: str, seconds: float) -> list[_Error] | None:
        """None if it did not get as far as checking."""
        if (tree, command) not in self._errors:
            python = case.baseline.python if case.baseline else ""
            script = f'PATH="$PWD/.venv/bin:$PATH"; echo "$PWD"; {command}'
            if "/" in python:  # a checker finds the project's libraries through the Python on the path
                script = f'PATH={shlex.quote(posixpath.dirname(python))}:"$PATH"; {script}'
            run = Command(script, seconds, env={"NO_COLOR": "1"}, keep_bytes=16_000_000, services=False)
            outcome = await run_clean(case.sandbox, tree, run)
            root, _, output = outcome.stdout.partition("\n")
            errors = [
                _Error(found["path"].removeprefix(f"{root}/"), int(found["line"]), found["message"])
                for found in _ERROR.finditer(output)
            ]
            only_warned = outcome.exit_code == 1 and " warning" in output
            has_checked = not outcome.limit and (errors or only_warned or outcome.exit_code == 0)
            if not has_checked:
                return None
            self._errors[tree, command] = errors
        return self._errors[tree, command]


def _excess(sides: Sides, language: Language) -> str:
    """Why a checker that the project did not ask for would take gigabytes of memory. Empty if it would not."""
    if sum(extension(path) in language.extensions for path in sides.new.files.paths) > _MOST_FILES:
        return f"the project has more than {_MOST_FILES:,} {language.name} files"
    for edit in sides.edits:
        is_its_own = edit.new and language_of(edit.new) is language
        if is_its_own and len(sides.new.content(edit.new)) > LARGEST_PARSED:
            return f"{edit.new} is larger than {LARGEST_PARSED // 1_000_000} MB"
    return ""


def _program(command: str) -> str:
    return posixpath.basename(command.split()[0])


def _new_errors(before: list[_Error], after: list[_Error], sides: Sides) -> list[_Error]:
    """An old error may have moved with its code, or have a new name in its message."""
    moves = sides.change.moves
    before = [_Error(moves.get(error.path, error.path), error.line, error.message) for error in before]
    likenesses: list[Callable[[_Error], Hashable]] = [
        lambda error: error,
        lambda error: (error.path, error.message),
        lambda error: error.message,
        lambda error: (error.path, _CODE.sub("", error.message).strip()),  # a newer checker may add codes
        lambda error: (error.path, error.code),
    ]
    for likeness in likenesses:
        before, after = _unmatched(before, after, likeness), _unmatched(after, before, likeness)
    return after


def _unmatched(
    errors: list[_Error], others: list[_Error], likeness: Callable[[_Error], Hashable]
) -> list[_Error]:
    spare = Counter(map(likeness, others))
    left = []
    for error in errors:
        spare[likeness(error)] -= 1
        if spare[likeness(error)] < 0:
            left.append(error)
    return left


def _only_in_packages(errors: list[_Error], case: Case, tree: str) -> bool:
    return not any(case.trees.entry(tree, posixpath.normpath(error.path)) for error in errors)


def _no_longer_checks(command: str, error: _Error) -> Finding:
    """The project's old errors are gone because the checker did not get that far, as when a package outgrows it."""
    program = _program(command)
    text = (
        f"{program} now reports errors only in installed packages, so it may no longer check the project: "
        f"{error.path}:{error.line}: {error.message[:300]}"
    )
    return Finding("types", program, "note", text, weakens=True)


def _findings(command: str, errors: list[_Error], was_clean: bool) -> list[Finding]:
    """Only the project's own checker, and only one that it keeps clean, is worth stopping for."""
    if not errors:
        return []
    program = _program(command)
    lines = listed([f"{error.path}:{error.line}: {error.message[:300]}" for error in errors], 10)
    text = f"{program} finds errors that it did not find before the change:\n  {lines}"
    paths = tuple(sorted({error.path for error in errors}))
    return [Finding("types", program, "hold" if was_clean else "note", text, paths=paths)]
