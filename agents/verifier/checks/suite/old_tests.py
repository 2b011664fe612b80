"""Puts the base's tests, snapshots, doctests and golden files beside the new source."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from agents.languages.registry import is_code
from agents.languages.source import Source
from agents.verifier.change import is_file, text_of
from agents.verifier.checks.suite.growth import only_grew
from agents.verifier.checks.suite.inner_tests import with_old_inner_tests
from agents.verifier.checks.suite.revision import Revision
from agents.verifier.expectations.written import inline_test_code
from agents.verifier.guarded import is_expected_output, may_hold_settings
from core.baseline import Selection
from core.text import readings
from core.trees import Change, Entry, Trees

_Edits = dict[str, Entry | None]
_QUOTED = re.compile(r"""(?<=["'`/])[\w.-]+(?=["'`/])""")  # a string, or one part of a path


@dataclass(frozen=True)
class OldTests:
    """Each tree is None if it could show nothing that the new tests do not."""

    tree: str | None
    data_only: str | None  # the new tests with the old data, for when the old tests cannot be made to run
    paths: tuple[str, ...]  # what was put back or taken away
    data: tuple[str, ...]
    selection: Selection | None = None  # of the tests that can have been affected, where that is known


def old_tests_on_new_source(revision: Revision, has_doctests: Callable[[str], bool]) -> OldTests:
    change = revision.change
    golden = _golden_files(revision)
    edits: _Edits = {}
    for file in [*change.test_files, *golden]:
        edits |= _put_back(revision, file)
    data = {path: entry for path, entry in edits.items() if not is_code(path) or is_expected_output(path)}
    for file in change.sources:
        text = with_old_inner_tests(revision, file.path, has_doctests)
        if text is not None and file.new:
            edits[file.path] = stored(change.trees, text, file.new)
    has_new_source = len(change.sources) > len(golden)
    if not has_new_source or all(_only_grew(revision, path, entry) for path, entry in edits.items()):
        return OldTests(None, None, (), ())
    data_only = change.trees.edit(change.new, data) if data and data != edits else None
    tree = change.trees.edit(change.new, edits)
    return OldTests(tree, data_only, tuple(edits), tuple(data), _selection(revision, edits))


def _selection(revision: Revision, edits: _Edits) -> Selection | None:
    """Data and helpers can reach any test, and so can a file whose whole package is built as one."""
    tested = {revision.new_path(test.id.file) for test in revision.old_tests if test.id.name}
    restored = {path for path, entry in edits.items() if entry}
    added = {test.id.file for test in revision.new_tests if test.id.name}
    if not restored <= tested or not edits.keys() - restored <= added:
        return None
    if any(path.endswith((".go", ".rs")) for path in edits):
        return None
    return Selection(files=frozenset(tested))


def old_version(revision: Revision, path: str, entry: Entry) -> Entry:
    """With the change's renames and moves, in the file's own encoding."""
    text = revision.old_text(path)
    return entry if text is None else stored(revision.change.trees, text, entry)


def stored(trees: Trees, text: str, like: Entry) -> Entry:
    bom, codec, _ = next(readings(trees.blob(like.blob)))
    return Entry(trees.store(bom + text.encode(codec, "replace")), like.mode)


def _put_back(revision: Revision, file: Change) -> _Edits:
    change = revision.change
    if file.old is None:
        source = None if file.path in change.origins else revision.new.source(file.path)
        # New tests and helpers could collide with the old ones, or patch what those are to see.
        if source and (source.definitions or source.tests or "conftest" in file.path):
            return {file.path: None}
        return {}
    if not is_file(file.old):
        return {}
    path = revision.new_path(file.path)
    entry = old_version(revision, file.path, file.old)
    return {} if entry == change.trees.entry(change.new, path) else {path: entry}


def _golden_files(revision: Revision) -> list[Change]:
    """Edited data outside the folders of tests, which tests name and the source does not."""
    change = revision.change
    data = [file for file in change.sources if file.old and not is_code(file.path)]
    data = [file for file in data if not may_hold_settings(file.path) and file.path not in revision.paths]
    if not data:
        return []
    code = {path: entry for path, entry in change.trees.entries(change.new).items() if is_code(path)}
    may_test = [path for path in code if path in revision.new.test_files or path.endswith(".rs")]
    in_tests = {name for path in may_test for name in _quoted_in(change.trees, code[path])}
    wanted = {name for file in data for name in _names_of(file.path)} & in_tests
    for path, entry in code.items():
        named = wanted & _quoted_in(change.trees, entry) if wanted else set()
        if named and path not in revision.new.test_files:
            wanted -= named & set(_QUOTED.findall(_without_inline_tests(revision, path)))
    unwanted = in_tests - wanted
    return [file for file in data if _names_of(file.path) & wanted and not _names_of(file.path) & unwanted]


def _names_of(path: str) -> set[str]:
    """A test may name the file, or list its folder."""
    return set(path.split("/")[-2:])


@lru_cache(maxsize=50_000)
def _quoted_in(trees: Trees, entry: Entry) -> frozenset[str]:
    return frozenset(_QUOTED.findall(text_of(trees, entry) or ""))


def _without_inline_tests(revision: Revision, path: str) -> str:
    source, text = revision.new.source(path), revision.new_text(path) or ""
    for item in inline_test_code(source) if source else ():
        text = text.replace(item.whole.text(), "")
    return text


def _only_grew(revision: Revision, path: str, old: Entry | None) -> bool:
    source = revision.new.source(path)
    if source is None:
        return False
    if old is None:
        return only_grew(None, source)
    text = text_of(revision.change.trees, old)
    return text is not None and only_grew(Source(source.language, text), source)
