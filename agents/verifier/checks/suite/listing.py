"""The report's list of changes to tests."""

from collections import defaultdict
from collections.abc import Iterator

from agents.verifier.checks.suite.comparison import Comparison
from core.listing import counted, in_a_row
from core.results import TestId


def changes_to_tests(comparison: Comparison) -> Iterator[str]:
    moved: dict[tuple[TestId, TestId], int] = defaultdict(int)
    for was, now in comparison.pairing.pairs:
        old, new = was.test, now.test
        if old != new and (old.name, old.case) == (new.name, new.case):
            moved[TestId(old.file, old.groups), TestId(new.file, new.groups)] += 1
        elif old != new:
            yield f"{old} is now {new}"
        if was.status != now.status:
            yield f"{new} went from {was.status} to {now.status}"
    for (old, new), number in moved.items():
        yield f"{counted(number, 'test')} moved from {old} to {new}"
    for result in comparison.pairing.new:
        yield f"{result.id} is new"
    for test, kept in comparison.kept.items():
        heirs = sorted(str(heir.id) for heir in kept.heirs)
        is_gone = test not in comparison.revision.successors
        if heirs and is_gone and not kept.lost and not kept.lost_inputs and test not in comparison.held:
            yield f"What {test.id} expected is now checked by {in_a_row(heirs, 4)}"
        elif kept.is_shown_by_runs and test not in comparison.held:
            yield f"{test.id} checks its values in another way now, and fails when they are altered"
    yield from _edited_files(comparison)


def _edited_files(comparison: Comparison) -> Iterator[str]:
    revision, change = comparison.revision, comparison.revision.change
    edited = defaultdict(list)
    for old, new in revision.successors.items():
        if old.text != new.text:
            edited[new.id.file].append(str(TestId("", new.id.groups, new.id.name)))
    for path, names in edited.items():
        yield f"{path}: edited {in_a_row(sorted(names), 8)}"
    for path, was_there, is_there in change.test_files:
        if path in change.moves:
            yield f"{path} is moved to {change.moves[path]}"
        elif not (was_there and is_there) and path not in change.origins:
            yield f"{path} is {'added' if is_there else 'deleted'}"
        elif was_there and path not in edited:
            yield f"{path} is edited"
