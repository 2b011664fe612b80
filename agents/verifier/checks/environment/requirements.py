"""Dependencies that changed where nothing reinstalls them, so that the tests ran on the old ones."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from typing import Any

from agents.verifier.brief import Stage
from agents.verifier.checks.protocol import Case
from core.verdict import Finding
from sandbox.locking.manifests import MANIFESTS_AND_LOCKS, Manifests
from sandbox.locking.relock import manifests_of

_REQUIREMENT = re.compile(
    r"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*((?:[<>=!~]=?=?\s*[\w.*+!-]+\s*,?\s*)*)"
)
_ADVICE = "but the tests ran on the version that you have. `setup` in oxherd.toml would install the new one"


class InstalledRequirements:
    title = "the tests ran on the packages that the change asks for"
    stages: tuple[Stage, ...] = ("landing", "final")
    needs_runs = False

    async def find(self, case: Case) -> Iterable[Finding]:
        change = case.whole
        if case.project.setup or not any(file.path in MANIFESTS_AND_LOCKS for file in change.files):
            return []
        old, new = (manifests_of(case.trees, tree, case.project) for tree in (change.old, change.new))
        asked = {(name, versions) for path in old.blobs for name, versions in _requirements(old, path)}
        names = {name for name, _ in asked}
        # A requirements file beside a lock file is mostly an export of it.
        installed = {lock.folder for lock in new.to_install_since(old, unlocked_too=True)}
        findings = []
        for path in new.blobs:
            if new.locks_over(path) or any(path.startswith(folder) for folder in installed):
                continue
            for name, versions in _requirements(new, path):
                if versions and name in names and (name, versions) not in asked:
                    text = f"{path} now asks for {name} {versions}, {_ADVICE}"
                    findings.append(Finding("requirement", f"{path}:{name}", "hold", text, paths=(path,)))
        return findings


def _requirements(manifests: Manifests, path: str) -> list[tuple[str, str]]:
    """Each package's name, and the versions that it may have. A file that does not parse is another check's."""
    try:
        if path.endswith("package.json"):
            package = json.loads(manifests.text(path))
            tables = (package.get(kind, {}) for kind in ("dependencies", "devDependencies"))
            return [
                (f"the npm package {name}", str(versions))
                for table in tables
                for name, versions in table.items()
            ]
        lines = list(_python_lines(manifests, path))
    except (ValueError, AttributeError, TypeError, RecursionError):
        return []
    matches = filter(None, (_REQUIREMENT.match(line) for line in lines if isinstance(line, str)))
    return [(re.sub(r"[_.]", "-", match[1].lower()), re.sub(r"\s", "", match[2])) for match in matches]


def _python_lines(manifests: Manifests, path: str) -> Iterator[Any]:
    if path.endswith((".txt", ".in")):
        yield from manifests.text(path).splitlines()
    elif path.endswith("pyproject.toml"):
        manifest = tomllib.loads(manifests.text(path))
        project = manifest.get("project", {})
        yield from project.get("dependencies", ())
        for table in (project.get("optional-dependencies", {}), manifest.get("dependency-groups", {})):
            for lines in table.values():
                yield from lines
