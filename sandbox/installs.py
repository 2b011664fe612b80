"""Python installs of the project itself, which could make tests import other code than the workspace's."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from sandbox.workspace import disk


def holds_a_copy(environment: Path, root: str) -> bool:
    """Whether a package was installed from a folder under `root`, and not as editable."""
    origin = re.compile(rf'"{re.escape(Path(root).as_uri())}["/]')
    return any(
        origin.search(text) and '"dir_info"' in text and not re.search(r'"editable":\s*true', text)
        for _, text in _read(environment, "*/direct_url.json")
    )


def editable_folders(environment: Path, root: str) -> Iterator[str]:
    """The folders under `root` that editable installs put on the import path."""
    inside = re.compile(rf"{re.escape(root)}(?:/([^'\"\n]*))?(?=['\"\n]|$)")
    for pattern in ("*.pth", "__editable__*finder.py"):
        for file, text in _read(environment, pattern):
            for folder in inside.findall(text):
                yield folder if file.suffix == ".pth" else os.path.dirname(folder)


def _read(environment: Path, pattern: str) -> Iterator[tuple[Path, str]]:
    for file in environment.glob(f"lib/*/site-packages/{pattern}"):
        if file.is_file() and file.resolve().is_relative_to(environment.resolve()):
            yield file, os.fsdecode(disk.read(file))
