"""Decides whether what each old test expected is still expected by a test that runs."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from agents.verifier.checks.suite.names import Names
from agents.verifier.checks.suite.revision import Revision
from agents.verifier.expectations.assertions import Expectation
from agents.verifier.expectations.written import WrittenTest

# Values that tests also ask for without naming them, as in `assert not items` or `isEmpty()`.
_PLAIN = frozenset(["", "0", "true", "false", "null"])
_FINDS_A_POSITION = frozenset(["indexOf", "Index", "find"])
_READS_ITS_OWN_NAME = frozenset(["Name", "getMethodName", "getDisplayName", "request", "id", "getState"])
_MEASURES = frozenset(["len", "length", "size"])
_SETS_UP = frozenset(
    [
        "os",
        "ioutil",
        "filepath",
        "t",
        "Join",
        "Name",
        "TempDir",
        "TempFile",
        "MkdirTemp",
        "CreateTemp",
        "Mkdir",
        "MkdirAll",
        "Remove",
        "RemoveAll",
        "Setenv",
        "Unsetenv",
        "Chdir",
        "Getwd",
    ]
)
_ANY_ERROR = frozenset(["Exception", "BaseException", "Throwable", "Error"])


@dataclass
class Kept:
    """What became of one old test's expectations."""

    lost: list[tuple[Expectation, str | None]] = field(
        default_factory=list
    )  # with the value, if there is one
    heirs: set[WrittenTest] = field(default_factory=set)  # the tests that took some of them over
    # Some are written with other values or inputs now, so only a run of the old test can show that they agree.
    needs_a_run: bool = False
    lost_inputs: bool = False
    is_shown_by_runs: bool = False  # reading lost track of some values, and runs found them

    def clear(self, heirs: Collection[WrittenTest]) -> None:
        self.lost = []
        self.heirs.update(heirs)
        self.is_shown_by_runs = self.needs_a_run = True


@dataclass(frozen=True, eq=False)
class _Offer:
    """An expectation that a test did not have before."""

    expectation: Expectation
    test: WrittenTest


def what_is_kept(revision: Revision, runs: Callable[[WrittenTest], bool]) -> dict[WrittenTest, Kept]:
    kept = _kept(revision, runs, lambda test: test.expectations)
    if _losses(kept) and any(test.after_set_up for test in revision.new_tests):
        # Not from the start, as then an edit to one hook would put every test that it serves in doubt.
        other = _kept(revision, runs, lambda test: test.after_set_up or test.expectations)
        return min(kept, other, key=_losses)
    return kept


def _losses(kept: Mapping[WrittenTest, Kept]) -> int:
    return sum(len(one.lost) for one in kept.values())


def _kept(
    revision: Revision,
    runs: Callable[[WrittenTest], bool],
    expected: Callable[[WrittenTest], frozenset[Expectation]],
) -> dict[WrittenTest, Kept]:
    successors = {old: new for old, new in revision.successors.items() if runs(new)}
    inherited = {new: expected(old) for old, new in successors.items()}
    continued = {old: expected(new) for old, new in successors.items()}
    offers = [
        _Offer(expectation, test)
        for test in filter(runs, revision.new_tests)
        for expectation in sorted(expected(test) - inherited.get(test, frozenset()), key=_order)
    ]
    matcher = _Matcher(offers, revision)
    kept = {test: Kept() for test in revision.old_tests}
    repeats = _repeats(revision.old_tests, successors)
    for test, heir in repeats.items():
        kept[test].heirs.add(heir)
    wanted = [
        (test, expectation, value)
        for test in revision.old_tests
        if test not in repeats
        for expectation in sorted(_at_risk(expected(test), continued.get(test, frozenset())), key=_order)
        for value in _values_of(expectation)
    ]
    # Sure matches come first, so that a doubtful one cannot use up what belongs to them.
    wanted.sort(key=lambda one: not one[1].inputs)
    in_its_successor = partial(matcher.with_other_inputs, anywhere=False)
    matches = matcher.with_the_same_inputs, in_its_successor, matcher.with_other_inputs
    for match in (*matches, matcher.with_another_spelling):
        wanted = [one for one in wanted if not match(one[1], one[2], successors.get(one[0]), kept[one[0]])]
    for test, expectation, value in wanted:
        successor = successors.get(test)
        if successor and _became_a_repeat(expectation, test, successor):
            kept[test].needs_a_run = True
        elif not _went_with_a_signature(expectation, successor, revision.names):
            kept[test].lost.append((expectation, value))
    for test in revision.old_tests:
        if not test.expectations and test not in successors:
            kept[test].heirs.update(_exercising_the_same(test, revision, runs))
    return kept


def _exercising_the_same(
    old: WrittenTest, revision: Revision, runs: Callable[[WrittenTest], bool]
) -> list[WrittenTest]:
    """A test with no assertion asks only that its calls succeed. These tests have taken all of them on."""
    had = {new: was.exercised for was, new in revision.successors.items()}

    def takes_over(new: WrittenTest) -> bool:
        if not old.calls <= new.calls or new.exercised <= had.get(new, frozenset()) or not runs(new):
            return False
        return all(
            any(name == other and inputs <= given for other, given in new.exercised)
            for name, inputs in old.exercised
        )

    return list(filter(takes_over, revision.new_tests)) if old.exercised else []


def _repeats(
    tests: Sequence[WrittenTest], successors: Mapping[WrittenTest, WrittenTest]
) -> dict[WrittenTest, WrittenTest]:
    """The tests that are gone and only repeated a neighbour, each with what became of that neighbour."""
    heirs = {(old.id.file, old.id.groups, old.text): new for old, new in successors.items() if old.text}
    found = {}
    for test in tests:
        heir = heirs.get((test.id.file, test.id.groups, test.text))
        if heir and test not in successors and test.calls.isdisjoint(_READS_ITS_OWN_NAME):
            found[test] = heir
    return found


def _values_of(expectation: Expectation) -> Sequence[str | None]:
    values = expectation.values - _PLAIN
    if expectation.strength == "raises":
        values -= _ANY_ERROR
    return sorted(values) or (None,)


def _order(expectation: Expectation) -> tuple[list[str], ...]:
    return sorted(expectation.values), sorted(expectation.inputs), sorted(expectation.calls)


def _at_risk(was: frozenset[Expectation], now: frozenset[Expectation]) -> frozenset[Expectation]:
    return frozenset(
        one for one in was - now if not _goes_without_saying(one, was) and not _guards_set_up(one)
    )


def _goes_without_saying(expectation: Expectation, others: frozenset[Expectation]) -> bool:
    """That something is not null, once anything else is asked of what the same inputs gave."""
    if expectation.strength != "present":
        return False
    stronger = (one for one in others if one.strength != "present")
    return any(expectation.inputs <= one.inputs for one in stronger)


def _guards_set_up(expectation: Expectation) -> bool:
    """Go has a test check even the errors of its own files and variables, until `t.TempDir()` does that for it."""
    is_plain = expectation.values <= {"null"} and expectation.strength in ("equal", "true")
    return is_plain and bool(expectation.calls & {"os", "ioutil"}) and expectation.calls <= _SETS_UP


def _became_a_repeat(old: Expectation, test: WrittenTest, successor: WrittenTest) -> bool:
    """The same thing is compared as often as before, and one of its new values is one that it had elsewhere."""
    if not _is_exact(old) or not old.subjects:
        return False
    was, now = (
        sum(times for one, times in side.times.items() if _is_exact(one) and one.subjects == old.subjects)
        for side in (test, successor)
    )
    return 1 < was <= now


def _is_exact(expectation: Expectation) -> bool:
    return expectation.strength == "equal" and len(expectation.values) == 1 and not expectation.avoidable


def _went_with_a_signature(old: Expectation, successor: WrittenTest | None, names: Names) -> bool:
    """A check that there is no error, of a function that returns none any more."""
    is_plain = old.values <= {"null"} and old.strength != "raises" and (old.values or old.strength == "true")
    checked = old.calls & names.reshaped
    return bool(is_plain and successor and any(checked & new.calls for new in successor.expectations))


class _Matcher:
    def __init__(self, offers: list[_Offer], revision: Revision) -> None:
        self._offers = offers
        self._revision = revision
        self._called_before = {name for test in revision.old_tests for name in test.calls}
        self._used: set[tuple[_Offer, str | None]] = set()
        self._by_literal: dict[str, list[_Offer]] = defaultdict(list)
        for offer in offers:
            for text in offer.expectation.values | offer.expectation.inputs:
                self._by_literal[text].append(offer)

    def with_the_same_inputs(
        self, old: Expectation, value: str | None, successor: WrittenTest | None, kept: Kept
    ) -> bool:
        needed = old.inputs - {""} | ({value} if value else set())
        for offer in self._candidates(old, successor, needed):
            new = offer.expectation
            is_free = old.calls <= new.calls or (offer, value) not in self._used
            if is_free and _asks_for(new, old, value) and needed <= new.inputs | new.values:
                self._take(offer, value, kept)
                return True
        return False

    def with_other_inputs(
        self,
        old: Expectation,
        value: str | None,
        successor: WrittenTest | None,
        kept: Kept,
        anywhere: bool = True,
    ) -> bool:
        """Such as after a parameter was dropped. Each new expectation can stand for one old one."""
        for offer in self._candidates(old, successor, {value} if value else set()):
            new = offer.expectation
            is_free = (offer, value) not in self._used and (anywhere or offer.test is successor)
            if is_free and _asks_for(new, old, value):
                self._take(offer, value, kept)
                gained = new.inputs - old.inputs - old.values - _PLAIN
                kept.needs_a_run |= any(text not in self._revision.names.around for text in gained)
                kept.lost_inputs = True
                return True
        return False

    def with_another_spelling(
        self, old: Expectation, value: str | None, successor: WrittenTest | None, kept: Kept
    ) -> bool:
        """If the same thing equals `404` in the old test and `NOT_FOUND` in the new, and both pass, they agree."""
        for offer in self._candidates(old, successor, set()):
            if _may_say_the_same(offer.expectation, old, value, self._revision.names):
                kept.heirs.add(offer.test)
                kept.needs_a_run |= bool(old.values or old.inputs)
                return True
        return False

    def _take(self, offer: _Offer, value: str | None, kept: Kept) -> None:
        self._used.add((offer, value))
        kept.heirs.add(offer.test)

    def _candidates(
        self, old: Expectation, successor: WrittenTest | None, needed: Collection[str]
    ) -> Iterator[_Offer]:
        offers = min((self._by_literal[text] for text in needed), key=len, default=self._offers)
        for is_successor in (True, False):
            for offer in offers:
                if (offer.test is successor) == is_successor and self._is_about_the_same(
                    old, offer, is_successor
                ):
                    yield offer

    def _is_about_the_same(self, old: Expectation, offer: _Offer, is_successor: bool) -> bool:
        new, names = offer.expectation, self._revision.names
        if (new.avoidable and not old.avoidable) or (old.computed and not new.computed):
            return False
        if not old.calls or old.calls & new.calls:
            return True
        if is_successor and (old.calls.isdisjoint(self._called_before) or old.calls == {"recover"}):
            return True  # it is about what a callback was given, which could have come from any call
        if is_successor and (old.calls & offer.test.calls or old.calls & names.displaced):
            return True
        return is_successor and bool(new.calls & names.arrived)


def _may_say_the_same(new: Expectation, old: Expectation, value: str | None, names: Names) -> bool:
    if old.bound and new.bound:
        return new.bound.is_tighter_than(old.bound)
    if value and new.strength == "raises" and any(f"{value}:" in text for text in new.values):
        return True  # the name of an error, at the head of its message
    if value == "-1" and old.calls & _FINDS_A_POSITION and not new.calls & _FINDS_A_POSITION:
        # `text.indexOf("a") != -1` is a way to write `"a" in text`.
        return new.strength in ("true", "loose") and old.inputs <= new.inputs | new.values
    if old.calls & _MEASURES and new.strength == "equal" and value == str(new.length):
        return old.inputs <= new.inputs  # a list that is compared whole is also counted
    if old.calls == {"recover"} and not old.values - _PLAIN:
        return new.strength == "raises"
    if old.strength == new.strength == "raises":
        return not names.arrived.isdisjoint(new.values - old.values) and old.inputs <= new.inputs
    if new.strength != "equal" or new.subjects.isdisjoint(old.subjects):
        return False
    return old.strength != "equal" or not (new.values < old.values and new.calls <= old.calls)


def _asks_for(new: Expectation, old: Expectation, value: str | None) -> bool:
    """Whether the new expectation is at least as strict about this value."""
    if old.strength == "present":
        # Go's `err != nil` is no part of a check that there is no error, or of a value from other inputs.
        is_opposite = new.strength == "equal" and new.values == {"null"}
        return not is_opposite and (new.strength != "equal" or not old.inputs - new.inputs - new.values)
    if new.strength == "present":
        return False
    if value is None and old.strength == "equal":
        if old.values:
            return new.strength != "loose" and new.values <= _PLAIN
        return new.strength == "equal" or (new.strength == "true" and old.calls < new.calls)
    if value is None:
        return old.strength != "raises" or new.strength != "loose"
    if old.vague or old.strength == "loose":
        return value in new.values | new.inputs
    if new.strength == "loose" and old.strength != "raises":
        return False
    # A matcher or a constructor of the project's own takes the expected value as an argument.
    return value in new.values or (value in new.inputs - old.inputs and new.values <= _PLAIN)
