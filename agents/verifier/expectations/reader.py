"""Steps through a file of tests without running it, to find what each test expects."""

import re
from collections import ChainMap, defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from agents.verifier.expectations import assertions, calls, control_flow, set_up, variables
from agents.verifier.expectations.cases import cases_of, request_of
from agents.verifier.expectations.terms import Term
from agents.verifier.expectations.values import Closure, Value, function, result_of
from agents.verifier.expectations.walk import Reading, TooLong, Walk

OUTSIDE_TESTS = -1
_HOOK = re.compile(r"set_?up\w*|tear_?down\w*|TestMain", re.IGNORECASE)


class Reader:
    def __init__(self, helper: Callable[[str], Value | None]) -> None:
        """`helper` looks a name up in the other files of tests."""
        self.readings: dict[int, Reading] = defaultdict(Reading)
        self.after_set_up: dict[int, Reading] = defaultdict(Reading)  # of the tests that have hooks
        self.names: dict[str, Value] = {}  # what the file defines
        self._helper = helper
        self._steps = variables.STEPS | control_flow.STEPS | calls.STEPS | {"test": self._put_off}
        self._waiting: deque[tuple[Term, ChainMap[str, Value], set[str]]] = deque()

    def read_top_level(self, terms: Callable[[], Term]) -> None:
        with self._walking(self.readings[OUTSIDE_TESTS], ChainMap(self.names)) as walk:
            walk.value(terms())

    def read_tests(self, every_function: bool) -> None:
        """`every_function` is for a language in which tests cannot be told from helpers."""
        for name, value in list(self.names.items()):
            if value.closure and (every_function or _HOOK.fullmatch(name)):
                with self._walking(self.readings[OUTSIDE_TESTS], ChainMap(self.names)) as walk:
                    walk.enter(value.closure, {})
        while self._waiting:
            test, scope, case_names = self._waiting.popleft()
            with self._walking(self.readings[int(test.text)], scope) as walk:
                walk.case_names |= case_names
                _read_test(walk, test.parts[0])
            if hooks := set_up.hooks_in(scope):
                self._read_after(hooks, test, scope, case_names)

    def _read_after(
        self, hooks: list[Closure], test: Term, scope: ChainMap[str, Value], case_names: set[str]
    ) -> None:
        waiting = len(self._waiting)
        with self._walking(self.after_set_up[int(test.text)], scope) as walk:
            walk.scope = set_up.scope_after(walk, hooks)
            walk.case_names |= case_names
            _read_test(walk, test.parts[0])
        while len(self._waiting) > waiting:
            self._waiting.pop()  # its subtests were put off already

    @contextmanager
    def _walking(self, reading: Reading, scope: ChainMap[str, Value]) -> Iterator[Walk]:
        try:
            yield Walk(self._steps, self._helper, scope, reading)
        except (TooLong, RecursionError):
            reading.complete = False

    def _put_off(self, walk: Walk, term: Term) -> None:
        """Tests are read last, when everything that they may use is defined."""
        inner = term.parts[0]
        if inner.kind == "function":
            walk.scope.setdefault(inner.text, function(inner, walk.scope))
        of_the_case = {name: walk.scope[name] for name in walk.case_names if name in walk.scope}
        self._waiting.append((term, walk.scope.new_child(of_the_case), set(of_the_case)))


def _read_test(walk: Walk, test: Term) -> None:
    if test.kind != "function":
        walk.value(test)
        return
    errors = assertions.errors_declared_by(test)
    for case in cases_of(test, walk.value):
        for parameter in test.parts[0].parts:
            fixture = walk.lookup(parameter.text)
            if parameter.text not in case and fixture and fixture.closure:
                request = request_of(fixture.closure.function, walk.value)
                case.setdefault(parameter, result_of("", [walk.enter(fixture.closure, request)]))
        with walk.avoidable_if(errors is not None):
            result = walk.observed(partial(walk.enter, Closure(test, walk.scope), case))
        if errors is not None:
            walk.expect([assertions.expectation("raises", [result, *map(walk.value, errors)])])
