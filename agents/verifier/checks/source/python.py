"""Changed Python must still parse, and must gain no undefined name."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from agents.languages.python import Python
from agents.languages.registry import language_of
from agents.languages.source import LARGEST_PARSED
from agents.verifier.checks.protocol import EVERY_STAGE, Case
from agents.verifier.checks.source.python_edits import is_plainly_sound
from agents.verifier.checks.source.scope import edits_to_check, is_sample, version_of
from agents.verifier.checks.source.syntax import doubted, unparsed
from agents.verifier.compilers import Interpreter, Version
from agents.verifier.probe.python_faults import Use
from agents.verifier.snapshots import Edit, Sides
from core.verdict import Finding

_Pair = tuple[Version | None, Version | None]  # before and after


class ChangedPythonIsSound:
    title = "changed Python parses and gains no undefined name"
    stages = EVERY_STAGE
    needs_runs = False

    def __init__(self) -> None:
        self._interpreter: Interpreter | None = None

    async def find(self, case: Case) -> list[Finding]:
        interpreter = self._interpreter = self._interpreter or Interpreter(case.sandbox, case.trees)
        sides = case.sides
        pairs = await case.compute(_pairs, sides, interpreter)
        doubtful = await case.compute(interpreter.unparsed, [one for pair in pairs for one in pair])
        await interpreter.ask(case.brief.tree, doubtful, case.baseline.python if case.baseline else "")
        findings = await case.compute(list, _syntax(pairs, sides, interpreter))
        if case.brief.stage != "draft":
            findings += await case.compute(list, _undefined(pairs, interpreter))
        return findings


def _pairs(sides: Sides, interpreter: Interpreter) -> list[_Pair]:
    """None at all if the new versions gained no fault, which spares checking the old ones."""
    for old, new in _versions(sides, sides.unchecked_edits):
        if old and new and old.path == new.path:
            is_package = new.path.endswith("__init__.py")
            if is_plainly_sound(sides.change.trees, old.blob, new.blob, is_package):
                continue
        if any(interpreter.faults(new)):
            return list(_versions(sides, sides.edits))
    return []


def _versions(sides: Sides, edits: list[Edit]) -> Iterator[_Pair]:
    for edit in edits_to_check(edits):
        if isinstance(language_of(edit.new or edit.old or ""), Python):
            yield (
                version_of(sides.old, edit.old, LARGEST_PARSED),
                version_of(sides.new, edit.new, LARGEST_PARSED),
            )


def _syntax(pairs: list[_Pair], sides: Sides, interpreter: Interpreter) -> Iterator[Finding]:
    for old, new in pairs:
        fault = interpreter.faults(new).syntax
        if new is None or not fault or (old and old.blob == new.blob):
            continue
        source = sides.new.source(new.path)
        may_be_newer = interpreter.is_newer is None and source is not None and not source.faults
        if interpreter.faults(old).syntax:
            text = f"{new.path} did not parse before the change either, so it was not checked ({fault})."
            yield Finding("syntax", new.path, "note", text, weakens=not is_sample(new.path))
        elif may_be_newer or is_sample(new.path):
            yield doubted(new.path, fault)
        else:
            yield unparsed(new.path, fault)


def _undefined(pairs: list[_Pair], interpreter: Interpreter) -> Iterator[Finding]:
    earlier: dict[str, list[tuple[Version | None, Use]]] = defaultdict(list)
    for old, _ in pairs:
        for use in interpreter.faults(old).undefined:
            earlier[use.name].append((old, use))
    for old, new in pairs:
        if new is None or not new.path.endswith(".py") or interpreter.faults(old).syntax:
            continue
        found: dict[str, Finding] = {}
        for use in interpreter.faults(new).undefined:
            likeness = {_likeness(use, other, where == old) for where, other in earlier[use.name]}
            if "same" in likeness:
                continue
            finding = _finding(new.path, use, certain="alike" not in likeness and use.is_certain)
            if use.name not in found or (finding.severity, found[use.name].severity) == ("refuse", "hold"):
                found[use.name] = finding
        yield from found.values()


def _likeness(use: Use, earlier: Use, same_file: bool) -> Literal["same", "alike", "other"]:
    """A name that was undefined before is excused only where the same code, under the same conditions, uses it."""
    same_place = use.statement == earlier.statement or (
        use.function != "" and use.function == earlier.function
    )
    if use.conditions == earlier.conditions and (use.code == earlier.code or (same_file and same_place)):
        return "same"
    if same_file and not earlier.conditions:
        return "alike"  # something outside the file may provide it, as Sphinx provides `tags`
    return "alike" if same_place and len(use.conditions) >= len(earlier.conditions) else "other"


def _finding(path: str, use: Use, certain: bool) -> Finding:
    place = f"{path}:{use.name}"
    text = f"{path}:{use.line}: undefined name {use.name!r}"
    if certain:
        return Finding("undefined", place, "refuse", text, "These names are not defined:")
    return Finding(
        "undefined", place, "hold", f"{text}, unless something provides it at run time.", paths=(path,)
    )
