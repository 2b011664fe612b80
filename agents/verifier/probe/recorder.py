"""Placed on PYTHONPATH as `sitecustomize`, it wakes `oxherd_probe` when a test runner is imported."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
# Each module to wait for, with the module and function of `oxherd_probe` that it is given to.
WATCHERS = {
    "_pytest.config": ("for_pytest", "watch"),
    "unittest.runner": ("for_unittest", "watch"),
    "unittest.case": ("for_unittest", "watch_test_cases"),
    "tox.run": ("for_launchers", "watch"),
    "nox.popen": ("for_launchers", "watch"),
}


def wake(watcher: tuple[str, str], module: Any) -> None:
    sys.path.insert(0, HERE)
    try:
        found = __import__(f"oxherd_probe.{watcher[0]}", fromlist=["*"])
    finally:
        sys.path.remove(HERE)
    getattr(found, watcher[1])(module)


class ImportWatcher:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        watcher = WATCHERS.pop(name, None)
        if watcher is None:
            return None
        from importlib.util import find_spec

        spec: Any = find_spec(name)
        if spec is not None:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                del spec.loader.exec_module
                execute(module)
                wake(watcher, module)

            spec.loader.exec_module = exec_module
        return spec


def install() -> None:
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    for name in [name for name in WATCHERS if name in sys.modules]:
        wake(WATCHERS.pop(name), sys.modules[name])
    sys.meta_path.insert(0, ImportWatcher())
    tracer = os.path.join(os.path.dirname(HERE), "coverage", "python")
    if os.path.isdir(tracer):
        sys.path.insert(0, tracer)  # its sitecustomize is the next in line, and takes itself off the path
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")  # the one that this file stands in front of
    except ImportError:
        sys.modules["sitecustomize"] = this


if __name__ == "sitecustomize":
    install()
