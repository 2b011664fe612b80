"""Tells when a file only gained tests, so that running its old version could show nothing new."""

import re
from collections.abc import Sequence

from agents.languages.protocol import TestCase
from agents.languages.source import Source
from agents.verifier.checks.suite.names import words_in

# What can reach beyond the test or file in which it stands.
_RUNS_UNASKED = re.compile(r"^func (init|TestMain)\(|(?<![\w.])setattr\(|\.start\(\)$", re.MULTILINE)
_SETS_A_MEMBER = re.compile(r"^\s*(\w+)\.[\w.]+ *=(?!=)", re.MULTILINE)


def only_grew(old: Source | None, new: Source) -> bool:
    """`old` is None for a new file. Tests may also have been renamed."""
    if not new.tests:
        return False
    if old is None:
        return not _reaches_other_tests(new, new.text)
    old_titles, new_titles = ({test.titles for test in source.tests} for source in (old, new))
    added = [test for test in new.tests if test.titles not in old_titles]
    bodies = {_body(test) for test in added}
    renamed = [test for test in old.tests if test.titles not in new_titles and _body(test) in bodies]
    gained = "\n".join(test.node.text() for test in added)
    if _reaches_other_tests(new, gained) or not _imports_only_serve(old, new, gained):
        return False
    return _lines_without(old, renamed) == _lines_without(new, added)


def _reaches_other_tests(source: Source, text: str) -> bool:
    imported = {one.alias for one in source.imports}
    return bool(_RUNS_UNASKED.search(text)) or not imported.isdisjoint(_SETS_A_MEMBER.findall(text))


def _imports_only_serve(old: Source, new: Source, gained: str) -> bool:
    """Whether every old import is kept, and each new one brings a fresh name that the new tests use."""
    was, now = ({(one.module, one.name, one.alias) for one in source.imports} for source in (old, new))
    free = words_in(gained) - {alias for _, _, alias in was}
    return was <= now and all(alias in free for _, _, alias in now - was)


def _body(test: TestCase) -> str:
    return test.node.text().replace(test.titles[-1], "", 1)


def _lines_without(source: Source, tests: Sequence[TestCase]) -> list[str]:
    """Spacing is kept, because it may be part of an expected text."""
    text = source.text
    for node in [*source.import_statements, *(test.node for test in tests)]:
        start, end = node.range().start.index, node.range().end.index
        text = text[:start] + " " * (end - start) + text[end:]
    return [line for line in text.splitlines() if line.strip(" \t;") not in ("", "#[test]")]
