"""Which tests a change lands on, where the whole suite is slow."""

from collections.abc import Collection, Iterable

from agents.languages.registry import is_test_file
from agents.verifier.impact import Impact
from core.baseline import Baseline, Selection
from core.results import TestId
from core.trees import Trees

# A miss costs a mending at the final gate, which is worth risking only to save this long.
_LONG_SECONDS = 20.0
_MOST_OF_A_LONG_SUITE = 1 / 3


def is_long(baseline: Baseline) -> bool:
    return baseline.seconds >= _LONG_SECONDS


class Chooser:
    def __init__(self, trees: Trees) -> None:
        self.impact = Impact(trees)
        self._trees = trees
        self._have_failed: set[str] = set()  # files of tests

    def note_failures(self, tests: Iterable[TestId]) -> None:
        self._have_failed.update(test.file for test in tests)

    def of(self, baseline: Baseline, since: str, tree: str, seen: Collection[str]) -> Selection | None:
        """None for the whole suite. `seen` are files that need not run again. It blocks."""
        affected = self.impact.affected(baseline, since, tree)
        if affected is None and not seen:
            return None
        files = {result.test.file for result in baseline.results} if affected is None else affected.files
        if affected is not None and _is_much_of_a_long_suite(baseline, affected):
            # Where a package's front file imports every module, imports lead from each test to everything.
            files = self.impact.nearest(files, since, tree).files | (self._have_failed & files)
        # Tests are compared with the baseline's across the whole change, since they may move between files.
        changed = (change.path for change in self._trees.changes(baseline.tree, tree))
        edited = {path for path in changed if path in baseline.test_files or is_test_file(path)}
        return Selection(frozenset(files).difference(seen) | edited)


def _is_much_of_a_long_suite(baseline: Baseline, selection: Selection) -> bool:
    chosen = sum(result.test in selection for result in baseline.results)
    return is_long(baseline) and chosen > _MOST_OF_A_LONG_SUITE * len(baseline.results)
