"""Python installs of the project itself, which could make tests import other code than the workspace's."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sandbox.workspace import disk

_SITES = "lib/python*/*-packages"


def holds_a_copy(environment: Path, root: str) -> bool:
    """Whether a package was installed from a folder under `root`, and not as editable."""
    origin = re.compile(rf'"{re.escape(Path(root).as_uri())}["/]')
    return any(
        origin.search(text) and '"dir_info"' in text and not re.search(r'"editable":\s*true', text)
        for _, text in _read(environment, "*/direct_url.json")
    )


def is_shadowed(checkout: Path, dependencies: Iterable[str], environ: Mapping[str, str]) -> bool:
    """Whether a Python that commands may run would import the project from a fixed copy.

    An installed release of a package under src/ counts too: nothing else would put src/ before it.
    """
    folders = [Path(folder) for folder in environ.get("PATH", "").split(os.pathsep) if folder[:1] == "/"]
    environments = {
        *(Path(folder) for folder in (*dependencies, environ.get("VIRTUAL_ENV")) if folder),
        *(folder.parent for folder in folders if folder.name == "bin"),
        *(version for f in folders if f.name == "shims" for version in f.parent.glob("versions/*")),
    }
    packages = [marker.parent.name for marker in checkout.glob("src/*/__init__.py")]
    return any(
        holds_a_copy(environment, str(checkout))
        or any(site.joinpath(name).is_dir() for site in environment.glob(_SITES) for name in packages)
        for environment in environments
    )


def editable_folders(environment: Path, root: str) -> Iterator[str]:
    """The folders under `root` that editable installs put on the import path."""
    inside = re.compile(rf"{re.escape(root)}(?:/([^'\"\n]*))?(?=['\"\n]|$)")
    for pattern in ("*.pth", "__editable__*finder.py"):
        for file, text in _read(environment, pattern):
            for folder in inside.findall(text):
                yield folder if file.suffix == ".pth" else os.path.dirname(folder)


def _read(environment: Path, pattern: str) -> Iterator[tuple[Path, str]]:
    for file in environment.glob(f"{_SITES}/{pattern}"):
        if file.is_file() and file.resolve().is_relative_to(environment.resolve()):
            yield file, os.fsdecode(disk.read(file))
