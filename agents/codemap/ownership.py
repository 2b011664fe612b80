"""Whose a file is: its owners in CODEOWNERS, and the package that it belongs to."""

import re
from collections.abc import Mapping
from contextlib import suppress

from codeowners import CodeOwners

from agents.codemap.sources import folder_of, read_source
from core.text import as_text
from core.trees import Entry, Trees

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")  # the first counts
_LARGEST_BYTES = 3_000_000  # GitHub ignores a larger file too
_MANIFESTS = (
    "pyproject.toml",
    "setup.py",
    "package.json",
    "go.mod",
    "Cargo.toml",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
)


class Ownership:
    def __init__(self, trees: Trees, files: Mapping[str, Entry]) -> None:
        self._files = files
        place = next((place for place in _PLACES if place in files), None)
        content = read_source(trees, place, files[place]) if place else b""
        self._rules = CodeOwners(_valid_lines(as_text(content)) if len(content) <= _LARGEST_BYTES else "")

    def owners(self, path: str) -> tuple[str, ...]:
        return tuple(sorted({name for _, name in self._rules.of(path)}))

    def package(self, path: str) -> str:
        """The nearest folder with a manifest, with its closing slash. Empty at the root."""
        folder = folder_of(path)
        while folder and not any(folder + name in self._files for name in _MANIFESTS):
            folder = folder_of(folder[:-1])
        return folder


def _valid_lines(text: str) -> str:
    """As on GitHub, a bad line is skipped. The library would raise, and would take a comment's @name for an owner."""
    kept = []
    for line in text.split("\n"):
        rule = re.sub(r"\s#.*", "", line)
        with suppress(ValueError, re.error):
            CodeOwners(rule)
            kept.append(rule)
    return "\n".join(kept)
