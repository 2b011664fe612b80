"""The tests that are written in one version of a project, read file by file and only on demand."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, partial

from ast_grep_py import SgNode

from agents.languages.files import extension, folders_above
from agents.languages.protocol import Definition, TestCase
from agents.languages.registry import is_code, is_outlined
from agents.languages.source import Source, parse
from agents.verifier.expectations import doctests
from agents.verifier.expectations.assertions import Expectation
from agents.verifier.expectations.reader import OUTSIDE_TESTS, Reader
from agents.verifier.expectations.tables import ignores_its_loop
from agents.verifier.expectations.translation import terms_of
from agents.verifier.expectations.values import Value
from agents.verifier.expectations.walk import Exercise
from core.results import DOCTEST, TestId

_SET_ASIDE = re.compile(r"^(skip|todo|fails|failing)$|^(@Disabled|@Ignore|#\[ignore|@\S*\.(skip|xfail)\b)")
_NAMED_BY_FOLDER = ("__init__", "index", "mod")


@dataclass(frozen=True, eq=False)
class WrittenTest:
    """A test in the source. One with no name stands for the rest of its file, or for the file's doctests."""

    id: TestId
    expectations: frozenset[Expectation]
    calls: frozenset[str]
    text: str  # without its name and layout
    marks: tuple[str, ...] = ()
    has_fixed_title: bool = True
    complete: bool = True  # False if it was too long to read to its end
    span: range = range(0)  # its offsets in the file's text; empty if it has no name
    exercised: frozenset[Exercise] = frozenset()
    times: Mapping[Expectation, int] = field(default_factory=dict)  # that each is checked
    only_repeats: bool = False  # a loop declares it several times, each the same
    after_set_up: frozenset[Expectation] | None = None  # what it expects, read with its hooks' variables

    @property
    def is_set_aside(self) -> bool:
        return any(_SET_ASIDE.search(mark) for mark in self.marks)

    @cached_property
    def words(self) -> frozenset[str]:
        stated = (one.values | one.inputs for one in self.expectations)
        return self.calls.union(*stated)


class WrittenTests:
    def __init__(
        self,
        test_files: Collection[str],
        text: Callable[[str], str | None],
        aliases: Callable[[str], Mapping[str, str]] = lambda path: {},
    ) -> None:
        """`text` gives None for a file that is missing, binary or too large.

        `aliases` gives the names of a file's imports that are to be read as others.
        """
        self._aliases = aliases
        self.test_files = test_files
        self.text = cache(text)
        self._sources: dict[str, Source | None] = {}
        self._readers: dict[str, Reader] = {}
        self._tests: dict[str, list[WrittenTest]] = {}
        self._homes: dict[tuple[str, str], str | None] = {}
        self._supports: dict[str, list[str]] = {}

    def source(self, path: str) -> Source | None:
        if path not in self._sources:
            text = self.text(path) if is_code(path) else None
            self._sources[path] = parse(path, text) if text else None
        return self._sources[path]

    def in_file(self, path: str) -> list[WrittenTest]:
        if path not in self._tests:
            self._tests[path] = [*self._read(path), *self._doctests(path)]
        return self._tests[path]

    def supports(self, path: str) -> list[str]:
        """The other files of test code whose helpers this one can use."""
        if path not in self._supports:
            source = self.source(path)
            found = self._supporting(path, source) if source else []
            self._supports[path] = [other for other in found if other != path]
        return self._supports[path]

    def _supporting(self, path: str, source: Source) -> list[str]:
        words = set(re.findall(r"[\w-]+", " ".join(node.text() for node in source.import_statements)))
        words |= set(re.findall(r"\b[A-Z]\w+", source.text))  # classes of the same package need no import
        found = [other for word in sorted(words) for other in self._by_module_name.get(word, ())]
        if extension(path) == "go":
            found += self._by_folder[posixpath.dirname(path)]
        if extension(path) == "py":
            shared = (posixpath.join(folder, "conftest.py") for folder in folders_above(path))
            found += [other for other in shared if other in self.test_files]
        return sorted(found, key=lambda other: -len(posixpath.commonpath([other, path])))

    @cached_property
    def _by_module_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in filter(is_code, self.test_files):
            folder, name = posixpath.split(path)
            stem = name.partition(".")[0]
            if name.endswith(".go") and not name.endswith("_test.go"):
                found[posixpath.basename(folder)].append(path)
            elif name.count(".") == 1:  # `cart.test.js` is not what `./cart` means
                found[posixpath.basename(folder) if stem in _NAMED_BY_FOLDER else stem].append(path)
        return found

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in filter(is_code, self.test_files):
            found[posixpath.dirname(path)].append(path)
        return found

    def _reader(self, path: str) -> Reader:
        if path not in self._readers:
            reader = self._readers[path] = Reader(lambda name: self._helper(path, name))
            source = self.source(path)
            if source:
                inline = [definition.whole for definition in inline_test_code(source)]
                nodes = [source.root] if path in self.test_files else inline
                declarations = partial(self._declaration, path)
                reader.read_top_level(partial(terms_of, source, nodes, declarations, self._aliases(path)))
        return self._readers[path]

    def _helper(self, path: str, name: str) -> Value | None:
        if (path, name) not in self._homes:
            defining = (other for other in self.supports(path) if self._definition(other, name))
            self._homes[path, name] = next(defining, None)
        home = self._homes[path, name]
        return self._reader(home).names.get(name) if home else None

    def _declaration(self, path: str, name: str) -> SgNode | None:
        found = (self._definition(other, name) for other in (path, *self.supports(path)))
        return next(filter(None, found), None) if name.isidentifier() else None

    def _definition(self, path: str, name: str) -> SgNode | None:
        source = self.source(path) if name in (self.text(path) or "") else None
        definitions = source.definitions if source else []
        return next((found.node for found in definitions if found.name.rpartition(".")[2] == name), None)

    def _read(self, path: str) -> list[WrittenTest]:
        if path not in self.test_files and "#[" not in (self.text(path) or ""):
            return []  # only Rust keeps tests among its source
        source = self.source(path)
        if source is None:
            return []
        reader = self._reader(path)
        reader.read_tests(every_function=not is_outlined(path))
        tests = [_written(path, test, reader, index) for index, test in enumerate(source.tests)]
        if extension(path) == "py":  # a later definition takes the place of an earlier one
            tests = list({test.id: test for test in tests}.values())
        outside = reader.readings[OUTSIDE_TESTS]
        if outside.expectations or not outside.complete:
            expectations, calls = frozenset(outside.expectations), frozenset(outside.calls)
            tests.append(WrittenTest(TestId(path), expectations, calls, "", complete=outside.complete))
        return tests

    def _doctests(self, path: str) -> list[WrittenTest]:
        examples = doctests.examples_in(path, self.text(path) or "")
        if not examples:
            return []
        if extension(path) == "rs":
            code = "".join(map(doctests.rust_function, examples))
            tests = WrittenTests([path], lambda _: code).in_file(path)
            expectations = frozenset(one for test in tests for one in test.expectations)
        else:
            expectations = frozenset(
                one for example in examples for one in doctests.python_expectations(example)
            )
        calls = frozenset(name for one in expectations for name in one.calls)
        text = "".join("".join(line.split()) for example in examples for line in example.lines)
        return [WrittenTest(TestId(path, (DOCTEST,)), expectations, calls, text)]


def inline_test_code(source: Source) -> list[Definition]:
    """The outermost definitions that exist only for tests."""
    is_test_code = source.language.is_test_code
    return [d for d in source.definitions if is_test_code(d) and not (d.parent and is_test_code(d.parent))]


def _written(path: str, test: TestCase, reader: Reader, index: int) -> WrittenTest:
    reading, after_set_up = reader.readings[index], reader.after_set_up.get(index)
    *groups, name = test.titles
    arguments = test.node.field("arguments")
    title = arguments.named_children()[0] if arguments else None
    is_made_up = title is not None and (title.kind() != "string" or bool({"each", "for"} & set(test.marks)))
    return WrittenTest(
        id=TestId(path, tuple(groups), name),
        expectations=frozenset(reading.expectations),
        calls=frozenset(reading.calls),
        text="".join(test.node.text().replace(name, "", 1).split()),
        marks=test.marks,
        has_fixed_title=not is_made_up,
        complete=reading.complete,
        span=range(test.node.range().start.index, test.node.range().end.index),
        exercised=frozenset(reading.exercised),
        only_repeats=not is_made_up and ignores_its_loop(test.node),
        times=reading.expectations,
        after_set_up=frozenset(after_set_up.expectations) if after_set_up and after_set_up.complete else None,
    )
