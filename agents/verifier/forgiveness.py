"""A red test is forgiven only if it is red on the base again, and in the same way."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from agents.verifier.change import TreeChange
from agents.verifier.guarded import may_hold_settings
from core.results import LOAD, Result
from core.trees import SUBMODULE, Entry, Trees
from sandbox.locking.manifests import MANIFESTS_AND_LOCKS

_LONGEST_READ = 1_000_000
# What any edit or any run may change in a message: places in files, addresses, scratch folders and times.
_INCIDENTAL = re.compile(
    r"[\w./-]+\.\w+(:\d+)+|line \d+|0x[0-9a-fA-F]+|@[0-9a-f]{5,8}\b|/tmp/\S+|\b[\d.]+ ?m?s\b|\[\d+ characters left out\]"
    r"|\d{4}-\d\d-\d\d[T ][\d:.]+|^ *>? *\d+ \|.*",
    re.MULTILINE,
)
_WORD = re.compile(r"-?\d[\w.]*|\w+")


class Renaming:
    """The names that a change took out of the project's lines, and those that it put in."""

    def __init__(self, trees: Trees, old: str, new: str) -> None:
        self._trees, self._old, self._new = trees, old, new

    def explains(self, lost: set[str], gained: set[str]) -> bool:
        if not all(word.isidentifier() for word in lost | gained):
            return False
        were_taken_out = all(self._balance[word] < 0 for word in lost)
        return were_taken_out and all(self._balance[word] > 0 for word in gained)

    @cached_property
    def _balance(self) -> Counter[str]:
        balance: Counter[str] = Counter()
        for change in self._trees.changes(self._old, self._new):
            balance.subtract(self._names(change.path, change.old))
            balance.update(self._names(change.path, change.new))
        return balance

    def _names(self, path: str, entry: Entry | None) -> list[str]:
        if not entry or entry.mode == SUBMODULE:
            return []
        text = self._trees.blob(entry.blob)[:_LONGEST_READ].decode(errors="replace")
        return re.findall(r"\w+", f"{path} {text}")


@dataclass(frozen=True)
class RedTwice:
    """One test's failure in the baseline, and its failure when the base was run again."""

    first: Result
    again: Result

    def is_like(self, now: Result, renaming: Renaming) -> bool:
        again, words = _words(self.again), _words(now)
        first = _words(self.first) if self.first.message else again
        lost, gained = set((first & again) - words), set(words - again)
        if now.cause != self.again.cause:
            lost, gained = lost | {self.again.cause}, gained | {now.cause}
        elif first != again:
            # The message varies by itself, so only the words that both runs had can be asked for.
            lost, gained = {word for word in lost if word.isidentifier()}, set()
        return not (lost or gained) or renaming.explains(lost, gained)


def red_twice(
    first: Sequence[Result], again: Sequence[Result], ran_again: Sequence[Result]
) -> list[RedTwice]:
    """An id may hold something random, and is then a different one in each run."""
    still_there = {result.test for result in ran_again}
    had = {result.test for result in first}

    def same(was: Result, now: Result) -> bool:
        if was.test == now.test:
            return was.cause == now.cause
        renamed = was.test not in still_there and now.test not in had
        return renamed and (was.test.file, was.cause) == (now.test.file, now.cause)

    return [RedTwice(first[old], again[new]) for new, old in _matches(again, first, same).items()]


def maybe_already_red(
    failed: Sequence[Result], ran: Sequence[Result], base: Sequence[Result]
) -> list[Result]:
    """The baseline's red tests that these failures could be: under the same id, or under one that is gone."""
    now, before = {result.test for result in ran}, {result.test for result in base}
    failing = {result.test for result in failed}
    any_new = bool(failing - before)
    red = (result for result in base if result.status == "failed")
    return [result for result in red if result.test in failing or (any_new and result.test not in now)]


def not_forgiven(
    failed: Sequence[Result],
    ran: Sequence[Result],
    base: Sequence[Result],
    red: Sequence[RedTwice],
    renaming: Renaming,
) -> list[Result]:
    """Each of the base's failures forgives one failure."""
    now, before = {result.test for result in ran}, {result.test for result in base}
    by_identity = {id(each.first): each for each in red}

    def same(was: Result, result: Result) -> bool:
        renamed = was.test not in now and result.test not in before
        return (was.test == result.test or renamed) and by_identity[id(was)].is_like(result, renaming)

    forgiven = _matches(failed, [each.first for each in red], same)
    return [result for index, result in enumerate(failed) if index not in forgiven]


def edited_red_tests(failed: Sequence[Result], red: Sequence[RedTwice], change: TreeChange) -> list[Result]:
    """Those that failed on the base with the same kind of error, and whose own file of tests was edited."""
    was_red = {(each.first.test, each.again.cause) for each in red}
    edited = {file.path for file in change.test_files}
    return [r for r in failed if (r.test, r.cause) in was_red and r.cause != LOAD and r.test.file in edited]


def with_the_old_source(change: TreeChange) -> str:
    """The new tests and their libraries, on the code as it was."""
    kept = (file for file in change.sources if file.path not in MANIFESTS_AND_LOCKS)
    return change.trees.edit(change.new, {f.path: f.old for f in kept if not may_hold_settings(f.path)})


def failing_alike(failed: Sequence[Result], others: Sequence[Result]) -> list[Result]:
    return [one for one in failed if any(one == other and _words(one) == _words(other) for other in others)]


def explained(result: Result, red: Sequence[RedTwice]) -> Result:
    """The failure of a test that was red in the baseline, with the reason that it is not forgiven."""
    before = next((each.again for each in red if each.first.test == result.test), None)
    why = "It failed in the baseline too, but does not fail on the base now, so it is not forgiven."
    if before:
        why = f"It fails on the base too, but in another way, so it is not forgiven. There:\n{before.message}"
    return replace(result, trace=f"{why}\n{result.trace}".rstrip())


def _matches(
    new: Sequence[Result], old: Sequence[Result], same: Callable[[Result, Result], bool]
) -> dict[int, int]:
    """Pairs their positions, one to one, and the likeliest first."""
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    keys: tuple[Callable[[Result], object], ...] = (
        lambda result: result.test,
        lambda result: result.test.function,
        lambda result: (result.test.name, result.test.case),
        lambda result: None,
    )
    for key in keys:
        waiting: dict[object, list[int]] = {}
        for position, result in enumerate(old):
            waiting.setdefault(key(result), []).append(position)
        for index, result in enumerate(new):
            if index in pairs:
                continue
            for position in waiting.get(key(result), ()):
                if position not in taken and same(old[position], result):
                    pairs[index] = position
                    taken.add(position)
                    break
    return pairs


def _words(result: Result) -> Counter[str]:
    return Counter(_WORD.findall(_INCIDENTAL.sub(" ", result.message)))
