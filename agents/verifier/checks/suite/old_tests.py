"""Puts the base's tests, snapshots, doctests and golden files beside the new source."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher

from agents.languages.protocol import Definition, TestCase
from agents.languages.registry import is_code
from agents.languages.source import Source
from agents.verifier.change import is_file, text_of
from agents.verifier.checks.suite.revision import Revision
from agents.verifier.expectations.doctests import Example, examples_in
from agents.verifier.expectations.written import inline_test_code
from agents.verifier.guarded import is_expected_output, may_hold_settings
from core.baseline import Selection
from core.text import readings
from core.trees import Change, Entry

_Edits = dict[str, Entry | None]
_Splice = tuple[int, int, str]
# What in a new file of tests can reach the tests of other files.
_RUNS_UNASKED = re.compile(r"^func (init|TestMain)\(|^\w+\.[\w.]+ *=|^setattr\(|\.start\(\)$", re.MULTILINE)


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
    golden = [file for file in change.sources if _is_golden(revision, file)]
    edits: _Edits = {}
    for file in [*change.test_files, *golden]:
        edits |= _put_back(revision, file)
    data = {path: entry for path, entry in edits.items() if not is_code(path) or is_expected_output(path)}
    for file in change.sources:
        edits |= _with_old_inner_tests(revision, file, has_doctests)
    only_grew = all(_only_grew(revision, path, entry) for path, entry in edits.items())
    if only_grew or len(golden) == len(change.sources):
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
    return entry if text is None else stored(revision, text, entry)


def stored(revision: Revision, text: str, like: Entry) -> Entry:
    trees = revision.change.trees
    bom, codec, _ = next(readings(trees.blob(like.blob)))
    return Entry(trees.store(bom + text.encode(codec, "replace")), like.mode)


def _put_back(revision: Revision, file: Change) -> _Edits:
    change = revision.change
    if file.old is None:
        source = None if file.path in change.origins else revision.new.source(file.path)
        # New tests and helpers could collide with the old ones, or patch what those are to see.
        return (
            {file.path: None}
            if source and (source.definitions or source.tests or "conftest" in file.path)
            else {}
        )
    if not is_file(file.old):
        return {}
    path = revision.new_path(file.path)
    entry = old_version(revision, file.path, file.old)
    return {} if entry == change.trees.entry(change.new, path) else {path: entry}


def _is_golden(revision: Revision, file: Change) -> bool:
    """Data outside the folders of tests, which tests name and the source does not."""
    if file.old is None or is_code(file.path) or may_hold_settings(file.path) or file.path in revision.paths:
        return False
    folder, name = posixpath.split(file.path)
    mention = re.compile(
        rf"""["'`/]({re.escape(name)}|{re.escape(posixpath.basename(folder) or name)})["'`/]"""
    )
    tests = revision.new.test_files
    inline = [path for path in revision.change.trees.entries(revision.change.new) if path.endswith(".rs")]
    if not any(mention.search(revision.new_text(path) or "") for path in (*filter(is_code, tests), *inline)):
        return False
    for path in filter(is_code, revision.change.trees.entries(revision.change.new)):
        mentions = [] if path in tests else mention.findall(revision.new_text(path) or "")
        source = revision.new.source(path) if mentions else None
        test_code = "".join(item.whole.text() for item in inline_test_code(source)) if source else ""
        if len(mentions) > len(mention.findall(test_code)):
            return False
    return True


def _with_old_inner_tests(revision: Revision, file: Change, has_doctests: Callable[[str], bool]) -> _Edits:
    """A file of source keeps its new code, and gets back its doctests and Rust's inline tests."""
    text = revision.new_text(file.path) if file.path in revision.paths else None
    if text is None or file.new is None:
        return {}
    origin = revision.change.origins.get(file.path, file.path)
    splices = _old_examples(revision, file.path, text, has_doctests)
    source = revision.new.source(file.path) if file.path.endswith(".rs") else None
    if source:
        splices += _old_inline_tests(revision, origin, source)
    limit = len(text)
    for start, end, old in sorted(splices, reverse=True):
        if end <= limit:
            text, limit = text[:start] + old + text[end:], start
    return {file.path: stored(revision, text, file.new)} if splices else {}


def _old_examples(
    revision: Revision, path: str, text: str, has_doctests: Callable[[str], bool]
) -> list[_Splice]:
    """Each edited example gives way to the old one that it is most like, wherever that was."""
    examples = examples_in(path, text)
    if not examples:
        return []
    old = [
        e
        for other in filter(has_doctests, revision.paths)
        for e in examples_in(other, revision.old_text(other) or "")
    ]
    new = {e.lines for other in revision.paths for e in examples_in(other, revision.new_text(other) or "")}
    lost = [example for example in old if example.lines not in new]
    unchanged = {example.lines for example in old}
    splices = []
    for example in (example for example in examples if example.lines not in unchanged):
        score, index = max(
            ((_likeness(one, example), index) for index, one in enumerate(lost)), default=(0, 0)
        )
        if score >= 0.5:
            splices.append((example.start, example.end, lost.pop(index).in_place_of(example)))
    return splices


def _likeness(old: Example, new: Example) -> float:
    was, now = (re.findall(r"\w+|\S", " ".join(example.lines))[:500] for example in (old, new))
    return SequenceMatcher(None, was, now, False).ratio()


def _old_inline_tests(revision: Revision, origin: str, source: Source) -> list[_Splice]:
    """Item by item, so that tests which moved to another module keep that module's imports."""
    new = {item.name: item for item in _inline_items(source)}
    everywhere = {item.name for path in revision.paths for item in _inline_items(revision.new.source(path))}
    anchor = next((_extent(item)[0] for item in new.values()), None)
    own = {item.name for item in _inline_items(revision.old.source(origin))}
    splices = []
    for path in revision.paths:
        old = revision.old.source(path) if path.endswith(".rs") else None
        for item in _inline_items(old):
            text = old.text[slice(*_extent(item))] if old else ""
            successor = new.get(item.name) if path == origin or item.name not in own else None
            if successor and text.split() != source.text[slice(*_extent(successor))].split():
                splices.append((*_extent(successor), text))
            elif path == origin and item.name not in everywhere and anchor is not None:
                splices.append((anchor, anchor, f"{text}\n"))
    return splices


def _inline_items(source: Source | None) -> list[Definition]:
    """The functions, constants and types of a file's test code, where their names tell them apart."""
    if source is None:
        return []
    items = [
        item
        for item in source.definitions
        if source.language.is_test_code(item)
        and item.kind not in ("mod", "impl")
        and (item.parent is None or item.parent.kind == "mod")
    ]
    names = [item.name for item in items]
    return [item for item in items if names.count(item.name) == 1]


def _extent(item: Definition) -> tuple[int, int]:
    return min(
        node.range().start.index for node in (item.whole, *item.attributes)
    ), item.whole.range().end.index


def _only_grew(revision: Revision, path: str, old: Entry | None) -> bool:
    """Whether the new file only adds tests, imports or layout. A new fixture can change what old tests do."""
    source = revision.new.source(path)
    old_text = text_of(revision.change.trees, old) if old else ""
    if source is None or old_text is None:
        return False
    if old is None:
        return bool(source.tests) and not _RUNS_UNASKED.search(source.text)
    was = Source(source.language, old_text)
    known = {test.titles for test in was.tests}
    added = [test for test in source.tests if test.titles not in known]
    titles, bodies = {test.titles for test in source.tests}, {_body(test) for test in added}
    renamed = [test for test in was.tests if test.titles not in titles and _body(test) in bodies]
    return _imported(was) <= _imported(source) and _essence(was, renamed) == _essence(source, added)


def _body(test: TestCase) -> str:
    return "".join(test.node.text().replace(test.titles[-1], "", 1).split())


def _imported(source: Source) -> set[tuple[str, str, str]]:
    return {(one.module, one.name, one.alias) for one in source.imports}


def _essence(source: Source, left_out: list[TestCase]) -> str:
    """The text without layout, imports and these tests."""
    text = source.text
    nodes = [*source.import_statements, *(test.node for test in left_out)]
    for start, end in ((node.range().start.index, node.range().end.index) for node in nodes):
        text = text[:start] + " " * (end - start) + text[end:]
    return re.sub(r"#\[test\]|[\s;]", "", text)
