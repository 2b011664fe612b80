"""A check that passes only because its settings were loosened has not passed."""

import asyncio
import re
from collections.abc import Container
from dataclasses import dataclass
from functools import lru_cache, partial

from agents.languages.registry import is_code
from agents.verifier.brief import Stage
from agents.verifier.change import TreeChange, is_file, text_of
from agents.verifier.checks.protocol import Case
from agents.verifier.checks.suite.old_tests import old_version, stored
from agents.verifier.checks.suite.replay import real_failures
from agents.verifier.checks.suite.revision import Revision
from agents.verifier.declared import Declared
from agents.verifier.findings import Findings
from agents.verifier.guarded import changed_settings, may_hold_settings
from agents.verifier.judgement import Judged
from agents.verifier.text import head_and_tail
from core.listing import in_a_row
from core.results import TestId
from core.tasks import together
from core.trees import Entry, Trees, content_of
from core.verdict import Finding

_WITNESS = 3_000
# A comment or attribute that turns a checker off for a whole file is a setting too.
_SWITCHES_OFF = re.compile(
    r"^(#\s*(mypy:|pyright:|type:\s*ignore|(ruff|flake8):\s*noqa|pylint:\s*(skip-file|disable))"
    r"|(//|/\*)\s*(@ts-nocheck|eslint-disable(?!-)|biome-ignore-all|(istanbul|c8|v8) ignore file|lint:file-ignore)"
    r"|#!\[allow\(.*\)\]).*$",
    re.MULTILINE,
)
_ONLY_RUNS_TESTS = re.compile(
    r"(\S+ (run|exec|-m) |npx )?(pytest|unittest|jest|vitest|mocha|go test)\b[^;&|\n]*"
)
_NO_SWITCHES = frozenset[str]()  # Each empty set would take 200 bytes.


@dataclass(frozen=True)
class _OldSettings:
    tree: str
    paths: tuple[str, ...]
    of_runners: bool
    of_checkers: bool


class ChecksPassWithTheirOldSettings:
    title = "no check passes only because its settings changed"
    stages: tuple[Stage, ...] = ("landing", "final")
    needs_runs = True

    async def find(self, case: Case) -> list[Finding]:
        old = await asyncio.to_thread(_old_settings, case.whole)
        if old is None:
            return []
        runs = await case.runs()
        scripts = [script for script in runs if old.of_runners or not _ONLY_RUNS_TESTS.fullmatch(script)]
        judge = partial(case.commands.judge, selection=case.brief.selection)
        trials = (judge(old.tree, script, case.baseline, _unrecorded) for script in scripts)
        found, declared = Findings(), Declared(case.brief.test_changes)
        for script, judged in zip(scripts, await together(trials), strict=True):
            if _fails_in_earnest(judged, old) and not await _passes_with_its_old_files(case, script, old):
                files = in_a_row(old.paths, 4)
                text = f"`{head_and_tail(script, 300)}` passes only with the new settings in {files}"
                witness = head_and_tail(judged.run.output, _WITNESS)
                hold = Finding("settings", script, "hold", text, witness=witness, paths=old.paths)
                waived = all(declared.reason(path) for path in old.paths)
                declared.hold_unless_declared(found, hold, [TestId(old.paths[0])] if waived else [])
        return found


def _unrecorded(step: object) -> None:
    """These runs would read as failed checks of the change, so only the hold shows their output."""


async def _passes_with_its_old_files(case: Case, script: str, old: _OldSettings) -> bool:
    """A tool that was replaced, such as tsd by TSTyche, fails for want of the files that it read."""
    reported = case.baseline.test_files if case.baseline else ()
    tree = await asyncio.to_thread(_with_replaced_files, case.whole, old.tree, reported)
    if tree is None:
        return False
    judged = await case.commands.judge(
        tree, script, case.baseline, _unrecorded, selection=case.brief.selection
    )
    return not judged.found.refused


def _with_replaced_files(change: TreeChange, tree: str, reported: Container[str]) -> str | None:
    """Only files whose expectations can be read, since nothing else shows that those live on."""
    revision = Revision(change)
    edits: dict[str, Entry | None] = {
        path: old_version(revision, path, old)
        for path, old, new in change.test_files
        if old and not new and path not in reported
        if any(test.expectations for test in revision.old.in_file(path))
    }
    return change.trees.edit(tree, edits) if edits else None


def _fails_in_earnest(judged: Judged, old: _OldSettings) -> bool:
    """Old settings may no longer find the tests at all. That the same tests run is checked elsewhere."""
    run = judged.run
    if not judged.found.refused:
        return False
    if judged.failed:
        return any(result in real_failures(run) for result in judged.failed)
    return old.of_checkers or bool(run.results)


def _old_settings(change: TreeChange) -> _OldSettings | None:
    """The new tree, with the base's settings and the change's renames and moves carried over to them."""
    trees, revision = change.trees, Revision(change)
    edits = _without_new_switches(change)
    kinds = {"checker configuration"} if edits else set()
    for path, old, _ in change.files:
        if not may_hold_settings(path) or change.is_test(path) or path in change.origins:
            continue
        if path == "oxherd.toml":
            continue  # no check reads it from the tree, so its old version could show nothing
        now = revision.new_path(path)
        current = trees.entry(change.new, now)
        entry = old_version(revision, path, old) if old and is_file(old) else None
        changed = changed_settings(path, content_of(trees, entry), content_of(trees, current))
        if changed:
            edits[now] = entry
            kinds.update(changed)
    if not edits:
        return None
    tree = trees.edit(change.new, edits)
    return _OldSettings(tree, tuple(edits), "runner configuration" in kinds, "checker configuration" in kinds)


def _without_new_switches(change: TreeChange) -> dict[str, Entry | None]:
    """A new file may take over the switches of the files that its code came from."""
    trees = change.trees
    code = [file for file in change.files if is_code(file.path)]
    switched = [(file, file.new) for file in code if file.new and _switches(trees, file.new)]
    if not switched:
        return {}
    anywhere = {switch for file in code for switch in _switches(trees, file.old)}
    edits: dict[str, Entry | None] = {}
    for file, new in switched:
        before = change.before(file)
        added = _switches(trees, new) - (_switches(trees, before) if before else anywhere)
        if added:
            lines = (text_of(trees, new) or "").splitlines(keepends=True)
            text = "".join("\n" if line.strip() in added else line for line in lines)
            edits[file.path] = stored(trees, text, new)
    return edits


@lru_cache(maxsize=50_000)  # every landing asks again about all that was changed before it
def _switches(trees: Trees, entry: Entry | None) -> frozenset[str]:
    switches = frozenset(found[0].strip() for found in _SWITCHES_OFF.finditer(text_of(trees, entry) or ""))
    return switches or _NO_SWITCHES
