"""Shows a command the install that `pip install -e` would make of its tree. The user's own is never written."""

import configparser
import io
import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from sandbox.editable.layouts import SCRIPT_GROUPS, Layout, read_layout
from sandbox.environments import activated
from sandbox.installs import Editable, editable_installs, python_environments
from sandbox.layout import Additions, Mount, made_file, made_folder
from sandbox.session import Host, Surroundings
from sandbox.workspace.extras import COPY, Extras
from sandbox.workspace.view import View

_SCRIPT = """#!/bin/sh
'''exec' {python} "$0" "$@"
' '''
import pkgutil, sys
sys.exit(pkgutil.resolve_name({target!r})())
"""
_REMOVED_SCRIPT = '#!/bin/sh\necho "$0: the project no longer installs this script" >&2\nexit 127\n'


@dataclass(frozen=True)
class _Moved:
    install: Editable
    inside: str  # where commands see its environment
    before: Layout
    after: Layout


class Following:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._base = View(host.objects, host.project.base)
        self._installs = lru_cache(maxsize=64)(self._find_installs)
        self._before = lru_cache(maxsize=1024)(lambda folder: read_layout(self._base, folder))

    def adapt(self, around: Surroundings, tree: str) -> Surroundings:
        view = View(self._host.objects, tree)
        if view.tree == self._base.tree:
            return around
        for install, inside in self._installs(tuple(around.extras.dependencies.items())):
            before = self._before(install.folder)
            after = before and (read_layout(view, install.folder) or self._elsewhere(view, before))
            if before and after and before != after:
                moved = _Moved(install, inside, before, after)
                around = replace(around, extras=_carried_along(around.extras, moved))
                around = around.plus(self._additions(moved))
        return around

    def _find_installs(self, dependencies: tuple[tuple[str, str], ...]) -> list[tuple[Editable, str]]:
        checkout = self._host.project.checkout
        places = {
            str(folder): str(folder)
            for folder in python_environments((), activated(checkout, os.environ))
            if not folder.is_relative_to(checkout)
        }
        seen = [*places.items(), *((source, f"{checkout}/{path}") for path, source in dependencies)]
        return [
            (install, inside)
            for source, inside in seen
            for install in editable_installs(source, str(checkout))
        ]

    def _elsewhere(self, view: View, before: Layout) -> Layout | None:
        """The project of that name, if its whole folder has moved."""
        manifests = (
            path for path in view.changes_since(self._base) if path.endswith(("pyproject.toml", "setup.py"))
        )
        layouts = (read_layout(view, posixpath.dirname(path)) for path in manifests)
        return next((layout for layout in layouts if layout and layout.name == before.name), None)

    def _additions(self, moved: _Moved) -> Additions:
        runner, project = self._host.runner, self._host.project
        python = f"{moved.inside if runner.isolates else moved.install.environment}/bin/python"
        scripts = dict(_changed_scripts(moved, python))
        folder = made_folder(
            project, _metadata(moved) | {f"bin/{name}": text for name, text in scripts.items()}
        )
        inside = runner.path_inside(folder, f"/oxherd/installs/{folder.name}")
        paths = [shlex.quote(inside)]
        mounts = [Mount(str(folder), inside)]
        if runner.isolates:
            mounts += self._over_the_old_install(moved, {name: f"{folder}/bin/{name}" for name in scripts})
        else:
            paths += [f'"$PWD"/{shlex.quote(root)}' for root in moved.after.roots]
        opening = f'export PATH={paths[0]}/bin:"$PATH" PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}"{":".join(paths)}\n'
        return Additions(mounts, opening=opening)

    def _over_the_old_install(self, moved: _Moved, scripts: dict[str, str]) -> Iterator[Mount]:
        project, install = self._host.project, moved.install
        for name, source in scripts.items():
            if (install.environment / "bin" / name).is_file():
                yield Mount(source, f"{moved.inside}/bin/{name}")
        roots = [str(project.checkout / root) for root in moved.after.roots]
        # An install that is not as we read its manifests has more to it than we know, so it stays as well.
        is_understood = install.roots == set(moved.before.roots)
        old = {str(project.checkout / root) for root in install.roots}
        for file, lines in install.path_files.items():
            others = [
                line for line in lines if line.rstrip("/") not in old and "import __editable__" not in line
            ]
            text = "\n".join([*roots, *(others if is_understood else lines), ""])
            yield made_file(project, f"{moved.inside}/{file}", text)


def _changed_scripts(moved: _Moved, python: str) -> Iterator[tuple[str, str]]:
    before, after = (
        {
            name: target
            for group in SCRIPT_GROUPS
            for name, target in layout.entry_points.get(group, {}).items()
        }
        for layout in (moved.before, moved.after)
    )
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) == after.get(name) or not re.fullmatch(r"\w[\w.+-]{0,100}", name):
            continue
        target = after.get(name, "").partition("[")[0].replace(" ", "")
        yield name, _SCRIPT.format(python=shlex.quote(python), target=target) if target else _REMOVED_SCRIPT


def _has_new_metadata(moved: _Moved) -> bool:
    return (moved.before.name, moved.before.entry_points) != (moved.after.name, moved.after.entry_points)


def _metadata(moved: _Moved) -> dict[str, str]:
    """It comes before the old one on the import path, and Python reads the first of each name."""
    if not _has_new_metadata(moved) or not re.fullmatch(r"\w{1,100}", moved.after.name):
        return {}
    parser = configparser.ConfigParser(interpolation=None, delimiters="=")
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    parser.read_dict(moved.after.entry_points)
    entry_points = io.StringIO()
    parser.write(entry_points)
    folder, metadata = f"{moved.after.name}-0.dist-info", moved.install.metadata
    if moved.before.name != moved.after.name:
        metadata = re.sub(r"^Name:.*", f"Name: {moved.after.name}", metadata, count=1, flags=re.MULTILINE)
    return {f"{folder}/METADATA": metadata, f"{folder}/entry_points.txt": entry_points.getvalue()}


def _carried_along(extras: Extras, moved: _Moved) -> Extras:
    """Generated files, such as `_version.py`, go where their package has gone."""
    copies = extras.of_kind(COPY)
    old_metadata = [path for path in copies if f"{moved.before.name}.egg-info/" in path.lower()]
    extras = extras.without(old_metadata if _has_new_metadata(moved) else ())
    gone = [
        path for path in moved.before.modules if path not in moved.after.modules and not path.endswith(".py")
    ]
    new = [
        path for path in moved.after.modules if path not in moved.before.modules and not path.endswith(".py")
    ]
    for package in gone:
        namesakes = [path for path in new if posixpath.basename(path) == posixpath.basename(package)]
        for place in namesakes or (new if len(gone) == len(new) == 1 else ()):
            for prefix, listing in list(extras.folders.items()):
                if prefix.startswith(f"{package}/"):
                    extras.folders[place + prefix.removeprefix(package)].update(listing)
    return extras
