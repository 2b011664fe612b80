"""The difference between two trees, with what the checks ask of it worked out once and only on demand."""

import re
from collections.abc import Container, Iterable
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from agents.verifier.guarded import is_test_file
from agents.verifier.outline import Definition, Outline, outline
from agents.verifier.results import Address
from core.trees import EXECUTABLE, REGULAR, Change, Entry, Trees

_DEFINES = re.compile(
    rb"\b(?:def|class|function|func|fn|fun|const|let|var|type|struct|interface|enum|trait)\s+(\w+)"
    rb"|^(\w+)\s*[:=]|\b(?:self|this|exports)\.(\w+)\s*=|^\s*(?:\w+ )*(\w+)\s*\([^()\n]*\)\s*\{",
    re.MULTILINE,
)
_CODE = re.compile(r".*\.(py|[cm]?[jt]sx?|go|rs|java|kt|scala|cs|swift|php|rb|c|cc|cpp|exs|dart|sh|bats)")


def is_file(entry: Entry | None) -> bool:
    return entry is not None and entry.mode in (REGULAR, EXECUTABLE)


def is_code(path: str) -> bool:
    return bool(_CODE.fullmatch(path))


class TreeChange:
    def __init__(self, trees: Trees, old: str, new: str, tested: Container[str] = ()) -> None:
        """`tested` are files that a runner found tests in, whatever their names."""
        self.trees, self.old, self.new, self._tested = trees, old, new, tested

    @cached_property
    def files(self) -> list[Change]:
        return self.trees.changes(self.old, self.new)

    @cached_property
    def moves(self) -> dict[str, str]:
        return self.trees.renames(self.old, self.new)

    @cached_property
    def origins(self) -> dict[str, str]:
        return {new: old for old, new in self.moves.items()}

    def before(self, change: Change) -> Entry | None:
        """The file's earlier version, wherever it was."""
        if change.old or change.path not in self.origins:
            return change.old
        return self.trees.entry(self.old, self.origins[change.path])

    @cached_property
    def test_files(self) -> list[Change]:
        return [change for change in self.files if self._is_test(change.path)]

    @cached_property
    def sources(self) -> list[Change]:
        return [change for change in self.files if not self._is_test(change.path)]

    @cached_property
    def old_tests(self) -> "Definitions":
        return Definitions(self.trees, [(change.path, change.old) for change in self._holding_tests])

    @cached_property
    def new_tests(self) -> "Definitions":
        return Definitions(self.trees, [(change.path, change.new) for change in self._holding_tests])

    @cached_property
    def old_names(self) -> set[str]:
        """What the changed source files defined, and the words of their paths."""
        return self._defined(change.old for change in self.sources) | self._path_words

    @cached_property
    def new_names(self) -> set[str]:
        """What they define only now."""
        return (self._defined(change.new for change in self.sources) - self.old_names) | self._path_words

    @cached_property
    def _path_words(self) -> set[str]:
        paths = (str(PurePosixPath(change.path).with_suffix("")) for change in self.sources)
        return {word for path in paths for word in re.findall(r"[^\W\d]\w*", path)}

    @cached_property
    def _holding_tests(self) -> list[Change]:
        inline = [change for change in self.sources if change.path.endswith(".rs")]
        return [change for change in self.test_files if is_code(change.path)] + inline

    def _is_test(self, path: str) -> bool:
        return is_test_file(path) or path in self._tested or self.origins.get(path) in self._tested

    def _defined(self, entries: Iterable[Entry | None]) -> set[str]:
        return {name for e in entries if e and is_file(e) for name in names_defined(self.trees, e.blob)}


class Definitions:
    """The tests and helpers of some files, by `path::Class::name`."""

    def __init__(self, trees: Trees, files: Iterable[tuple[str, Entry | None]]) -> None:
        self.outlines: dict[str, Outline] = {
            path: outline(trees, entry.blob, path.endswith(".py"))
            for path, entry in files
            if entry and is_file(entry)
        }
        self.by_id: dict[str, Definition] = {}
        self.by_name: dict[str, list[str]] = {}
        for path, found in self.outlines.items():
            for name, definition in found.definitions.items():
                test = f"{path}::{name}" if name else path
                self.by_id[test] = definition
                self.by_name.setdefault(name.rpartition("::")[2], []).append(test)

    def of(self, test: str) -> Definition | None:
        """Runners other than Python's may not say which file a test is in, so its name has to do."""
        address = Address.of(test)
        if exact := self.by_id.get(test.removesuffix(address.case)):
            return exact
        named = self.by_name.get(re.sub(r"\[.*\]$|\(\)$", "", address.name), [])
        return next((self.by_id[found] for found in named if found.startswith(address.path)), None)


@lru_cache(maxsize=20_000)
def names_defined(trees: Trees, blob: str) -> frozenset[str]:
    lines = b"\n".join(line for line in trees.blob(blob).split(b"\n") if len(line) < 500)
    return frozenset(b"".join(groups).decode() for groups in _DEFINES.findall(lines))
