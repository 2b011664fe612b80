"""Which files import which."""

from collections.abc import Mapping
from typing import NamedTuple

from agents.codemap.sources import read_source
from agents.languages.files import Files
from agents.languages.registry import language_of
from agents.languages.source import leading_imports
from core.trees import Entry, Trees

_MOST_FILES_OF_A_MODULE = 20


class Imported(NamedTuple):
    paths: list[str]
    libraries: list[str]  # the modules that are not the project's own


class Imports:
    def __init__(self, trees: Trees, files: Mapping[str, Entry]) -> None:
        self._files = Files(files, lambda path: read_source(trees, path, files[path]))

    def of(self, path: str, content: bytes) -> Imported:
        found = Imported([], [])
        language = language_of(path)
        if language is None:
            return found
        for imported in leading_imports(path, content):
            target = language.resolve(path, imported, self._files)
            if target:
                found.paths.extend(other for other in target.paths[:_MOST_FILES_OF_A_MODULE] if other != path)
            elif not imported.module.startswith("."):
                found.libraries.append(imported.module)
        return found
