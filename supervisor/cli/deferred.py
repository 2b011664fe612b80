"""Puts off the `__init__` of a package that only gathers names, until one of those names is wanted.

Its modules can still be imported one by one. `importlib.util.LazyLoader` would load it on the first of them.
"""

import sys
from collections.abc import Collection, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


def defer(*packages: str) -> None:
    sys.meta_path.insert(0, _Finder(packages))


class _Finder:
    def __init__(self, packages: Collection[str]) -> None:
        self._packages = packages

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(fullname, path) if fullname in self._packages else None
        if spec and spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(spec.loader.name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        def load(name: str) -> object:
            is_probe = name.startswith("__") and name != "__all__"
            # `from package import module` asks for the attribute first, and imports it when that fails.
            if is_probe or PathFinder.find_spec(f"{module.__name__}.{name}", module.__path__):
                raise AttributeError(name)
            del vars(module)["__getattr__"]
            SourceFileLoader.exec_module(self, module)
            return getattr(module, name)

        vars(module)["__getattr__"] = load
