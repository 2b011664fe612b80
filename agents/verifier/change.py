"""The difference between two trees, with what the checks ask of it worked out once and only on demand."""

from collections.abc import Container
from functools import cached_property

from agents.languages.files import Files
from agents.languages.program import is_only_named_like_a_test
from agents.languages.registry import is_in_test_folder, is_test_file
from agents.languages.source import LARGEST_PARSED
from agents.verifier.guarded import serves_tests
from core.text import is_binary, readings
from core.trees import EXECUTABLE, REGULAR, Change, Entry, Trees


def is_file(entry: Entry | None) -> bool:
    return entry is not None and entry.mode in (REGULAR, EXECUTABLE)


def text_of(trees: Trees, entry: Entry | None) -> str | None:
    """With its own line ends. None for what is missing, no file, binary or too large to parse."""
    if entry is None or not is_file(entry):
        return None
    content = trees.blob(entry.blob)
    if len(content) > LARGEST_PARSED or is_binary(content):
        return None
    return next(readings(content)).text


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
        return [change for change in self.files if self.is_test(change.path)]

    @cached_property
    def sources(self) -> list[Change]:
        return [change for change in self.files if not self.is_test(change.path)]

    def is_test(self, path: str) -> bool:
        if serves_tests(path) and not self.only_looks_like_a_test(path):
            return True
        return path in self._tested or (path in self.origins and self.origins[path] in self._tested)

    def only_looks_like_a_test(self, path: str) -> bool:
        """On each side that has it, so that a change cannot turn a test into source by importing it."""
        if not is_test_file(path) or is_in_test_folder(path):
            return False
        sides = [files for files in self._sides if path in files]
        return bool(sides) and all(is_only_named_like_a_test(files, path) for files in sides)

    @cached_property
    def _sides(self) -> list[Files]:
        return [Files.of_tree(self.trees, tree) for tree in (self.old, self.new)]
