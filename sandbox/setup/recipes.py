"""What installs a tree's dependencies: the project's `setup`, or else the manager of each changed lock file."""

import os
import posixpath
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sandbox.environments import activated
from sandbox.layout import Additions
from sandbox.locking.manifests import Lock, Manifests
from sandbox.network.routes import reaches_packages
from sandbox.session import Host
from sandbox.workspace.extras import Extras


@dataclass(frozen=True)
class Recipe:
    scripts: Sequence[tuple[str, str]]  # each with its title
    locks: Sequence[Lock] = ()

    def replaces(self, path: str) -> bool:
        """Whether a dependency folder of the user's holds the packages of a lock file that has changed."""
        name = posixpath.basename(path)
        return any(path.startswith(lock.folder) and name == lock.manager.into for lock in self.locks)

    def activate(self, users: Extras, installed: Extras, host: Host) -> Additions:
        """Puts each new Python environment in the place of the user's, whatever that is called."""
        additions = Additions()
        for lock in self.locks:
            source = installed.dependencies.get(f"{lock.folder}.venv")
            if lock.manager.into != ".venv" or not source:
                continue
            for path in _environments_in(users, lock.folder):
                installed.mount(path, source)
            inside = f"{host.project.checkout}/{lock.folder}.venv" if host.runner.isolates else source
            additions += Additions(env={"VIRTUAL_ENV": inside}, path=[f"{inside}/bin"])
        return additions


def recipe_for(host: Host, extras: Extras, base: Manifests, manifests: Manifests) -> Recipe:
    if host.project.setup:
        return Recipe([(f"`{script}`", script) for script in host.project.setup])
    is_online = reaches_packages(host.policy, host.runner)
    changed = manifests.to_install_since(base, unlocked_too=is_online)
    locks = [lock for lock in changed if lock.manager.into]
    if is_online:
        # Go and Cargo keep all their packages in one place, so the new one must serve every lock file.
        managers = {lock.manager for lock in changed if not lock.manager.into}
        locks += [lock for lock in manifests.locks if lock.manager in managers]
    scripts = [(f"the install of {lock.path}", _script(lock, host, extras)) for lock in locks]
    return Recipe(scripts, locks)


def _script(lock: Lock, host: Host, extras: Extras) -> str:
    script = lock.in_its_folder(lock.manager.install)
    if lock.manager.into != ".venv":
        return script
    active = activated(host.project.checkout, os.environ).get("VIRTUAL_ENV", "/nowhere")
    environment = next(iter(_environments_in(extras, lock.folder).values()), active)
    python = shlex.quote(os.path.realpath(f"{environment}/bin/python"))
    seeded = "yes" if _came_with_setuptools(environment) else ""
    return f"OXHERD_PYTHON=$(command -v {python} || command -v python3); OXHERD_SEEDED={seeded}; {script}"


def _came_with_setuptools(environment: str) -> bool:
    """Older packages import `pkg_resources` without requiring it, so no lock file names it.

    A copy that Poetry or uv installed came from the lock file, and stays only if the new one keeps it.
    """
    records = Path(environment).glob("lib/*/site-packages/setuptools-*.dist-info/INSTALLER")
    return any(not record.read_bytes().lower().startswith((b"poetry", b"uv")) for record in records)


def _environments_in(extras: Extras, folder: str) -> dict[str, str]:
    return {
        path: source
        for path, source in extras.dependencies.items()
        if path == folder + posixpath.basename(path) and os.path.isfile(f"{source}/pyvenv.cfg")
    }
