"""Syntax errors and undefined names in Python source.

Oxherd imports this. For syntax newer than its own interpreter it runs it with the project's instead.
"""

import ast
import json
import re
import sys
import threading
import warnings
from pathlib import Path
from typing import NamedTuple

SOURCE_NAME = "<checked source>"
# Built in on other versions or platforms.
_BUILT_IN = ["PythonFinalizationError", "ImportCycleError", "frozendict", "WindowsError", "reveal_type"]

# Some releases of CPython corrupt the parser's state when two threads build syntax trees at once.
_PARSING = threading.RLock()

warnings.filterwarnings("ignore", module=SOURCE_NAME)


class Faults(NamedTuple):
    syntax: str
    undefined: list[tuple[str, int]]  # each use, with its line


def parse(source: bytes) -> ast.Module:
    try:
        with _PARSING:
            return ast.parse(source, SOURCE_NAME)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None


def find_faults(source: bytes, is_package: bool) -> Faults:
    from pyflakes import checker, messages

    try:
        module = parse(source)
        compile(source, SOURCE_NAME, "exec", dont_inherit=True)  # finds a stray `return`, too
        with _PARSING:  # it parses quoted annotations
            found = checker.Checker(module, "__init__.py" if is_package else "module.py", _BUILT_IN).messages
    except SyntaxError as error:
        return Faults(f"line {error.lineno or 1}: {error.msg}", [])
    except RecursionError:
        return Faults("", [])
    kinds: tuple[type[messages.Message], ...] = (messages.UndefinedName, messages.UndefinedLocal)
    if not re.search(rb"^def __getattr__|globals\(\)", source, re.MULTILINE):
        kinds += (messages.UndefinedExport,)
    lines = source.splitlines()
    uses = [(str(fault.message_args[0]), fault.lineno) for fault in found if isinstance(fault, kinds)]
    excused = re.compile(rb"# *noqa(?!:)|# *noqa:.*F82")
    return Faults("", [(name, line) for name, line in uses if not excused.search(lines[line - 1])])


if __name__ == "__main__":
    files = sorted(Path(__file__).with_name("sources").iterdir())
    faults = {file.name: find_faults(file.read_bytes(), file.name.endswith("-package")) for file in files}
    json.dump({"version": sys.version_info[:2], "faults": faults}, sys.stdout)
