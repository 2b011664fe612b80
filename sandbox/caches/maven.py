"""Maven leaves old classes and resources in `target`, so a module gets its own back only if it is unaffected."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from sandbox.digest import digest
from sandbox.workspace import disk
from sandbox.workspace.files import Files

_OUTPUTS = ("classes/", "test-classes/", "maven-status/", "generated-sources/", "generated-test-sources/")


@dataclass(frozen=True)
class _Module:
    name: str
    uses: frozenset[str]  # its parent, dependencies and plugins


async def put_back(folder: Path, files: Files, changed: set[str]) -> None:
    for prefix in _unaffected(files, changed) if folder.is_dir() else ():
        kept, target = folder / digest(prefix), f"{files.root}{prefix}target"
        if kept.is_dir() and not os.path.lexists(target):
            kept.rename(target)
    await disk.remove(folder)


async def gather(folder: Path, files: Files) -> None:
    await disk.remove(folder)
    for prefix in _prefixes(files):
        target = Path(os.path.realpath(files.root), prefix, "target")
        if target.resolve() != target:
            continue
        found = disk.walk(target)
        paths = [path for path, file in found if stat.S_ISREG(file.st_mode) and path.startswith(_OUTPUTS)]
        disk.make_folder(folder, files.owner)
        await disk.copy_files(target, folder / digest(prefix), paths, files.owner)


def _prefixes(files: Files) -> list[str]:
    return [prefix for prefix, records in files.records.items() if "pom.xml" in records]


def _unaffected(files: Files, changed: set[str]) -> list[str]:
    modules = {prefix: _module(files, prefix) for prefix in _prefixes(files)}
    affected = set()
    for path in changed:
        owner = max((prefix for prefix in modules if path.startswith(f"{prefix}src/")), key=len, default=None)
        if owner is None:  # Any module may read a pom.xml, or a file outside the modules' sources.
            return []
        affected.add(modules[owner].name)
    while True:
        users = {module.name for module in modules.values() if module.uses & affected} - affected
        if not users:
            return [prefix for prefix, module in modules.items() if module.name not in affected]
        affected |= users


def _module(files: Files, prefix: str) -> _Module:
    try:
        pom = ElementTree.fromstring(files.objects.read(files.records[prefix]["pom.xml"][0][0]))
    except (ElementTree.ParseError, ValueError, LookupError):
        return _Module(prefix, frozenset())
    name = pom.findtext("{*}artifactId", prefix).strip()
    for managed in pom.findall("{*}dependencyManagement"):
        pom.remove(managed)
    uses = {(found.text or "").strip() for found in pom.iterfind(".//{*}artifactId")}
    return _Module(name, frozenset(uses))
