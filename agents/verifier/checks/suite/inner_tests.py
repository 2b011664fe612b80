"""Gives a file of source back the tests that live inside it: doctests, and Rust's inline tests."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher

from agents.languages.protocol import Definition
from agents.languages.source import Source
from agents.verifier.checks.suite.revision import Revision
from agents.verifier.expectations.doctests import Example, examples_in

_Splice = tuple[int, int, str]  # a range of the new text, and what to put there
_ALIKE = 0.5


def with_old_inner_tests(revision: Revision, path: str, has_doctests: Callable[[str], bool]) -> str | None:
    """The file's new code with its old tests. None if those are the same."""
    text = revision.new_text(path) if path in revision.paths else None
    if text is None:
        return None
    splices = _old_examples(revision, examples_in(path, text), has_doctests)
    source = revision.new.source(path) if path.endswith(".rs") else None
    if source:
        splices += _old_inline_tests(revision, revision.change.origins.get(path, path), source)
    limit = len(text)
    for start, end, old in sorted(splices, reverse=True):
        if end <= limit:
            text, limit = text[:start] + old + text[end:], start
    return text if splices else None


def _old_examples(
    revision: Revision, examples: list[Example], has_doctests: Callable[[str], bool]
) -> list[_Splice]:
    """Each edited example gives way to the old one that it is most like, wherever that was."""
    if not examples:
        return []
    old = _examples(filter(has_doctests, revision.paths), revision.old_text)
    in_old = {example.lines for example in old}
    in_new = {example.lines for example in _examples(revision.paths, revision.new_text)}
    lost = [example for example in old if example.lines not in in_new]
    splices = []
    for example in examples:
        if example.lines in in_old or not lost:
            continue
        scores = [_likeness(one, example) for one in lost]
        if max(scores) >= _ALIKE:
            earlier = lost.pop(scores.index(max(scores)))
            splices.append((example.start, example.end, earlier.in_place_of(example)))
    return splices


def _examples(paths: Iterable[str], text: Callable[[str], str | None]) -> list[Example]:
    return [example for path in paths for example in examples_in(path, text(path) or "")]


def _likeness(old: Example, new: Example) -> float:
    was, now = (re.findall(r"\w+|\S", " ".join(example.lines))[:500] for example in (old, new))
    return SequenceMatcher(None, was, now, False).ratio()


def _old_inline_tests(revision: Revision, origin: str, source: Source) -> list[_Splice]:
    """Item by item, so that tests which moved to another module keep that module's imports."""
    paths = [path for path in revision.paths if path.endswith(".rs")]
    new, own = _inline_items(source), _inline_items(revision.old.source(origin))
    anywhere = {name for path in paths for name in _inline_items(revision.new.source(path))}
    splices = []
    for path in paths:
        old = revision.old.source(path)
        if old is None:
            continue
        for name, (start, end) in _inline_items(old).items():
            text = old.text[start:end]
            if name in new and (path == origin or name not in own):
                if text != source.text[slice(*new[name])]:
                    splices.append((*new[name], text))
            elif path == origin and name not in anywhere and new:
                first = min(new.values())[0]
                splices.append((first, first, f"{text}\n"))
    return splices


def _inline_items(source: Source | None) -> dict[str, tuple[int, int]]:
    """Where the functions, constants and types of a file's test code are, if their names tell them apart."""
    items = [item for item in source.definitions if _is_test_item(source, item)] if source else []
    counts = Counter(item.name for item in items)
    return {item.name: _extent(item) for item in items if counts[item.name] == 1}


def _is_test_item(source: Source, item: Definition) -> bool:
    in_a_module = item.parent is None or item.parent.kind == "mod"
    return in_a_module and item.kind not in ("mod", "impl") and source.language.is_test_code(item)


def _extent(item: Definition) -> tuple[int, int]:
    start = min(node.range().start.index for node in (item.whole, *item.attributes))
    return start, item.whole.range().end.index
