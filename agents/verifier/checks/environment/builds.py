"""Tests that load an old build say nothing about the sources that it was made from."""

import asyncio
import posixpath
import re
from collections.abc import Iterable

from agents.verifier.brief import Stage
from agents.verifier.change import TreeChange
from agents.verifier.checks.protocol import Case
from core.trees import read
from core.verdict import Finding

_ADVICE = (
    "so the tests may have run on the old code. "
    "Give the project a `build` script, or start the test command with the build"
)
_COMMITTED_BUILD = re.compile(r"(?P<package>(.*/)?)(?P<folder>dist|build|out|lib)/(?P<module>.+)\.[cm]?js")
_SOURCE = re.compile(r"(?P<package>(.*/)?)src/(?P<module>.+)\.[cm]?[jt]sx?")
_TEST = re.compile(r"(.*/)?((tests?|__tests__|spec)/.*|([^/]*[._])?(test|spec))\.[cm]?[jt]sx?")


class FreshBuilds:
    title = "the tests ran on no old build"
    stages: tuple[Stage, ...] = ("landing", "final")
    needs_runs = True

    async def find(self, case: Case) -> Iterable[Finding]:
        await case.runs()
        stale = {
            **case.sandbox.stale_builds(case.brief.tree),
            **await asyncio.to_thread(_committed, case.whole),
        }
        by_source: dict[str, str] = {}
        for path, source in sorted(stale.items(), key=lambda pair: pair[0].endswith((".map", ".ts"))):
            by_source.setdefault(source, path)
        findings = []
        for source, path in by_source.items():
            text = f"{path} was built before {source} changed, {_ADVICE}"
            findings.append(Finding("stale build", path, "hold", text, paths=(source,)))
        return findings


def _committed(change: TreeChange) -> dict[str, str]:
    """Built files in git that the tests load, and that stayed as they were while their source changed."""
    changed = {file.path for file in change.files}
    matches = filter(None, (_SOURCE.fullmatch(file.path) for file in change.files if file.old))
    sources = {(match["package"], match["module"]): match[0] for match in matches}
    if not sources:
        return {}
    paths = change.trees.entries(change.new)
    stale = {}
    for built in filter(None, map(_COMMITTED_BUILD.fullmatch, paths)):
        source = sources.get((built["package"], built["module"]))
        if source and built[0] not in changed:
            tests = [path for path in paths if path.startswith(built["package"]) and _TEST.fullmatch(path)]
            if any(_loads(change, test, built["package"], built["folder"]) for test in tests):
                stale[built[0]] = source
    return stale


def _loads(change: TreeChange, test: str, package: str, folder: str) -> bool:
    """Whether the test imports from the folder, or imports the package, whose entry is then its build."""
    text = (read(change.trees, change.new, test) or b"").decode(errors="replace")
    for name in re.findall(r"""(?:from|require\(|import\()\s*["'](\.[^"']*)["']""", text):
        target = f"{posixpath.normpath(posixpath.join(posixpath.dirname(test), name))}/"
        if target.startswith(f"{package}{folder}/") or target == (package or "./"):
            return True
    return False
