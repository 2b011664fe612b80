"""Installs dependencies once for each set of lock files, and shares them, read-only."""

import os
import shutil
import stat
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from sandbox.api import Command, Outcome, SandboxUnavailable
from sandbox.digest import digest
from sandbox.installs import holds_a_copy
from sandbox.layout import PACKAGES, Additions, Mount, make_cache_folders
from sandbox.locking.manifests import Manifests
from sandbox.network.routes import describe_reach, reaches_packages, to_mirrors
from sandbox.session import Host, LocalSession, Surroundings
from sandbox.setup.lock_files import LockFiles
from sandbox.setup.recipes import Recipe, recipe_for
from sandbox.workspace import disk
from sandbox.workspace.extras import Extras
from sandbox.workspace.locks import locked
from sandbox.workspace.pool import Pool

# Where tools put packages that live outside the project: a folder of the cache, then the variable for it.
_PACKAGE_HOMES = {
    "python": ("PYTHONUSERBASE", "{}"),
    "npm": ("npm_config_prefix", "{}"),
    "go": ("GOMODCACHE", "{}"),
    "cargo": ("CARGO_HOME", "{}"),
    "maven": ("MAVEN_OPTS", "-Dmaven.repo.local={} -Daether.connector.http.useSystemProperties=true"),
    "gradle": ("GRADLE_USER_HOME", "{}"),
}
_ROOMY_TMP = 'export TMPDIR="$HOME"\n'  # Builds can need more room than /tmp has.


class SetupCache:
    def __init__(self, host: Host, extras: Extras, progress: Callable[[str], None]) -> None:
        self._host = host
        self._extras = extras
        self._progress = progress
        self._lock_files = LockFiles(host.objects, host.project.setup)
        self._results: dict[str, Surroundings | Outcome] = {}

    async def of_base(self) -> Surroundings:
        around = await self.surroundings(self._host.project.base)
        if isinstance(around, Outcome):
            raise SandboxUnavailable(f"{around.stdout[-2000:]}\n{around.stderr[-4000:]}".strip())
        return around

    async def surroundings(self, tree: str) -> Surroundings | Outcome:
        """An outcome means that the install failed. A change to the lock files may be to blame."""
        host, project, policy = self._host, self._host.project, self._host.policy
        if not project.setup and host.objects.tree_of(tree) == host.objects.tree_of(project.base):
            return Surroundings(self._extras)
        toolchain = host.runner.identity, policy.env, policy.mirrors, policy.mounts
        recipe = project.setup or self._lock_files.of(self._visible(project.base))
        key = digest(
            (toolchain, project.checkout, project.env, recipe, self._lock_files.of(self._visible(tree)))
        )
        if key not in self._results:
            self._results[key] = await self._provide(project.scratch / "setup" / key, tree)
        result = self._results[key]
        return replace(result, tree=tree) if isinstance(result, Outcome) else result

    def manifests(self, tree: str) -> Manifests:
        return Manifests(dict(self._lock_files.of(self._visible(tree))), self._host.objects.read)

    @asynccontextmanager
    async def for_locking(self) -> AsyncIterator[Surroundings]:
        """The starting tree's tools with a way to the mirrors, and nothing read-only where they will write."""
        host, around = self._host, await self.of_base()
        extras = around.extras.without_dependencies(lambda path: os.path.basename(path) == "node_modules")
        additions = around.additions + Additions(opening=_ROOMY_TMP)
        if reaches_packages(host.policy, host.runner):
            additions += Additions(
                opening='export GOMODCACHE="$HOME/.go-packages" CARGO_HOME="$HOME/.cargo-packages"\n'
            )
        async with to_mirrors(host.policy, host.project, host.runner) as way_out:
            yield Surroundings(extras, additions + way_out, installing=True)

    def reach(self, tree: str) -> str:
        names = map(os.path.basename, self.manifests(tree).blobs)
        return describe_reach(self._host.policy, self._host.project, names)

    def could_not_fetch(self, tree: str) -> bool:
        """Whether the tree locks other packages than the base, with no way to get those that the user lacks."""
        host = self._host
        if reaches_packages(host.policy, host.runner):
            return False
        return bool(self.manifests(tree).to_install_since(self.manifests(host.project.base)))

    def _visible(self, tree: str) -> str:
        return self._host.censor(self._host.objects.tree_of(tree))

    async def _provide(self, folder: Path, tree: str) -> Surroundings | Outcome:
        host = self._host
        recipe = recipe_for(host, self._extras, self.manifests(host.project.base), self.manifests(tree))
        if not recipe.scripts:
            return Surroundings(self._extras)
        done = folder / "done"
        async with locked(folder.with_suffix(".lock")):
            if not done.exists():
                await disk.remove(folder)
                failed = await self._install(folder, tree, recipe)
                if failed:
                    await disk.remove(folder)
                    return failed
                disk.replace(done, host.objects.tree_of(tree).encode())
        return self._installed(folder, done.read_text(), recipe)

    async def _install(self, folder: Path, tree: str, recipe: Recipe) -> Outcome | None:
        host, packages = self._host, folder / "packages"
        folder.mkdir()
        disk.make_folder(packages, host.runner.owner)
        root = host.runner.path_inside(folder / "0/files", str(host.project.checkout))
        additions = self._package_settings(packages, list(_PACKAGE_HOMES), writable=True) + Additions(
            env={"PIP_BREAK_SYSTEM_PACKAGES": "1", "UV_LINK_MODE": "copy"},
            path=[f"{root}/.venv/bin", f"{root}/venv/bin", f"{root}/node_modules/.bin"],
            opening=_ROOMY_TMP,
        )
        session = LocalSession(host, Pool(folder, host.objects, host.runner.owner), sees_denied=False)
        async with to_mirrors(host.policy, host.project, host.runner) as way_out:
            around = Surroundings(self._extras.without_dependencies(), additions + way_out, installing=True)
            try:
                for title, script in recipe.scripts:
                    self._progress(f"Setup: {title}")
                    outcome = await session.run_in(around, tree, Command(script, host.policy.setup_timeout))
                    if outcome.exit_code:
                        note = f"setup failed: {title} exited with {outcome.exit_code}. {self.reach(tree)}"
                        return replace(outcome, stderr=f"{outcome.stderr}\n[oxherd: {note.strip()}]\n")
            finally:
                await session.close()
        await disk.remove(folder / "0/home")
        await disk.remove(folder / "0/builds-checks")
        make_cache_folders(folder / "0/files/node_modules")
        if any(holds_a_copy(place, root) for place in (packages / "python", *folder.glob("0/files/*"))):
            problem = (
                "it installed a copy of the project, which tests would import in place of the changed code"
            )
            return Outcome(1, "", f"[oxherd: setup failed: {problem}. Install it with -e.]\n", 0, tree)
        return None

    def _installed(self, folder: Path, tree: str, recipe: Recipe) -> Surroundings:
        host, packages = self._host, folder / "packages"
        used = [name for name in _PACKAGE_HOMES if _is_used(packages / name)]
        additions = self._package_settings(packages, used, writable=False)
        if "gradle" in used:
            additions.env["GRADLE_RO_DEP_CACHE"] = f"{additions.env.pop('GRADLE_USER_HOME')}/caches"
        extras = self._extras.without_dependencies(recipe.replaces)
        if "python" in used:  # The user's virtual environments would hide what was installed outside of one.
            sources = extras.dependencies
            extras = extras.without_dependencies(lambda path: os.path.exists(f"{sources[path]}/pyvenv.cfg"))
        extras.add_installed(folder / "0/files", host.project, host.objects, tree)
        additions += recipe.activate(self._extras, extras, host)
        return Surroundings(extras, additions)

    def _package_settings(self, packages: Path, names: list[str], *, writable: bool) -> Additions:
        inside = self._host.runner.path_inside(packages, PACKAGES)
        env = {_PACKAGE_HOMES[name][0]: _PACKAGE_HOMES[name][1].format(f"{inside}/{name}") for name in names}
        path = [f"{inside}/{name}/bin" for name in names if name in ("python", "npm", "cargo")]
        if "python" in names and self._host.runner.name != "docker":
            path += _python_behind_active_environment()
        return Additions([Mount(str(packages), PACKAGES, writable)], env, path)


def _python_behind_active_environment() -> list[str]:
    """A virtual environment on the PATH is read-only, and blind to what pip installs for the user."""
    program = Path(shutil.which("python3") or "/")
    return [str(program.resolve().parent)] if (program.parent.parent / "pyvenv.cfg").is_file() else []


def _is_used(folder: Path) -> bool:
    return not folder.is_symlink() and any(not stat.S_ISDIR(found.st_mode) for _, found in disk.walk(folder))
