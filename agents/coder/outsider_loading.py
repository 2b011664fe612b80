"""Finding the function that `coder = "FILE:FUNCTION"` names. It is the user's own code, and runs in this process."""

import inspect
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from core.errors import UsageError

_MODULE = "oxherd_custom_coder"


@dataclass(frozen=True)
class CustomCoder:
    path: Path
    name: str
    function: Callable[..., object]

    def __str__(self) -> str:
        return f"{self.path}:{self.name}"


@cache
def load_custom_coder(setting: str) -> CustomCoder:
    file, _, name = setting.rpartition(":")
    # A relative path would run a file of whichever repository the command was given in.
    path = Path(os.path.expanduser(file))
    if not (name.isidentifier() and path.is_absolute() and path.suffix == ".py"):
        raise _unusable(
            setting, 'must be an absolute path and a function, such as "/srv/house_coder.py:make"'
        )
    if not os.path.isfile(path):
        raise _unusable(setting, "names a file that does not exist")
    try:
        module = _run_file(path)
    except (Exception, SystemExit) as error:
        raise _unusable(setting, f"could not be loaded: {describe_error(error, path)}") from None
    function = getattr(module, name, None)
    if not callable(function):
        raise _unusable(setting, f"names no function: {path.name} does not define {name}()")
    try:
        inspect.signature(function).bind("model_client", "tools")
    except (TypeError, ValueError):
        raise _unusable(setting, f"must take two arguments: {name}(model_client, tools)") from None
    return CustomCoder(path, name, function)


def describe_error(error: BaseException, path: Path) -> str:
    """One line, with the last place in the user's file that the error passed through."""
    # A team passes on a member's error as text, with the traceback after it.
    message = str(error).partition("\nTraceback")[0].strip()[:1000]
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
    ]
    place = f" ({path.name}, line {lines[-1]})" if lines else ""
    return f"{type(error).__name__}: {message}{place}"


def _run_file(path: Path) -> ModuleType:
    spec = spec_from_file_location(_MODULE, path)
    assert spec and spec.loader
    module = sys.modules[_MODULE] = module_from_spec(spec)
    sys.path.append(str(path.parent))  # last, so that its neighbours cannot hide Oxherd's own modules
    spec.loader.exec_module(module)
    return module


def _unusable(setting: str, why: str) -> UsageError:
    return UsageError(f"In config.toml, coder = {setting!r} {why}.")
