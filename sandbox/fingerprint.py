"""A name for all that tests run on beside their tree, so that a result can be kept while it stays the same."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from core.objects import Objects
from sandbox.api import Project
from sandbox.backends import backend_name
from sandbox.digest import digest
from sandbox.environments import activated
from sandbox.installs import python_environments
from sandbox.policy import Policy
from sandbox.toolchain import SYSTEM_PATH, Finder
from sandbox.user_settings import settings_files
from sandbox.workspace.extras import Extras, private_paths


def fingerprint(policy: Policy, project: Project) -> str | None:
    """None where the tests depend on something that cannot be looked at from here. It blocks for a moment.

    Installs are known by the dates of their folders, so an edit inside an installed package goes unseen.
    """
    if backend_name(policy) not in ("bubblewrap", "none") or policy.network or policy.ports:
        return None
    environ = activated(project.checkout, os.environ)
    extras = Extras.find(project, Objects(project.store / "objects"), project.checkout)
    dependencies = extras.dependencies.values()
    toolchain = Finder(private_paths(project), environ).everything(dependencies)
    folders = [*toolchain.path, *SYSTEM_PATH, *dependencies, *map(str, policy.mounts)]
    # Rustup and pyenv change the compiler behind a program that stays the same.
    folders += [f"{Path.home()}/.pyenv", toolchain.env.get("RUSTUP_HOME", "/nowhere") + "/update-hashes"]
    for environment in python_environments(dependencies, environ):
        folders += map(str, environment.glob("lib/python*/*-packages"))
    for folder in dependencies:
        folders += map(str, Path(folder).glob("@*"))
    settings = project.denied.patterns, project.setup, project.env, project.services, policy.model_dump_json()
    found = (
        sorted(extras.folders.items()),
        toolchain,
        settings_files(environ, ""),
        sorted(_dates(set(folders))),
    )
    return digest((settings, found))


def _dates(folders: Iterable[str]) -> Iterator[tuple[str, int]]:
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                # Running the tests writes these.
                if entry.name != "__pycache__" and not entry.name.startswith((".cache", ".vite", ".tmp")):
                    with suppress(OSError):
                        yield entry.path, entry.stat().st_ctime_ns
