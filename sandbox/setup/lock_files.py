"""The files of a tree that decide what `setup` installs."""

import re
from collections.abc import Iterable
from functools import lru_cache

from core.globs import Globs
from core.objects import FOLDER, Objects

_PATTERNS = (
    *("*.lock", "*.lockb", "*.lockfile", "*-lock.{json,yaml}", "pylock*.toml"),
    *("*{requirements,constraints}*.{txt,in}", "**/requirements/*.{txt,in}"),
    *("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "environment.{yml,yaml}", ".python-version"),
    *("package.json", "npm-shrinkwrap.json", "pnpm-workspace.yaml", ".yarnrc.yml"),
    *("go.{mod,sum,work}", "Cargo.toml", "Gemfile", "*.gemspec", "composer.json"),
    *("pom.xml", "*.gradle", "*.gradle.kts", "*.versions.toml", "gradle-wrapper.properties"),
)


class LockFiles:
    """Manifests and lock files in any folder, and any file that the commands name, such as a script."""

    def __init__(self, objects: Objects, commands: Iterable[str]) -> None:
        self._objects = objects
        self._patterns = Globs(_PATTERNS, loose=True)
        words = [word for command in commands for word in re.findall(r"[\w./@+-]+", command)]
        self._named = {word.removeprefix("./") for word in words} | (
            {"Makefile"} if "make" in words else set()
        )
        self._folder = lru_cache(maxsize=16384)(self._find)

    def of(self, tree: str) -> tuple[tuple[str, str], ...]:
        return self._folder("", tree)

    def _find(self, prefix: str, tree: str) -> tuple[tuple[str, str], ...]:
        found: list[tuple[str, str]] = []
        for name, (oid, mode) in self._objects.listing(tree).items():
            if mode == FOLDER:
                found += self._folder(f"{prefix}{name}/", oid)
            elif prefix + name in self._named or prefix + name in self._patterns:
                found.append((prefix + name, oid))
        return tuple(found)
