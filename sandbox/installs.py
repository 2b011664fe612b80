"""Python installs of the project itself, which could make tests import other code than the workspace's."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from sandbox.workspace import disk

_SITES = "lib/python*/*-packages"


@dataclass(frozen=True)
class Editable:
    """One editable install of a project in the repository. Folders are given from the repository's top."""

    environment: Path
    folder: str
    roots: set[str]  # what it puts on the import path
    path_files: dict[str, list[str]]  # the lines of its .pth files, by their path in the environment
    metadata: str


def holds_a_copy(environment: Path, root: str) -> bool:
    """Whether a package was installed from a folder under `root`, and not as editable."""
    origin = re.compile(rf'"{re.escape(Path(root).as_uri())}["/]')
    return any(
        origin.search(text) and '"dir_info"' in text and not re.search(r'"editable":\s*true', text)
        for _, text in _read(environment, "*/direct_url.json")
    )


def python_environments(dependencies: Iterable[str], environ: Mapping[str, str]) -> set[Path]:
    """The installations of each Python that commands may run."""
    folders = [Path(folder) for folder in environ.get("PATH", "").split(os.pathsep) if folder[:1] == "/"]
    return {
        *(Path(folder) for folder in (*dependencies, environ.get("VIRTUAL_ENV")) if folder),
        *(folder.parent for folder in folders if folder.name == "bin"),
        *(version for f in folders if f.name == "shims" for version in f.parent.glob("versions/*")),
    }


def is_shadowed(checkout: Path, dependencies: Iterable[str], environ: Mapping[str, str]) -> bool:
    """Whether a Python that commands may run would import the project from a fixed copy.

    An installed release of a package under src/ counts too: nothing else would put src/ before it.
    """
    packages = [marker.parent.name for marker in checkout.glob("src/*/__init__.py")]
    return any(
        holds_a_copy(environment, str(checkout))
        or any(site.joinpath(name).is_dir() for site in environment.glob(_SITES) for name in packages)
        for environment in python_environments(dependencies, environ)
    )


def editable_installs(source: str, root: str) -> Iterator[Editable]:
    environment = Path(source)
    origin = re.compile(rf'"{re.escape(Path(root).as_uri())}(?:/([^"]*))?"')
    for file, text in _read(environment, "*.dist-info/direct_url.json"):
        found = origin.search(text)
        if found and re.search(r'"editable":\s*true', text):
            record = dict(_read(environment, f"{file.parent.name}/[RM]*"))
            names = re.findall(
                r"^([\w.-]+(?:\.pth|finder\.py)),", record.get(file.with_name("RECORD"), ""), re.MULTILINE
            )
            metadata = record.get(file.with_name("METADATA"), "")
            yield _editable(environment, root, unquote(found[1] or "").strip("/"), names, metadata)
    # What `setup.py develop` makes: a line in a shared file, with its metadata left in the project.
    for file, text in _read(environment, "*.egg-link"):
        code, project, *_ = [*text.split("\n"), ""]
        folder = Path(os.path.normpath(Path(code, project)))
        if folder.is_relative_to(root):
            inside = "" if folder == Path(root) else str(folder.relative_to(root))
            yield _editable(
                environment, root, inside, ["easy-install.pth"], f"Name: {file.stem}\nVersion: 0\n"
            )


def _editable(environment: Path, root: str, folder: str, names: list[str], metadata: str) -> Editable:
    files = {file: text for name in names for file, text in _read(environment, name)}
    roots = {found for file, text in files.items() for found in _folders_in(file, text, root)}
    lines = {
        str(file.relative_to(environment)): text.splitlines()
        for file, text in files.items()
        if file.suffix == ".pth"
    }
    return Editable(environment, folder, roots, lines, metadata)


def editable_folders(environment: Path, root: str) -> Iterator[str]:
    """The folders under `root` that editable installs put on the import path."""
    for pattern in ("*.pth", "__editable__*finder.py"):
        for file, text in _read(environment, pattern):
            yield from _folders_in(file, text, root)


def _folders_in(file: Path, text: str, root: str) -> Iterator[str]:
    if file.suffix != ".pth":  # Its other tables name folders inside the packages.
        text = "\n".join(line for line in text.splitlines() if line.startswith("MAPPING"))
    for folder in re.findall(rf"{re.escape(root)}(?:/([^'\"\n]*))?(?=['\"\n]|$)", text):
        yield folder.rstrip("/") if file.suffix == ".pth" else os.path.dirname(folder)


def _read(environment: Path, pattern: str) -> Iterator[tuple[Path, str]]:
    for file in environment.glob(f"{_SITES}/{pattern}"):
        if file.is_file() and file.resolve().is_relative_to(environment.resolve()):
            yield file, os.fsdecode(disk.read(file))
