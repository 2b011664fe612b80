"""The report, and the choice of tests."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

HERE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
EXCHANGE = os.path.dirname(HERE)
# Run every test and exit 0, so that whatever follows the runner gets its turn. The report still tells.
LENIENT = os.path.exists(os.path.join(HERE, "lenient"))
PAST_DEPRECATIONS = os.path.exists(os.path.join(HERE, "past-deprecations"))
LONGEST_TEXT = 8000
real_open = open  # a test may replace it with a mock, and count the calls


class Recording:
    active = False

    def __init__(self, runner: str) -> None:
        Recording.active = True
        self.pid = os.getpid()
        self.prints_in_log = True
        self.results: list[dict[str, Any]] = []
        self.path = os.path.join(EXCHANGE, f"{runner}-{os.urandom(8).hex()}")
        self.write("the process ended before its tests did")
        os.mkdir(running_mark(self.pid))
        self.hidden = hide_from_children()
        self.progress = os.path.join(EXCHANGE, "progress-python")

    @classmethod
    def wanted(cls) -> bool:
        started_by_a_test = os.environ.get("OXHERD_IN_TESTS") or os.path.exists(running_mark(os.getppid()))
        return not cls.active and not started_by_a_test

    def add(self, result: dict[str, Any]) -> None:
        self.results.append(result)
        try:
            with real_open(self.progress, "ab") as progress:
                progress.write(b".")
        except OSError:
            return

    def write(self, unfinished: str) -> None:
        import json

        with open(self.path, "w") as file:
            json.dump(
                {
                    "results": self.results,
                    "unfinished": unfinished,
                    "python": sys.executable,
                    "prints_in_log": self.prints_in_log,
                },
                file,
            )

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
    ours = {"PYTHONPATH": ":", "PATH": ":", "PYTEST_ADDOPTS": " ", "OXHERD_JUNIT": " ", "NODE_OPTIONS": " "}
    for name, between in ours.items():
        if name in os.environ:
            hidden[name] = os.environ.pop(name)
            parts = hidden[name].replace(f'--require "{HERE}/preload.cjs"', HERE).split(between)
            kept = [part for part in parts if EXCHANGE + "/" not in part or EXCHANGE + "/coverage" in part]
            if kept:
                os.environ[name] = between.join(kept)
    return hidden


def read_from_exchange(name: str) -> str:
    with open(os.path.join(EXCHANGE, name), "rb") as file:
        return os.fsdecode(file.read())


class Places:
    """Paths from the repository's root, worked out once each."""

    root = ""
    known: dict[str, str] = {}

    @classmethod
    def of(cls, path: str) -> str:
        if path not in cls.known:
            cls.root = cls.root or read_from_exchange("root")[:-1]
            cls.known[path] = os.path.relpath(os.path.realpath(path), cls.root)
        return cls.known[path]


def read_selection() -> Any:
    import json

    if os.path.exists(os.path.join(HERE, "selection.json")):
        return json.loads(read_from_exchange("probe/selection.json"))
    return None


def chosen(tests: list[Any], place_of: Callable[[Any], dict[str, Any]]) -> list[Any]:
    selection = read_selection()
    if selection is None:
        return tests
    keys = [(place["file"], tuple(place["titles"])) for place in map(place_of, tests)]
    if selection["shards"] > 1:
        mine = shard_of(keys, selection["shard"], selection["shards"])
        return [test for index, test in enumerate(tests) if index in mine]
    files = selection["files"]
    named = {(file, tuple(titles)) for file in files for titles in files[file] or ()}
    whole = {"", *(file for file in files if files[file] is None)}
    return [test for index, test in enumerate(tests) if keys[index] in named or keys[index][0] in whole]


def shard_of(keys: list[tuple[str, tuple[str, ...]]], shard: int, shards: int) -> set[int]:
    """Files stay whole where there are plenty. Sorting makes every shard agree, even if tests are shuffled."""
    units: list[Any] = [key[0] for key in keys]
    if len(set(units)) < 4 * shards:
        units = keys
    mine = set(sorted(set(units))[shard::shards])
    return {index for index, unit in enumerate(units) if unit in mine}


def failure(exception: str, message: str, trace: str) -> dict[str, str]:
    return {"exception": exception, "message": both_ends(message), "trace": both_ends(trace)}


def both_ends(text: str) -> str:
    return text if len(text) <= 2 * LONGEST_TEXT else f"{text[:LONGEST_TEXT]}\n{text[-LONGEST_TEXT:]}"


def add_to_path(environment: Any) -> None:
    others = [path for path in environment.get("PYTHONPATH", "").split(":") if path and path != HERE]
    environment["PYTHONPATH"] = ":".join([HERE, *others])
