"""Plugins for pytest."""

from __future__ import annotations

import os

from .recording import (
    LENIENT,
    PAST_DEPRECATIONS,
    Places,
    Recording,
    add_to_path,
    chosen,
    failure,
    hide_from_children,
    read_selection,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WORKERS_CHOOSE = "OXHERD_WORKERS_CHOOSE"


class PytestPlace:
    """Turns pytest's ids, which start from its own root folder, into files and titles."""

    def __init__(self, config: Any) -> None:
        self.root = Places.of(str(getattr(config, "rootpath", None) or config.rootdir))

    def __call__(self, node: Any) -> dict[str, Any]:
        path, _, rest = str(node.nodeid).partition("::")
        plain, bracket, case = rest.partition("[")
        titles = plain.split("::") if plain else []
        where = getattr(node, "location", None)
        if where and str(where[2]).startswith("[doctest]"):
            titles.insert(0, "doctest")
        return {
            "file": os.path.normpath(os.path.join(self.root, path)),
            "titles": titles,
            "case": bracket + case,
        }


class PytestChooser:
    """Apart from the recorder, because xdist's workers must choose too."""

    def __init__(self, selection: Any) -> None:
        self.selection = selection

    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        path = str(collection_path)
        if self.selection["shards"] > 1 or path.endswith("__init__.py") or not os.path.isfile(path):
            return None
        return None if Places.of(path) in self.selection["files"] else True

    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> None:
        items[:] = chosen(items, PytestPlace(config))

    def pytest_sessionstart(self, session: Any) -> None:
        coverage = session.config.pluginmanager.getplugin("_cov")
        if coverage:
            coverage.options.cov_fail_under = 0
        if session.config.pluginmanager.hasplugin("dsession"):  # xdist is about to start its workers
            add_to_path(os.environ)
            os.environ[_WORKERS_CHOOSE] = "1"

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        if exitstatus == 5:  # none of the chosen tests is this start's to run
            session.exitstatus = 0


class PytestRecorder:
    def __init__(self) -> None:
        import atexit

        self.recording = Recording("pytest")
        self.unfinished: str | None = None
        self.running: dict[str, dict[str, Any]] = {}
        self.finished = 0
        atexit.register(self.pytest_unconfigure)

    def pytest_sessionstart(self, session: Any) -> None:
        self.place = PytestPlace(session.config)
        self.unfinished = "pytest was interrupted"
        self.recording.prints_in_log = getattr(session.config.option, "capture", "no") == "no"
        if LENIENT:
            session.config.option.continue_on_collection_errors = True
            session.config.option.maxfail = 0

    def pytest_collectreport(self, report: Any) -> None:
        if report.passed:
            return
        result = dict(self.place(report), status=report.outcome)
        if report.failed:
            text = str(report.longrepr)
            errors = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
            result.update(failure("load", "\n".join(errors) or text, text))
        if result not in self.recording.results:  # each xdist worker reports it
            self.recording.results.append(result)

    def pytest_runtest_logreport(self, report: Any) -> None:
        name, status = report.nodeid, report.outcome
        if hasattr(report, "wasxfail") and not report.failed:
            status = "xfailed" if report.skipped else "xpassed"
        result = dict(self.place(report), status=status, **self.failure(report))
        if hasattr(report, "context"):  # a subtest
            if status != "passed":
                result["case"] += f"[{report.head_line.partition(' ')[2]}]"
                self.recording.results.append(result)
            return
        earlier = self.running.get(name)
        telling = report.when == "call" or status != "passed"
        if status != "rerun" and telling and not (earlier and earlier["status"] == "failed"):
            self.running[name] = result
        if report.when not in ("setup", "call") and name in self.running:
            self.recording.add(self.running.pop(name))
            self.finished += 1

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        self.recording.results += self.running.values()
        stopped = session.shouldfail or session.shouldstop or exitstatus in (2, 3)
        self.unfinished = ""
        if session.config.option.collectonly:
            self.unfinished = None
        elif exitstatus == 4:
            self.unfinished = "pytest could not use its arguments"
        elif stopped or self.finished < session.testscollected:
            self.unfinished = f"pytest stopped early, after {self.finished} of {session.testscollected} tests"
        elif LENIENT and any(result["status"] == "failed" for result in self.recording.results):
            session.exitstatus = 0

    def pytest_unconfigure(self) -> None:
        self.recording.end(self.unfinished)

    def failure(self, report: Any) -> dict[str, str]:
        if report.skipped:
            return failure("", str(report.longrepr[2]), "") if isinstance(report.longrepr, tuple) else {}
        if not report.failed:
            return {}
        crash = getattr(report.longrepr, "reprcrash", None)
        message = str(crash.message if crash else report.longrepr).strip()
        printed = "".join(f"\n{title}:\n{text}" for title, text in report.sections)
        exception = message.partition("\n")[0].partition(":")[0]
        if not exception.replace(".", "").isidentifier():
            is_doctest = str(report.location[2]).startswith("[doctest]")
            exception = "" if crash or is_doctest else "Error"
        return failure(exception, message, (str(report.longrepr) if crash else "") + printed)


class PytestPastDeprecations:
    def pytest_configure(self, config: Any) -> None:
        """Later filters win, and those of the command line come after those of the settings."""
        kinds = ("DeprecationWarning", "PendingDeprecationWarning", "FutureWarning")
        options = config.known_args_namespace
        options.pythonwarnings = [*(options.pythonwarnings or ()), *(f"default::{kind}" for kind in kinds)]


def watch(module: Any) -> None:
    original = module.PytestPluginManager.__init__

    def init(self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        if Recording.wanted():
            self.register(PytestRecorder())
        elif os.environ.pop(_WORKERS_CHOOSE, ""):
            hide_from_children()
        else:
            return
        if PAST_DEPRECATIONS:
            self.register(PytestPastDeprecations())
        selection = read_selection()
        if selection is not None:
            self.register(PytestChooser(selection))

    module.PytestPluginManager.__init__ = init
