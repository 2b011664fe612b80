"""Listens to unittest's runner."""

from __future__ import annotations

import os
import sys

from .recording import LENIENT, Places, Recording, chosen, failure, read_selection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

__unittest = True  # keeps this file's frames out of the tracebacks that unittest and pytest show
NEVER_RAN = "Its body never ran: it is a coroutine or a generator, and this kind of test case runs neither."


def unittest_place(test: Any) -> dict[str, Any]:
    if hasattr(test, "test_case"):  # a subtest
        return dict(unittest_place(test.test_case), case=f"[{test.id()[len(test.test_case.id()) :].strip()}]")
    kind = type(test)
    if hasattr(test, "_dt_test") and test._dt_test.filename:
        return {"file": Places.of(test._dt_test.filename), "titles": ["doctest", test.id()]}
    path = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if not path or kind.__module__.partition(".")[0] in ("unittest", "doctest"):
        return {"file": file_of_module(getattr(test, "_testMethodName", "")), "titles": [str(test.id())]}
    return {"file": Places.of(path), "titles": [kind.__name__, getattr(test, "_testMethodName", "")]}


def file_of_module(name: str) -> str:
    """unittest stands in for a module that it could not load, or that skips itself, with a test of that name."""
    paths = (os.path.join(folder, *name.split(".")) + ".py" for folder in sys.path)
    return next((Places.of(path) for path in paths if os.path.isfile(path)), "")


def is_plumbing(path: str) -> bool:
    return "/unittest/" in path or path == __file__


def cases_of(suite: Any) -> Iterator[Any]:
    if hasattr(suite, "_tests"):
        for inner in suite._tests:
            yield from cases_of(inner)
    elif hasattr(suite, "id"):
        yield suite


def keep_only(suite: Any, kept: set[int]) -> None:
    suite._tests = [inner for inner in suite._tests if hasattr(inner, "_tests") or id(inner) in kept]
    for inner in suite._tests:
        if hasattr(inner, "_tests"):
            keep_only(inner, kept)


class UnittestRecorder:
    def __init__(self, suite: Any) -> None:
        self.recording = Recording("unittest")
        cases = chosen(list(cases_of(suite)), unittest_place)
        self.places = {id(case): (case, unittest_place(case)) for case in cases}
        if read_selection() is not None and hasattr(suite, "_tests"):
            keep_only(suite, set(self.places))

    def listen(self, result: Any) -> Any:
        for method, status in (
            ("addSuccess", "passed"),
            ("addFailure", "failed"),
            ("addError", "failed"),
            ("addSubTest", "failed"),
            ("addSkip", "skipped"),
            ("addExpectedFailure", "xfailed"),
            ("addUnexpectedSuccess", "failed"),
        ):
            if hasattr(result, method):
                setattr(result, method, self.recorded(getattr(result, method), status))
        if LENIENT:
            result.wasSuccessful = lambda: True
            result.stop = lambda: None
        return result

    def recorded(self, method: Callable[..., Any], status: str) -> Callable[..., Any]:
        def add(test: Any, *details: Any) -> Any:
            if len(details) < 2:
                self.note(test, status, details[0] if details else None)
            elif details[1] is not None:
                self.note(details[0], status, details[1])
            return method(test, *details)

        return add

    def note(self, test: Any, status: str, detail: Any) -> None:
        import traceback

        result: dict[str, Any] = {"status": status}
        if status == "skipped":
            result["message"] = str(detail)
        elif status == "failed" and detail:
            message = "".join(traceback.format_exception_only(detail[0], detail[1])).strip()
            frames = [frame for frame in traceback.extract_tb(detail[2]) if not is_plumbing(frame[0])]
            result.update(
                failure(
                    detail[0].__name__,
                    message,
                    "".join(traceback.format_list(frames)),
                )
            )
        places = [self.places[id(test)][1] if id(test) in self.places else unittest_place(test)]
        name = places[0]["titles"][0]
        if type(test).__name__ == "_FailedTest":
            text = result.get("message", "")
            result.update(failure("load", text.rpartition("\n")[2], text))
        if type(test).__name__ in ("_FailedTest", "ModuleSkipped") and places[0]["file"]:
            places = [dict(places[0], titles=[])]
        if name.startswith(("setUpClass (", "setUpModule (")):  # it stands for every test beneath it
            owner = name.partition("(")[2][:-1] + "."
            places = [place for case, place in self.places.values() if case.id().startswith(owner)] or places
        for place in places:
            self.recording.add(dict(place, **result))


def watch(module: Any) -> None:
    original = module.TextTestRunner.run

    def run(self: Any, test: Any) -> Any:
        if not Recording.wanted():
            return original(self, test)
        recorder, make_result = UnittestRecorder(test), self._makeResult
        self._makeResult = lambda: recorder.listen(make_result())
        unfinished = "unittest was interrupted"
        try:
            result = original(self, test)
            stopped = f"unittest stopped early, after {result.testsRun} of {len(recorder.places)} tests"
            unfinished = stopped if result.shouldStop else ""
            return result
        finally:
            del self._makeResult
            recorder.recording.end(unfinished)

    module.TextTestRunner.run = run


def watch_test_cases(module: Any) -> None:
    """A plain TestCase calls an `async def` test, never awaits it, and counts that as a pass."""
    original: Any = getattr(module.TestCase, "_callTestMethod", None)

    def call(self: Any, method: Any) -> Any:
        returned = method()
        if type(returned).__name__ in ("coroutine", "generator", "async_generator") and Recording.active:
            getattr(returned, "close", int)()
            raise module.SkipTest(NEVER_RAN)
        return original(self, lambda: returned)

    if original:
        module.TestCase._callTestMethod = call
