"""Puts off the `__init__` of a package that gathers names, and imports only the modules of those in use.

`importlib.util.LazyLoader` would run the whole of it for the first name.
"""

import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

# The gateway sends raw requests. The SDKs' generated models and cloud clients are most of their import time.
UNUSED_IN_SDKS = r"anthropic|(anthropic|openai)\.types(\..+)?"
_RELATIVE_IMPORT = re.compile(r"^from (\.[\w.]+) import (\([^)]*|.*)", re.MULTILINE)
_NAME_AND_ALIAS = re.compile(r"(\w+)(?: as (\w+))?")


def defer(packages: str) -> None:
    """`packages` is a regular expression for their names."""
    sys.meta_path.insert(0, _Finder(re.compile(packages)))


class _Finder:
    def __init__(self, packages: re.Pattern[str]) -> None:
        self._packages = packages

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(fullname, path) if self._packages.fullmatch(fullname) else None
        if spec and spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(spec.loader.name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        origins = {
            alias or name: (origin, name)
            for origin, names in _RELATIVE_IMPORT.findall(self.get_source(self.name) or "")
            for name, alias in _NAME_AND_ALIAS.findall(names)
        }

        def load(name: str) -> object:
            if name in origins:
                origin, original = origins[name]
                return getattr(import_module(origin, self.name), original)
            is_probe = name.startswith("__") and name != "__all__"
            # `from package import module` asks for the attribute first, and imports it when that fails.
            if is_probe or PathFinder.find_spec(f"{self.name}.{name}", module.__path__):
                raise AttributeError(name)
            del vars(module)["__getattr__"]
            SourceFileLoader.exec_module(self, module)
            return getattr(module, name)

        vars(module)["__getattr__"] = load
