"""Where each tool keeps its cache, and which part of it is safe to use for another tree.

Test results are never kept: a check must run its tests, whatever a tool believes about their inputs.
"""

import os
import re
import shlex
import time
from pathlib import Path

from core.new_file import Owner, create_file
from sandbox.caches.dates import Sources
from sandbox.digest import digest
from sandbox.workspace import disk
from sandbox.workspace.files import Files

_KEPT = re.compile(
    "|".join(
        [
            r"go/([0-9a-f]{2}/.*|trim\.txt)",
            # Not the programs at the top of a profile: a test could run one whose source is gone.
            r"cargo-target/\w+/(?!doc/|package/|tmp/)([^/]+/){1,2}(deps|build|incremental|\.fingerprint)/.*",
            r"cargo-target/\w+/([^/]+/){1,2}examples/[^/]+-[0-9a-f]{16}[^/]*",
            r"cargo-target/\w+/(\.rustc_info\.json|CACHEDIR\.TAG)",
            r"gradle/caches/(build-cache-\d+|jars-\d+|transforms-\d+)/.*(?<!\.lock)",
            r"gradle/caches/[\d.]+/(generated-gradle-jars|kotlin-dsl|groovy-dsl|transforms)/.*(?<!\.lock)",
            r"maven/.*",
            r"jest/jest-transform-cache-.*",
            r"modules/.*node_modules/\.(cache|vite)/(?!turbo/|nx/|wireit/).*(?<!\.tsbuildinfo)",
        ]
    ),
    re.DOTALL,
)
C_FILES = (".h", ".hh", ".hpp", ".c", ".cc", ".cpp", ".inc", ".a")
_GRADLE_FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
_GRADLE_INIT = b"""gradle.startParameter.buildCacheEnabled = true
allprojects { tasks.withType(Test) { outputs.cacheIf { false } } }
"""


def is_kept(path: str) -> bool:
    return bool(_KEPT.fullmatch(path))


async def doubt(folder: Path, sources: Sources, changed: set[str]) -> Sources:
    """Covers the inputs that the tools do not watch, and returns the sources that may still count as built.

    Go misses a C header outside its package. Cargo misses a file that a macro or a build script reads.
    """
    if any(path.endswith(C_FILES) for path in changed):
        await disk.remove(folder / "go")
    if all(path.endswith((".rs", ".md")) for path in changed):
        return sources
    return {path: source for path, source in sources.items() if not path.endswith(".rs")}


def prepare_go(folder: Path, inside: str, owner: Owner) -> dict[str, str]:
    if (folder / "go").is_dir():  # What `go clean -testcache` writes.
        create_file(folder / "go/testexpire.txt", b"%d\n" % time.time_ns(), owner)
    return {"GOCACHE": f"{inside}/go"}


def prepare_gradle(folder: Path, inside: str, files: Files, home: str) -> dict[str, str]:
    if not any(name in records for records in files.records.values() for name in _GRADLE_FILES):
        return {}
    disk.make_folders(folder, "gradle/init.d", files.owner)
    create_file(folder / "gradle/init.d/oxherd.gradle", _GRADLE_INIT, files.owner)
    if os.path.isdir(f"{home}/.gradle/wrapper"):
        os.symlink(f"{home}/.gradle/wrapper", folder / "gradle/wrapper")
    return {"GRADLE_USER_HOME": f"{inside}/gradle"}


def prepare_cargo(folder: Path, inside: str, files: Files) -> list[str]:
    """Makes each `target` a link, so that a search of the files does not find old names in it."""
    packages = [prefix for prefix, records in files.records.items() if "Cargo.toml" in records]
    links = []
    for prefix in packages:
        is_inner = any(prefix.startswith(other) and prefix != other for other in packages)
        link = f"{prefix}target"
        if (is_inner and "Cargo.lock" not in files.records[prefix]) or os.path.lexists(files.root + link):
            continue
        place = f"cargo-target/{digest(prefix)}"
        disk.make_folders(folder, place, files.owner)
        os.symlink(f"{inside}/{place}", files.root + link)
        links.append(link)
    return links


def prepare_jest(folder: Path, inside: str, dependencies: dict[str, str], owner: Owner, user: int) -> str:
    """Shell text, because only a command can reach a container's /tmp."""
    if not any(os.path.exists(f"{source}/.bin/jest") for source in dependencies.values()):
        return ""
    disk.make_folders(folder, "jest", owner)
    link = f'"${{TMPDIR:-/tmp}}/jest_{_base_36(user)}"'
    return f"[ -e {link} ] || ln -s {shlex.quote(inside)}/jest {link}\n"


def _base_36(number: int) -> str:
    rest, digit = divmod(number, 36)
    return (_base_36(rest) if rest else "") + "0123456789abcdefghijklmnopqrstuvwxyz"[digit]
