"""Whose a file is: its owners in CODEOWNERS, and the package that it belongs to."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from codeowners import parse_owner, path_to_regex

from agents.codemap.sources import folder_of, read_source
from core.text import as_text
from core.trees import Entry, Trees

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")  # the first counts
_LARGEST_BYTES = 3_000_000  # GitHub ignores a larger file too
_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[\d*\])?(?:\s+(.*))?")
_WORD = re.compile(r"(?:\\.|\S)+")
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


@dataclass(frozen=True)
class _Rule:
    pattern: re.Pattern[str]
    owners: list[str]
    excludes: bool


class Ownership:
    """The library matches paths. It has no sections, exclusions or comments after a rule, so lines are read here."""

    def __init__(self, trees: Trees, files: Mapping[str, Entry]) -> None:
        self._files = files
        self._sections: dict[str, list[_Rule]] = defaultdict(list)
        self.skipped: list[str] = []  # as on GitHub, a bad line does not spoil the rest
        place = next((place for place in _PLACES if place in files), "")
        content = read_source(trees, place, files[place]) if place else b""
        if len(content) > _LARGEST_BYTES:
            self.skipped.append(f"{place} is skipped, because it is over 3 MB.")
        else:
            self._read(place, as_text(content))

    @property
    def has_owners(self) -> bool:
        return any(rule.owners for rules in self._sections.values() for rule in rules)

    def owners(self, path: str) -> tuple[str, ...]:
        """From the last rule that matches in each of GitLab's sections. A file for GitHub is one section."""
        owners = set()
        for rules in self._sections.values():
            matching = [rule for rule in rules if rule.pattern.search(path)]
            if matching and not any(rule.excludes for rule in matching):
                owners.update(matching[-1].owners)
        return tuple(sorted(owners))

    def package(self, path: str) -> str:
        """The nearest folder with a manifest, with its closing slash. Empty at the root."""
        folder = folder_of(path)
        while folder and not any(folder + name in self._files for name in _MANIFESTS):
            folder = folder_of(folder[:-1])
        return folder

    def _read(self, place: str, text: str) -> None:
        lines = [re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines()]
        is_for_gitlab = not place.startswith(".github/") and (
            place.startswith(".gitlab/")
            or ".gitlab-ci.yml" in self._files
            or any(map(_SECTION.fullmatch, lines))
        )
        section, usual_owners = "", list[str]()
        for number, line in enumerate(lines, 1):
            heading = _SECTION.fullmatch(line)
            if heading:
                section, usual_owners = heading[1].lower(), _owners_among((heading[2] or "").split())
            elif line:
                try:
                    self._sections[section].append(_rule(line, usual_owners, is_for_gitlab))
                except (ValueError, re.error) as error:
                    self.skipped.append(f"Line {number} of {place} is skipped: {error}.")


def _rule(line: str, usual_owners: list[str], is_for_gitlab: bool) -> _Rule:
    pattern, *words = _WORD.findall(line)
    excludes, owners = pattern.startswith("!"), _owners_among(words)
    if excludes and not is_for_gitlab:
        raise ValueError("GitHub has no patterns that start with !")
    if words and not owners:
        raise ValueError(f"{words[0]} is no @name or e-mail address")
    pattern = pattern.removeprefix("!")
    # On GitLab, a path with no leading slash matches at any depth, even if it has a slash inside.
    if is_for_gitlab and not pattern.startswith(("/", "**/")):
        pattern = f"**/{pattern}"
    return _Rule(path_to_regex(pattern), owners or usual_owners, excludes)


def _owners_among(words: list[str]) -> list[str]:
    return [word for word in words if parse_owner(word)]
