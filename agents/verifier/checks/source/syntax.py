"""Changed code must still parse. A grammar only raises the doubt: the project's compiler decides."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from agents.languages.protocol import Language
from agents.languages.python import Python
from agents.languages.registry import language_of
from agents.languages.source import LARGEST_PARSED, Source
from agents.verifier.checks.protocol import EVERY_STAGE, Case
from agents.verifier.checks.source.scope import edits_to_check, is_sample, version_of
from agents.verifier.compilers import Compilers, Version
from agents.verifier.snapshots import Sides
from core.text import as_text
from core.trees import Trees
from core.verdict import Finding


@dataclass(frozen=True)
class _Doubt:
    old: Version | None
    new: Version
    fault: str
    is_new: bool  # False if the same lines stumped the grammar before, here or in another changed file
    was_readable: bool


def unparsed(path: str, fault: str, witness: str = "") -> Finding:
    return Finding("syntax", path, "refuse", f"{path}, {fault}", "These files do not parse:", witness)


def doubted(path: str, fault: str) -> Finding:
    return Finding("syntax", path, "hold", f"{path} does not seem to parse: {fault}.", paths=(path,))


class ChangedCodeParses:
    title = "changed code parses"
    stages = EVERY_STAGE
    needs_runs = False

    def __init__(self) -> None:
        self._compilers: Compilers | None = None

    async def find(self, case: Case) -> list[Finding]:
        self._compilers = self._compilers or Compilers(case.sandbox, case.trees)
        doubts = await case.compute(_doubts, case.sides, case.trees)
        versions = [version for doubt in doubts for version in (doubt.new, doubt.old) if version]
        await self._compilers.ask(case.brief.tree, versions)
        findings = [_judge(doubt, self._compilers) for doubt in doubts]
        return [finding for finding in findings if finding]


def _judge(doubt: _Doubt, compilers: Compilers) -> Finding | None:
    path = doubt.new.path
    complaint = compilers.complaint(doubt.new)
    if complaint == "":
        return None
    # A compiler that turns down the old version too is not the one that this file is meant for.
    if complaint and (compilers.complaint(doubt.old) == "" if doubt.old else doubt.is_new):
        return doubted(path, doubt.fault) if is_sample(path) else unparsed(path, doubt.fault, complaint)
    if not doubt.is_new:
        return None
    if doubt.was_readable:
        return doubted(path, f"{doubt.fault}, and no compiler here could decide")
    text = (
        f"{path} could not be parsed before the change either, so its syntax was not checked ({doubt.fault})."
    )
    return Finding("syntax", path, "note", text, weakens=True)


def _doubts(sides: Sides, trees: Trees) -> list[_Doubt]:
    pairs = []
    for edit in edits_to_check(sides.edits):
        language = language_of(edit.new or edit.old or "")
        if language and not isinstance(language, Python):  # Python's own parser judges that
            old = version_of(sides.old, edit.old, LARGEST_PARSED)
            pairs.append((old, version_of(sides.new, edit.new, LARGEST_PARSED)))
    suspects = [
        (old, new)
        for old, new in pairs
        if new and (not old or old.blob != new.blob) and _stumbles(trees, new)
    ]
    if not suspects:
        return []
    lost: Counter[str] = Counter()
    for old, new in pairs:
        lost += _lines(trees, old) - _lines(trees, new)
    doubts = []
    for old, new in suspects:
        before = _lines(trees, old)
        gained = _lines(trees, new) - before
        faults = [fault for fault, line in _stumbles(trees, new) if line in gained or not gained]
        doubts.append(_Doubt(old, new, faults[0], is_new=not gained <= lost, was_readable=not before))
    return doubts


def _lines(trees: Trees, version: Version | None) -> Counter[str]:
    return Counter(line for _, line in _stumbles(trees, version)) if version else Counter()


def _stumbles(trees: Trees, version: Version) -> list[tuple[str, str]]:
    """Each fault, with the text of its line."""
    language = language_of(version.path)
    return _faults(trees, version.blob, language) if language else []


@lru_cache(maxsize=50_000)
def _faults(trees: Trees, blob: str, language: Language) -> list[tuple[str, str]]:
    source = Source(language, as_text(trees.blob(blob)))
    lines = source.text.split("\n") if source.faults else []
    return [(str(fault), lines[fault.line - 1].strip()[:200]) for fault in source.faults]
