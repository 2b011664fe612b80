"""Catches a test that was bent to fit changed behaviour, by running its base version on the new source.

The base version first takes over the renames and new imports of the edited one. Otherwise an import error
would hide every bent test in its file, and an old name in an expected string would look like one.
"""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from agents.verifier.change import TreeChange, is_code, is_file
from agents.verifier.comparison import Comparison
from agents.verifier.outline import outline
from agents.verifier.results import ASSERTION, BROKEN_REFERENCE, COLLECTION, REFERENCE, Address
from agents.verifier.runs import Run
from core.trees import Entry, Trees

_TOKEN = re.compile(rb"\w+|\W")
_WORD = re.compile(rb"\w+")
_IMPORT = re.compile(rb"\s*((from \S+ )?import .*|(const|let|var) .*= *require\(.*)?\s*")
_MOST_TOKENS = 4000


class _Edit(NamedTuple):
    old: bytes
    new: bytes | None = None  # None: this part is the same in both
    lost: frozenset[str] = frozenset()  # the words that must be old names for this to be a rename
    gained: frozenset[str] = frozenset()  # and those that must be new ones


def tree_with_base_tests(change: TreeChange) -> str | None:
    """None when it could show nothing that the new tests do not."""
    if not change.sources:
        return None
    trees = change.trees
    edits: dict[str, Entry | None] = {}
    differs = False
    for file in change.test_files:
        old = change.before(file)
        if not old and file.path.endswith("conftest.py"):
            edits[file.path], differs = None, True
        if not old or not is_file(old) or file.path in change.moves:
            continue
        if file.new and is_file(file.new):
            old = Entry(trees.store(_with_renames(change, old.blob, file.new.blob)), file.new.mode)
        if old != file.new:
            edits[file.path] = old
            differs = differs or not _only_grew(trees, file.path, old, file.new)
    return trees.edit(change.new, edits) if differs else None


def hold_bent_tests(comparison: Comparison, command: str, run: Run, flaky: set[str]) -> None:
    """`run` is of the tree with the base's tests."""
    change = comparison.change
    if run.fault:
        text = f"The base's tests could not be tried on the new source: {run.fault}"
        comparison.found.note("base tests not run", command, text, weakens=True)
    elif not run.reports and run.exit_code and _shows_only_assertions(run.output):
        for file in change.test_files:
            if file.old and file.new:
                text = f"{file.path} was edited, and `{command}` fails on an assertion with the base's tests"
                inside = (test for test in change.old_tests.by_id if test.startswith(f"{file.path}::"))
                comparison.hold("bent", file.path, text, *inside)
    excused = flaky | comparison.removed | {result.id for result in comparison.pairing.new}
    excused |= {r.id for r in (*comparison.before, *comparison.after) if r.status != "passed"}
    for result in run.failed:
        path = Address.of(result.id).path
        test = change.origins.get(path, path) + result.id.removeprefix(path)
        now = comparison.new_ids.get(test, result.id)
        if result.cause in (REFERENCE, COLLECTION) or not excused.isdisjoint((test, result.id)):
            continue
        if result.cause == ASSERTION:
            comparison.hold(
                "bent", test, f"{test} was edited, and its base version now fails an assertion", now
            )
        elif _now_expects(change, test, now, result.cause):
            comparison.hold(
                "bent", test, f"{test} was edited to expect the {result.cause} that it now gets", now
            )


def _shows_only_assertions(output: str) -> bool:
    return bool(re.search(r"Assertion|ERR_ASSERTION|--- FAIL", output)) and not BROKEN_REFERENCE.search(
        output
    )


def _now_expects(change: TreeChange, test: str, successor: str, exception: str) -> bool:
    old, new = change.old_tests.of(test), change.new_tests.of(successor)
    return bool(old and new and exception in new.words - old.words)


def _only_grew(trees: Trees, path: str, old: Entry, new: Entry | None) -> bool:
    if not new or not is_file(new) or not is_code(path):
        return False
    was, now = (outline(trees, entry.blob, path.endswith(".py")).definitions for entry in (old, new))
    added = now.keys() - was.keys()
    if path.endswith(".py") and not all(name.rpartition("::")[2].startswith("test") for name in added):
        return False  # a new fixture can change what the old tests do
    renamed = {now[name].digest for name in added}
    return all(now[name] == body if name in now else body.digest in renamed for name, body in was.items())


def _with_renames(change: TreeChange, old: str, new: str) -> bytes:
    return b"".join(
        edit.new
        if edit.new is not None and edit.lost <= change.old_names and edit.gained <= change.new_names
        else edit.old
        for edit in _edits(change.trees, old, new)
    )


@lru_cache(maxsize=1024)
def _edits(trees: Trees, old_blob: str, new_blob: str) -> list[_Edit]:
    old, new = (trees.blob(blob).splitlines(keepends=True) for blob in (old_blob, new_blob))
    still_used = _words(b"".join(new))
    edits = []
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        was, now = old[old_start:old_end], new[new_start:new_end]
        before, after = b"".join(was), b"".join(now)
        if tag != "equal" and all(map(_IMPORT.fullmatch, was + now)):
            edits.append(_Edit(before, after, _words(before) - still_used))
        elif tag != "replace":
            edits.append(_Edit(before))
        else:
            for parts in zip(was, now, strict=True) if len(was) == len(now) else [(before, after)]:
                edits += _word_edits(*parts)
    return edits


def _word_edits(before: bytes, after: bytes) -> list[_Edit]:
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    if len(old) + len(new) > _MOST_TOKENS:
        return [_Edit(before)]
    edits = []
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
        was, now = b"".join(old[old_start:old_end]), b"".join(new[new_start:new_end])
        lost, gained = _words(was), _words(now)
        edits.append(_Edit(was, now, lost, gained) if tag == "replace" and lost and gained else _Edit(was))
    return edits


def _words(text: bytes) -> frozenset[str]:
    return frozenset(word.decode() for word in _WORD.findall(text))
