"""Records what pytest and unittest run. It is placed on PYTHONPATH as `sitecustomize`.

The project's own Python runs it, so it keeps to old syntax and imports next to nothing. While a runner
is at work the environment is as the user made it, and whatever the tests themselves start is not recorded.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
EXCHANGE = os.path.dirname(HERE)
ROOT = os.environ.get("OXHERD_ROOT", "")
# Run every test and exit 0, so that whatever follows the runner gets its turn. The report still tells.
LENIENT = bool(os.environ.get("OXHERD_LENIENT"))


class Recording:
    active = False

    def __init__(self, source: str) -> None:
        Recording.active = True
        self.source, self.pid = source, os.getpid()
        self.results: list[list[str]] = []
        self.path = os.path.join(EXCHANGE, f"report-{os.urandom(8).hex()}.json")
        self.write("the process ended before its tests did")
        os.mkdir(running_mark(self.pid))
        self.hidden = hide_from_children()

    @classmethod
    def wanted(cls) -> bool:
        return not cls.active and not os.path.exists(running_mark(os.getppid()))

    def write(self, unfinished: str) -> None:
        import json

        report = {"source": self.source, "results": self.results, "unfinished": unfinished}
        with open(self.path, "w") as file:
            json.dump(dict(report, python=sys.executable), file)

    def end(self, unfinished: str | None) -> None:
        """With None, no tests were asked for, as by `pytest --version`."""
        if os.getpid() != self.pid or not os.path.exists(running_mark(self.pid)):
            return
        if unfinished is None:
            os.remove(self.path)
        else:
            self.write(unfinished)
        os.rmdir(running_mark(self.pid))
        os.environ.update(self.hidden)
        Recording.active = False


def running_mark(pid: int) -> str:
    return os.path.join(HERE, f"running-{pid}")


def hide_from_children() -> dict[str, str]:
    hidden = {}
    for name, between in (("PYTHONPATH", ":"), ("PATH", ":"), ("PYTEST_ADDOPTS", " "), ("OXHERD_JUNIT", " ")):
        if name in os.environ:
            hidden[name] = os.environ.pop(name)
            kept = [part for part in hidden[name].split(between) if EXCHANGE + "/" not in part]
            if kept:
                os.environ[name] = between.join(kept)
    return hidden


def from_root(path: str) -> str:
    return os.path.relpath(os.path.realpath(path), os.path.realpath(ROOT))


class PytestPlugin:
    def __init__(self) -> None:
        import atexit

        self.recording = Recording("pytest")
        self.unfinished: str | None = None
        self.running: dict[str, list[str]] = {}
        self.finished = 0
        atexit.register(self.pytest_unconfigure)

    def pytest_sessionstart(self, session: Any) -> None:
        self.root = from_root(str(getattr(session.config, "rootpath", None) or session.config.rootdir))
        self.unfinished = "pytest was interrupted"
        if LENIENT:
            session.config.option.continue_on_collection_errors = True
            session.config.option.maxfail = 0

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            result = [self.name(report), report.outcome, "collection" if report.failed else "", ""]
            if result not in self.recording.results:  # each xdist worker reports it
                self.recording.results.append(result)

    def pytest_runtest_logreport(self, report: Any) -> None:
        name, status = self.name(report), report.outcome
        if hasattr(report, "wasxfail") and not report.failed:
            status = "xfailed" if report.skipped else "xpassed"
        result = [name, status, *self.cause(report)]
        if hasattr(report, "context"):  # a subtest
            if status != "passed":
                self.recording.results.append([f"{name}[{report.head_line.partition(' ')[2]}]", *result[1:]])
            return
        earlier = self.running.get(name)
        telling = report.when == "call" or status != "passed"
        if status != "rerun" and telling and not (earlier and earlier[1] == "failed"):
            self.running[name] = result
        if report.when not in ("setup", "call") and name in self.running:
            self.recording.results.append(self.running.pop(name))
            self.finished += 1

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        self.recording.results += self.running.values()
        stopped = session.shouldfail or session.shouldstop or exitstatus in (2, 3, 4)
        self.unfinished = ""
        if session.config.option.collectonly:
            self.unfinished = None
        elif stopped or self.finished < session.testscollected:
            self.unfinished = f"pytest stopped early, after {self.finished} of {session.testscollected} tests"
        elif LENIENT and any(result[1] == "failed" for result in self.recording.results):
            session.exitstatus = 0

    def pytest_unconfigure(self) -> None:
        self.recording.end(self.unfinished)

    def name(self, report: Any) -> str:
        path, between, rest = str(report.nodeid).partition("::")
        return os.path.normpath(os.path.join(self.root, path)) + between + rest

    def cause(self, report: Any) -> tuple[str, str]:
        if not report.failed:
            return "", ""
        crash = getattr(report.longrepr, "reprcrash", None)
        message = str(crash.message if crash else report.longrepr).strip().partition("\n")[0][:300]
        exception = message.partition(":")[0]
        if exception.replace(".", "").isidentifier():
            return exception, message
        return "" if crash else "Error", message


def watch_pytest(module: Any) -> None:
    original = module.PytestPluginManager.__init__

    def init(self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        if Recording.wanted():
            self.register(PytestPlugin())

    module.PytestPluginManager.__init__ = init


def unittest_name(test: Any) -> str:
    if hasattr(test, "test_case"):  # a subtest
        return f"{unittest_name(test.test_case)}[{test.id()[len(test.test_case.id()) :].strip()}]"
    kind = type(test)
    path = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if not path or kind.__module__.partition(".")[0] in ("unittest", "doctest"):
        return str(test.id())
    return "::".join((from_root(path), kind.__name__, getattr(test, "_testMethodName", "")))


def cases_of(suite: Any) -> Iterator[Any]:
    if hasattr(suite, "_tests"):
        for inner in suite._tests:
            yield from cases_of(inner)
    elif hasattr(suite, "id"):
        yield suite


class UnittestListener:
    def __init__(self, suite: Any) -> None:
        self.recording = Recording("unittest")
        cases = list(cases_of(suite))
        self.names = {id(case): (case, unittest_name(case)) for case in cases}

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
                self.note(test, status, details[0] if details and status == "failed" else None)
            elif details[1] is not None:
                self.note(details[0], status, details[1])
            return method(test, *details)

        return add

    def note(self, test: Any, status: str, error: Any) -> None:
        cause = [error[0].__name__, str(error[1]).partition("\n")[0][:300]] if error else ["", ""]
        if type(test).__name__ == "_FailedTest":
            cause[0] = "collection"
        names = [self.names[id(test)][1] if id(test) in self.names else unittest_name(test)]
        if names[0].startswith(("setUpClass (", "setUpModule (")):  # it stands for every test beneath it
            owner = names[0].partition("(")[2][:-1] + "."
            names = [name for case, name in self.names.values() if case.id().startswith(owner)] or names
        self.recording.results += [[name, status, *cause] for name in names]


def watch_unittest(module: Any) -> None:
    original = module.TextTestRunner.run

    def run(self: Any, test: Any) -> Any:
        if not Recording.wanted():
            return original(self, test)
        listener, make_result = UnittestListener(test), self._makeResult
        self._makeResult = lambda: listener.listen(make_result())
        unfinished = "unittest was interrupted"
        try:
            result = original(self, test)
            stopped = f"unittest stopped early, after {result.testsRun} of {len(listener.names)} tests"
            unfinished = stopped if result.shouldStop else ""
            return result
        finally:
            del self._makeResult
            listener.recording.end(unfinished)

    module.TextTestRunner.run = run


class ImportWatcher:
    """Calls a function on a module just after it is first imported."""

    def __init__(self, watchers: dict[str, Callable[[Any], None]]) -> None:
        self.watchers = watchers

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        watch = self.watchers.pop(name, None)
        if watch is None:
            return None
        from importlib.util import find_spec

        spec: Any = find_spec(name)
        if spec is not None:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                del spec.loader.exec_module
                execute(module)
                watch(module)

            spec.loader.exec_module = exec_module
        return spec


def install() -> None:
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    watchers: dict[str, Callable[[Any], None]]
    watchers = {"_pytest.config": watch_pytest, "unittest.runner": watch_unittest}
    for name in [name for name in watchers if name in sys.modules]:
        watchers.pop(name)(sys.modules[name])
    sys.meta_path.insert(0, ImportWatcher(watchers))
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")  # the one that this file stands in front of
    except ImportError:
        sys.modules["sitecustomize"] = this


if __name__ == "sitecustomize":
    install()
