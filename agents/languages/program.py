"""Telling a module of the program from a test, where its name alone would mislead."""

from agents.languages import source
from agents.languages.files import Files
from agents.languages.registry import is_in_test_folder, is_test_file, language_of


def is_only_named_like_a_test(files: Files, path: str) -> bool:
    """Such as `settings/test.py`: it lies among the source, holds no test, and the program itself imports it."""
    if path not in files or not is_test_file(path) or is_in_test_folder(path):
        return False
    return files.derived(_belongs_to_the_program, path)


def _belongs_to_the_program(files: Files, path: str) -> bool:
    parsed = source.parse(path, files.text(path))
    if parsed is None or parsed.tests or path.endswith(("conftest.py", "_test.go")):
        return False
    stem = path.rpartition("/")[2].partition(".")[0]
    for other in files.paths:
        language = language_of(other)
        if not language or language.family != parsed.language.family or is_test_file(other):
            continue
        if _imports(files, other, path, stem):
            return True
    return False


def _imports(files: Files, importer: str, path: str, stem: str) -> bool:
    text = files.text(importer)
    parsed = source.parse(importer, text) if stem in text else None
    if parsed is None or parsed.tests:
        return False
    for imported in parsed.imports:
        if stem in f"{imported.module} {imported.name}":
            target = parsed.language.resolve(importer, imported, files)
            if target and path in target.paths:
                return True
    return False
