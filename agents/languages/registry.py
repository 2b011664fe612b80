"""The languages that Oxherd knows."""

import re

from agents.languages.files import extension
from agents.languages.go import Go
from agents.languages.java import Java
from agents.languages.javascript import JavaScript
from agents.languages.others import OTHERS
from agents.languages.protocol import Language
from agents.languages.python import Python
from agents.languages.rust import Rust
from agents.languages.typescript import Tsx, TypeScript

LANGUAGES: tuple[Language, ...] = (
    Python(),
    JavaScript(),
    TypeScript(),
    Tsx(),
    Go(),
    Java(),
    Rust(),
    *OTHERS,
)

# The first language of each family, which speaks for it.
FAMILIES = {language.family: language for language in reversed(LANGUAGES) if language.family}

_BY_EXTENSION = {ending: language for language in LANGUAGES for ending in language.extensions}
_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|__tests__|__snapshots__|tap-snapshots|testdata|(unit|integration|e2e)[_-]?tests?)/"
    r"|^(spec|testing)/|\.Tests?/"
)


def language_of(path: str) -> Language | None:
    return _BY_EXTENSION.get(extension(path))


def is_code(path: str) -> bool:
    return language_of(path) is not None


def is_outlined(path: str) -> bool:
    """Whether its definitions, imports and tests can be read, and not only its syntax."""
    language = language_of(path)
    return language is not None and bool(language.definition_kinds)


def is_in_test_folder(path: str) -> bool:
    return bool(_TEST_FOLDER.search(path))


def is_test_file(path: str) -> bool:
    """Tests, and the helpers and data that live among them."""
    if is_in_test_folder(path):
        return True
    language = language_of(path)
    return language is not None and bool(re.fullmatch(language.test_file_names, path.rpartition("/")[2]))
